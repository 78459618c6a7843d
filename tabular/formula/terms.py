"""The algebra of Wilkinson notation, which formulaic does, on aliases and within bounds."""

import itertools
import re
from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING, NamedTuple

import pandas as pd

from tabular.arithmetic import MAX_DEPTH
from tabular.formula.names import Aliases
from tabular.messages import InputError, LimitError

if TYPE_CHECKING:
    from formulaic.parser.types import ASTNode, Token

MAX_LENGTH = 20_000
MAX_ORDER = 8
MAX_PRODUCTS = 50_000

Term = tuple[str, ...]  # the factors of an interaction, as hidden text; the intercept has none
_DOT = re.compile(r"(?<![\w.])\.(?![\w.])")
_OFFSET = re.compile(r"\+?\s*offset\((.*)\)\s*", re.DOTALL)
_GROUP = re.compile(r"\+?\s*\(([^|]+)(\|\|?)([^|]+)\)\s*")


class Block(NamedTuple):
    """Columns that are products of the same factors. A reduced category omits its first level."""

    term: Term
    factors: Term
    reduced: frozenset[str]


class Grouped(NamedTuple):
    """A group term, `(effects | grouping)`, for one grouping."""

    effects: list[Term]
    grouping: Term
    is_correlated: bool


class Parsed(NamedTuple):
    """A formula's parts, as hidden text."""

    response: str
    terms: list[Term]
    offsets: list[str]
    grouped: list[Grouped]


def parse(formula: str, aliases: Aliases, *, response: bool, reserved: Collection[str]) -> Parsed:
    """A `.` stands for the columns that are not `reserved`, and have no other role here."""
    left, right = _split_sides(formula, aliases, response=response)
    fixed, offsets = "", []
    grouped: list[Grouped] = []
    for summand in _split(right, "+-"):
        if (found := _OFFSET.fullmatch(summand)) and _is_balanced(found[1]):
            offsets.append(found[1])
        elif (found := _GROUP.fullmatch(summand)) and _is_balanced(found[1]):
            effects, is_correlated = expand(found[1]), found[2] == "|"
            grouped += [Grouped(effects, each, is_correlated) for each in _groupings(found[3])]
        else:
            fixed += summand
    if not response and (offsets or grouped):
        raise InputError("Group terms and offset() are for a regression. Leave them out here.")
    if len(_DOT.findall(fixed)) > 2:
        raise InputError("The formula may use '.' at most twice.")
    groupings = itertools.chain.from_iterable(each.grouping for each in grouped)
    others = aliases.all_but([*reserved, *aliases.used(" ".join([left, *offsets, *groupings]))])
    return Parsed(left, expand(_DOT.sub(f"({' + '.join(others)})", fixed)), offsets, grouped)


def _split_sides(formula: str, aliases: Aliases, *, response: bool) -> tuple[str, str]:
    if len(formula) > MAX_LENGTH:
        raise InputError(f"The formula is longer than {MAX_LENGTH:,} characters. Shorten it.")
    hidden = aliases.hide(formula)
    if max(_depths(hidden), default=0) > MAX_DEPTH:
        raise InputError(f"The formula's brackets are more than {MAX_DEPTH} deep. Simplify it.")
    left, _, right = (side.strip() for side in hidden.rpartition("~"))
    if response and (not left or not right or "~" in left):
        raise InputError("The formula needs a response, one '~' and terms, as in 'y ~ x'.")
    if left and not response:
        raise InputError("Give only the formula's right-hand side here, as in 'age + region'.")
    if len(_split(right, ",")) > 1:
        raise InputError("A formula's terms are joined by +, not by commas, as in 'age + region'.")
    if len(_split(hidden, "<>=!")) > 1:
        raise InputError("A comparison goes inside I(), as in 'I(age >= 65)'.")
    return left, right


def _depths(text: str) -> list[int]:
    return list(itertools.accumulate((sign == "(") - (sign == ")") for sign in text))


def _is_balanced(text: str) -> bool:
    depths = [0, *_depths(text)]
    return min(depths) == depths[-1] == 0


def _split(text: str, signs: str) -> list[str]:
    """Cut before each of these signs that stands outside brackets."""
    cuts = [at for at, depth in enumerate(_depths(text)) if not depth and text[at] in signs]
    return [text[start:end] for start, end in itertools.pairwise([0, *cuts, len(text)])]


def _groupings(text: str) -> list[Term]:
    """`a/b` groups by `a`, and by `a:b`."""
    if not _is_balanced(text) or () in (groupings := expand(f"0 + {text}")):
        raise _misplaced()
    return groupings


def _misplaced() -> InputError:
    return InputError(
        "A group term or an offset is added on its own, with +, "
        "as in 'y ~ x + offset(log(t)) + (1 + x | g)'."
    )


def expand(right: str) -> list[Term]:
    """The terms of a right-hand side, lowest order first."""
    from formulaic.errors import FormulaicError
    from formulaic.parser import DefaultFormulaParser

    if "|" in right or "offset(" in right:
        raise _misplaced()
    parser = DefaultFormulaParser(feature_flags=DefaultFormulaParser.FeatureFlags.NONE)
    try:
        _check_brackets(parser.get_tokens(right))
        _check_products(parser.get_ast(right))
        parsed = parser.get_terms(right).root
    except (FormulaicError, SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        raise InputError(
            "The formula cannot be read. Check its brackets and operators: terms are joined by "
            "+ - : * / and **, and arithmetic goes inside I(), as in 'x + I(x**2)'."
        ) from None
    terms = [tuple(factor.expr for factor in term.factors if factor != "1") for term in parsed]
    if not terms:
        raise InputError("The formula leaves no term. Keep the intercept, or add a column.")
    if max(map(len, terms)) > MAX_ORDER:
        raise InputError(f"An interaction may have at most {MAX_ORDER} factors.")
    return sorted(terms, key=len)


def _check_brackets(tokens: Iterable["Token"]) -> None:
    """R would drop the intercept for `x + (z - 1)`, and formulaic would keep it."""
    depth = 0
    for before, token in itertools.pairwise(map(str, tokens)):
        depth += (before == "(") - (before == ")")
        if depth and token == "1" and before.endswith("-"):
            raise InputError(
                "Put `0 +` or `- 1` outside the formula's brackets, as in '0 + x + z'."
            )


def _check_products(root: "ASTNode | Token | None") -> None:
    """Refuse a formula that would be costly to multiply out, without doing so."""
    from formulaic.parser.types import ASTNode

    nodes = [root] if isinstance(root, ASTNode) else []
    for node in nodes:
        nodes.extend(child for child in node.args if isinstance(child, ASTNode))
    sizes: dict[int, int] = {}
    products = 0
    for node in reversed(nodes):
        counts = [sizes.get(id(child), 1) for child in node.args]
        match node.operator.symbol:
            case "**":
                made = counts[0] ** _order(list(node.args)[1], counts[0])
            case "*" | ":":
                made = counts[0] * counts[1]
            case _:
                made = 0
        sizes[id(node)] = made + (sum(counts) if node.operator.symbol in "+-*/" else 0)
        products += made
        if products > MAX_PRODUCTS:
            raise LimitError(
                f"The formula multiplies out to more than {MAX_PRODUCTS:,} products, which is "
                "past the limit on coefficients. Use fewer interactions."
            )


def _order(exponent: object, terms: int) -> int:
    """A lone term has no interactions: `x**2` would be `x`, where a square was meant."""
    if terms == 1 or str(exponent) not in map(str, range(1, MAX_ORDER + 1)):
        raise InputError(
            f"Outside I(), ** gives the order of interactions among several terms, a whole number "
            f"from 1 to {MAX_ORDER}. For a power, write it as in 'I(x**2)'."
        )
    return int(str(exponent))


def full_rank_blocks(terms: list[Term], categories: Collection[str]) -> list[Block]:
    """How each term is coded so that no column repeats what earlier ones span.

    formulaic decides, from a stand-in frame of two rows.
    """
    from formulaic import model_matrix

    if not categories:
        return [Block(term, term, frozenset()) for term in terms]
    names = {factor: f"f{index}" for index, factor in enumerate(set(itertools.chain(*terms)))}
    factors = {name: factor for factor, name in names.items()}
    stand_in = pd.DataFrame(
        {
            name: pd.Categorical(["a", "b"]) if factor in categories else [0.0, 1.0]
            for factor, name in names.items()
        },
        index=range(2),
    )
    written = [":".join(names[factor] for factor in term) or "1" for term in terms]
    matrix = model_matrix(written, stand_in, context={}, output="numpy")
    return [
        Block(
            term,
            tuple(factors[part.factor.expr] for part in scoped.factors),
            frozenset(factors[part.factor.expr] for part in scoped.factors if part.reduced),
        )
        for term, structure in zip(terms, matrix.model_spec.structure, strict=True)
        for scoped in structure.scoped_terms
    ]
