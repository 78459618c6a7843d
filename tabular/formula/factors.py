"""The factors of a formula: a number, a basis of several columns, or categories."""

import ast
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from sampler.protocol import Array
from tabular.arithmetic import parse_expression
from tabular.formula.columns import Columns
from tabular.formula.expression import Expression
from tabular.formula.levels import find_level
from tabular.formula.names import Aliases
from tabular.messages import InputError, listed

MAX_DEGREE = 30
MAX_DF = 100


@dataclass
class Numbers:
    """One numeric column."""

    name: str
    expression: Expression

    @property
    def is_column(self) -> bool:
        """Whether it is a column of the data as it stands."""
        return type(self) is Numbers and isinstance(self.expression.tree, ast.Name)

    @property
    def text_columns(self) -> list[str]:
        return list(self.expression.levels)

    def labels(self, reduced: bool) -> list[str]:
        return [self.name]

    def encode(self, columns: Columns, reduced: bool) -> Array:
        return self.expression.values(columns)[:, None]


@dataclass
class Basis(Numbers):
    """A polynomial or a spline, without its constant. The rows that it first sees fix it."""

    width: int
    transform: Callable[[Array, dict[str, Any]], Any]  # formulaic's, given the values and a state
    is_learned: bool = True
    state: dict[str, Any] = field(default_factory=dict)

    def labels(self, reduced: bool) -> list[str]:
        return [f"{self.name}[{index}]" for index in range(1, self.width + 1)]

    def encode(self, columns: Columns, reduced: bool) -> Array:
        values = self.expression.values(columns)
        if self.is_learned and not self.state and len(np.unique(values)) <= self.width:
            raise InputError(
                f"{self.name} needs more than {self.width} distinct values. Lower the degree or df."
            )
        made = self.transform(values, self.state)
        return np.column_stack(list(made.values())) if isinstance(made, dict) else np.asarray(made)


@dataclass
class Categories:
    """One indicator per level, or per level but the first, which is the baseline."""

    name: str
    column: str
    levels: list[str]
    are_dates: bool = False

    def __post_init__(self) -> None:
        if len(self.levels) < 2:
            raise InputError(
                f"Column {self.column!r} has the one category {listed(self.levels)}, "
                "so it can explain nothing. Leave it out of the formula."
            )

    @property
    def text_columns(self) -> list[str]:
        return [] if self.are_dates else [self.column]

    def labels(self, reduced: bool) -> list[str]:
        return [f"{self.name}[{'T.' * reduced}{level}]" for level in self.levels[reduced:]]

    def encode(self, columns: Columns, reduced: bool) -> Array:
        codes = columns.codes(self.column, self.levels)
        indicators: Array = codes[:, None] == np.arange(int(reduced), len(self.levels))
        return indicators


Factor = Numbers | Categories


def read_response(text: str, aliases: Aliases, columns: Columns) -> Numbers:
    tree = parse_expression(text, "The formula's response")
    if not isinstance(tree, ast.Name | ast.Call):
        raise InputError("The response must be one column or function. Put arithmetic inside I().")
    return Numbers(aliases.show(ast.unparse(tree)), Expression(tree, aliases, columns))


def read_offset(texts: list[str], aliases: Aliases, columns: Columns) -> Expression:
    total = " + ".join(f"({text})" for text in texts)
    return Expression(parse_expression(total, "The formula's offset"), aliases, columns)


def read_factor(text: str, aliases: Aliases, columns: Columns) -> Factor:
    tree = parse_expression(text, f"{aliases.show(text)!r} in the formula")
    name = aliases.show(ast.unparse(tree))
    match tree:
        case ast.Name(alias) if aliases.is_alias(alias) and columns.is_text(name):
            return Categories(name, name, columns.levels(name))
        case ast.Call(ast.Name("C" | "factor")):
            return _categories(name, tree, aliases, columns)
        case ast.Call(ast.Name(function), [argument, *_]) if function in _BASES:
            return _BASES[function](name, tree, Expression(argument, aliases, columns))
    return Numbers(name, Expression(tree, aliases, columns))


def _categories(name: str, call: ast.Call, aliases: Aliases, columns: Columns) -> Categories:
    match [*call.args, *call.keywords]:
        case [ast.Name(alias)] if aliases.is_alias(alias):
            baseline = None
        case [
            ast.Name(alias),
            ast.Call(ast.Name("Treatment"), [level], [])
            | ast.Call(ast.Name("Treatment"), [], [ast.keyword("reference" | "base", level)]),
        ] if aliases.is_alias(alias):
            written = ast.unparse(level)
            baseline = aliases.text(written) or aliases.show(written)
        case _:
            raise InputError(
                f"{name!r} is not allowed. Write C(x), or C(x, Treatment('level')) "
                "to choose the baseline."
            )
    column = aliases.column(alias)
    levels = columns.levels(column)
    if baseline is not None:
        levels.insert(0, levels.pop(find_level(baseline, levels, column)))
    return Categories(name, column, levels, columns.is_date(column))


def _options(call: ast.Call, *names: str) -> dict[str, object] | None:
    """The constants that follow a call's first argument, by name. None if any is amiss."""
    given = dict(zip(names, call.args[1:], strict=False))
    given |= {str(keyword.arg): keyword.value for keyword in call.keywords}
    values: dict[str, object] = {
        name: node.value for name, node in given.items() if isinstance(node, ast.Constant)
    }
    is_whole = len(values) == len(call.args) - 1 + len(call.keywords)
    return values if is_whole and set(values) <= set(names) else None


def _polynomial(name: str, call: ast.Call, expression: Expression) -> Basis:
    from formulaic.transforms import poly

    match {"raw": False} | (_options(call, "degree", "raw") or {}):
        case {"degree": int(degree), "raw": bool(raw)} if 1 <= degree <= MAX_DEGREE:
            return Basis(
                name,
                expression,
                degree,
                lambda x, state: poly(x, degree, raw, _state=state),
                not raw,
            )
    raise InputError(
        f"{name!r} is not allowed. Write poly(x, 3) or poly(x, 3, raw=True), "
        f"with a degree from 1 to {MAX_DEGREE}."
    )


def _b_spline(name: str, call: ast.Call, expression: Expression) -> Basis:
    from formulaic.transforms import basis_spline

    match {"degree": 3} | (_options(call, "df", "degree") or {}):
        case {"df": int(df), "degree": int(degree)} if 1 <= degree <= min(df, 5) and df <= MAX_DF:

            def transform(values: Array, state: dict[str, Any]) -> Any:
                knots = None if state else _inner_knots(values, df - degree)
                return basis_spline(
                    values, None, knots, degree, extrapolation="extend", _state=state
                )

            return Basis(name, expression, df, transform)
    raise InputError(
        f"{name!r} is not allowed. Write bs(x, df=5) or bs(x, df=5, degree=2), with a degree "
        f"from 1 to 5 (by default 3), and df from the degree to {MAX_DF}."
    )


def _inner_knots(values: Array, count: int) -> Array:
    """Evenly spaced quantiles: of the distinct values, if ties would put two knots together."""
    shares = np.linspace(0, 1, count + 2)
    knots: Array = np.quantile(values, shares)
    return (knots if np.diff(knots).all() else np.quantile(np.unique(values), shares))[1:-1]


def _natural_spline(name: str, call: ast.Call, expression: Expression) -> Basis:
    from formulaic.transforms import natural_cubic_spline

    match _options(call, "df"):
        case {"df": int(df)} if 2 <= df <= MAX_DF:
            # Uncentred, its columns would add up to the intercept's.
            def transform(values: Array, state: dict[str, Any]) -> Any:
                return natural_cubic_spline(values, df=df, constraints="center", _state=state)

            return Basis(name, expression, df, transform)
    raise InputError(f"{name!r} is not allowed. Write cr(x, df=4), with df from 2 to {MAX_DF}.")


_BASES = {"poly": _polynomial, "bs": _b_spline, "cr": _natural_spline}
