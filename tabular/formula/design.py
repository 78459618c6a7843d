"""A formula applied to a frame, and later to new rows."""

import itertools
import math
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from sampler.protocol import Array
from tabular.formula.columns import Columns
from tabular.formula.expression import Expression
from tabular.formula.factors import (
    Categories,
    Factor,
    Numbers,
    read_factor,
    read_offset,
    read_response,
)
from tabular.formula.groupings import Grouping, read_grouping
from tabular.formula.levels import lookalikes
from tabular.formula.names import Aliases
from tabular.formula.terms import Block, Grouped, Term, full_rank_blocks, parse
from tabular.limits import Limits
from tabular.messages import InputError, Note, listed
from tabular.spec import free_name

INTERCEPT = "Intercept"


@dataclass(frozen=True, eq=False)
class Encoder:
    """Turns rows into the design's columns, with the centres, bases and levels of the fit."""

    terms: list[str]
    groups: list[str]  # the formula's term behind each column: `region` for `region[T.west]`
    predictors: list[str]  # the data columns on the right-hand side
    factors: dict[str, Factor]
    blocks: list[Block]
    limits: Limits

    @property
    def categories(self) -> frozenset[str]:
        """The data columns that are taken as categories."""
        return frozenset(
            factor.column for factor in self.factors.values() if isinstance(factor, Categories)
        )

    @property
    def text_columns(self) -> frozenset[str]:
        """The data columns that new rows must not have read as numbers or dates."""
        return frozenset().union(*(factor.text_columns for factor in self.factors.values()))

    @property
    def products(self) -> list[dict[str, int]]:
        """For each term, the column that it takes from each factor, counting every level."""
        return [
            dict(zip(block.factors, positions, strict=True))
            for block in self.blocks
            for positions in itertools.product(
                *(
                    range(key in block.reduced, len(self.factors[key].labels(reduced=False)))
                    for key in block.factors
                )
            )
        ]

    def apply(self, frame: pd.DataFrame) -> Array:
        return self.encode(Columns.of_new_rows(frame, self.predictors))

    def encode(self, columns: Columns) -> Array:
        shape = len(columns.rows), len(self.terms)
        self.limits.check("max_memory_bytes", 8 * math.prod(shape), "Use fewer rows or terms.")
        matrix = np.empty(shape)
        with np.errstate(all="ignore"):
            products = (parts for block in self.blocks for parts in self._parts(block, columns))
            for index, parts in enumerate(products):
                matrix[:, index] = values = math.prod(parts, start=np.ones(len(matrix)))
                if not np.isfinite(values).all():
                    raise InputError(
                        f"The term {self.terms[index]!r} is too large to compute in data row "
                        f"{columns.rows[np.isfinite(values).argmin()] + 1}. Rescale its columns."
                    )
        return matrix

    def _parts(self, block: Block, columns: Columns) -> "itertools.product[tuple[Array, ...]]":
        return itertools.product(
            *(self.factors[key].encode(columns, key in block.reduced).T for key in block.factors)
        )


@dataclass(frozen=True, eq=False)
class GroupTerm:
    """`(1 + x | g)`: each level of the grouping has its own coefficients for some terms."""

    grouping: Grouping
    encoder: Encoder
    is_correlated: bool
    codes: Array  # each row's level
    matrix: Array  # (rows, terms)


@dataclass(frozen=True, eq=False)
class Design:
    encoder: Encoder  # small: keep this alone to predict without holding the data
    matrix: Array  # (rows, terms) float64
    outcome: Numbers | None  # the left-hand side
    columns: Columns  # the data columns used, on either side, and the rows kept
    notes: list[Note]
    offset: Expression | None = None
    group_terms: Sequence[GroupTerm] = ()

    @property
    def rows(self) -> Array:
        """The positions of the rows kept."""
        return self.columns.rows

    @property
    def variables(self) -> list[str]:
        return list(self.columns.frame.columns)

    @cached_property
    def response(self) -> Array:
        assert self.outcome is not None
        return self.outcome.expression.values(self.columns)

    @property
    def response_name(self) -> str:
        assert self.outcome is not None
        return self.outcome.name

    @property
    def response_column(self) -> str | None:
        """The response's name, if it is a column as it stands."""
        assert self.outcome is not None
        return self.outcome.name if self.outcome.is_column else None

    @property
    def has_intercept(self) -> bool:
        return not self.encoder.blocks[0].term

    @property
    def terms(self) -> list[str]:
        return self.encoder.terms

    def apply(self, frame: pd.DataFrame) -> Array:
        """The matrix of new rows, which need no response."""
        return self.encoder.apply(frame)


def build_design(
    formula: str,
    frame: pd.DataFrame,
    limits: Limits,
    *,
    response: bool,
    names: Sequence[str] = (),
    reserved: Collection[str] = (),
    check_shape: Callable[[int, int], None] = lambda rows, terms: None,
    counts: Array | None = None,
) -> Design:
    """Apply `y ~ terms`, or the terms alone if not `response`, to the frame's complete rows.

    `names` are the data's columns, if the frame lacks some that the terms do not need.
    `reserved` are columns with another role in the model, which `.` leaves out.
    `check_shape(rows, terms)` may refuse the matrix before it is built.
    `counts` say how many times each row is repeated.
    """
    aliases = Aliases(names or frame.columns)
    parsed = parse(formula, aliases, response=response, reserved=reserved)
    effects = [term for each in parsed.grouped for term in each.effects]
    limits.check("max_coefficients", len(parsed.terms) + len(effects), "Use fewer terms.")
    keys = list(dict.fromkeys(itertools.chain(*parsed.terms, *effects)))
    groupings = itertools.chain.from_iterable(each.grouping for each in parsed.grouped)
    variables = aliases.used(" ".join([parsed.response, *keys, *parsed.offsets, *groupings]))
    rows, notes = _complete_rows(frame, variables)
    if counts is not None and not len(rows := rows.repeat(counts[rows])):
        raise InputError("No row is left to fit: every complete row has a count of 0.")
    check_shape(len(rows), max(len(variables) - 1, 1))
    columns = Columns.of_rows(frame[variables], rows)
    outcome = read_response(parsed.response, aliases, columns) if response else None
    factors = {key: read_factor(key, aliases, columns) for key in keys}
    encoder = _encoder(parsed.terms, factors, aliases, limits)
    slopes = [_encoder(each.effects, factors, aliases, limits) for each in parsed.grouped]
    check_shape(len(rows), sum(len(each.terms) for each in [encoder, *slopes]))
    dated = [outcome] if outcome and outcome.expression.dates else []
    notes += _reading_notes([*factors.values(), *dated], frame)
    matrix = encoder.encode(columns)
    _share_columns(columns.frame, encoder, matrix)
    return Design(
        encoder=encoder,
        matrix=matrix,
        outcome=outcome,
        columns=columns,
        notes=notes,
        offset=read_offset(parsed.offsets, aliases, columns) if parsed.offsets else None,
        group_terms=[
            _group_term(each, own, aliases, columns)
            for each, own in zip(parsed.grouped, slopes, strict=True)
        ],
    )


def _share_columns(frame: pd.DataFrame, encoder: Encoder, matrix: Array) -> None:
    """Point a column that is a term as it stands at the matrix, so that it is not held twice."""
    for at, product in enumerate(encoder.products):
        match [encoder.factors[key] for key in product]:
            case [Numbers(name) as factor] if factor.is_column and frame[name].dtype == float:
                frame[name] = pd.Series(matrix[:, at], copy=False)


def _group_term(term: Grouped, encoder: Encoder, aliases: Aliases, columns: Columns) -> GroupTerm:
    grouping, codes = read_grouping(term.grouping, aliases, columns)
    return GroupTerm(grouping, encoder, term.is_correlated, codes, encoder.encode(columns))


def _complete_rows(frame: pd.DataFrame, variables: list[str]) -> tuple[Array, list[Note]]:
    complete = np.ones(len(frame), dtype=bool)
    gapped = []
    for name in variables:
        if not (present := frame[name].notna().to_numpy()).all():
            complete &= present
            gapped.append(name)
    rows = np.flatnonzero(complete)
    if not len(rows):
        raise InputError(
            f"No row has a value in all of {listed(gapped or variables)}. "
            "Fill in the blanks, or leave such columns out of the formula."
        )
    message = (
        f"{len(frame) - len(rows):,} of {len(frame):,} rows are left out "
        f"for a missing value in {listed(gapped)}."
    )
    return rows, [Note(code="missing_rows", message=message)] if gapped else []


def _reading_notes(factors: Iterable[Factor], frame: pd.DataFrame) -> list[Note]:
    """How the columns were taken, where that may surprise."""
    found = dict.fromkeys(note for factor in factors for note in _factor_notes(factor, frame))
    return [Note(code=code, message=message) for code, message in found]


def _factor_notes(factor: Factor, frame: pd.DataFrame) -> Iterator[tuple[str, str]]:
    if isinstance(factor, Categories):
        if alike := lookalikes(factor.levels):
            message = f"{listed(alike)} in column {factor.column!r} are separate categories."
            yield "similar_categories", f"{message} If they mean the same, spell them the same."
        return
    expression = factor.expression
    if dates := [name for name in expression.dates if name in expression.numeric]:
        message = f"The dates in {listed(dates)} are used as days since {expression.first_date}."
        yield "dates_as_days", f"{message} For categories, put the column in C()."
    if texts := [name for name in expression.numeric if frame[name].dtype in ("str", "category")]:
        message = f"The text in {listed(texts)} is used as numbers."
        yield "text_as_numbers", f"{message} For categories, put it in C()."


def _encoder(
    terms: list[Term], known: dict[str, Factor], aliases: Aliases, limits: Limits
) -> Encoder:
    factors = {key: known[key] for key in itertools.chain(*terms)}
    categories = {key for key, factor in factors.items() if isinstance(factor, Categories)}
    _check_width(terms, factors, categories, limits)
    blocks = full_rank_blocks(terms, categories)
    names: list[str] = []
    groups = []
    for block in blocks:
        labels = (factors[key].labels(key in block.reduced) for key in block.factors)
        for parts in itertools.product(*labels):
            names.append(free_name(":".join(parts) or INTERCEPT, names))
            group = ":".join(factors[key].name for key in block.term)
            groups.append(free_name(group, [INTERCEPT]) if group else INTERCEPT)
    return Encoder(names, groups, aliases.used(" ".join(factors)), factors, blocks, limits)


def _check_width(
    terms: list[Term], factors: dict[str, Factor], categories: set[str], limits: Limits
) -> None:
    """Count the columns before any is made: a term spans each subset of its categories."""
    widths = {key: len(factor.labels(reduced=True)) for key, factor in factors.items()}
    spanned: set[frozenset[str]] = set()
    count = 0
    for term in terms:
        choices = ([(key,), ()] if key in categories else [(key,)] for key in term)
        span = {frozenset(itertools.chain(*keys)) for keys in itertools.product(*choices)}
        count += sum(math.prod(widths[key] for key in keys) for keys in span - spanned)
        spanned |= span
        name = ":".join(factors[key].name for key in term)
        limits.check("max_coefficients", count, f"Leave out {name!r}, or merge its categories.")
