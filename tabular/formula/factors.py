"""The factors of a formula: what each may contain, and its values on any rows."""

import ast
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from sampler.protocol import Array
from tabular.arithmetic import literal_number, not_allowed, parse_expression
from tabular.formula.columns import Columns
from tabular.formula.names import Aliases
from tabular.messages import InputError, listed

MAX_DEGREE = 30

_OPERATORS: dict[type[ast.AST], np.ufunc] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Pow: np.power,
    ast.USub: np.negative,
    ast.UAdd: np.positive,
}
_ELEMENTWISE: dict[str, np.ufunc] = {
    "I": np.positive,
    "log": np.log,
    "exp": np.exp,
    "sqrt": np.sqrt,
}
_NESTABLE = (*_ELEMENTWISE, "center", "scale")
_FUNCTIONS = (*_NESTABLE, "poly", "C")


@dataclass
class Expression:
    """Arithmetic on columns. Its first evaluation fixes the centres and scales for later ones."""

    tree: ast.expr
    aliases: Aliases
    learned: dict[ast.expr, tuple[float, float]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._check(self.tree)
        if not self._variables(self.tree):
            raise InputError(
                f"{self._shown(self.tree)!r} in the formula names no column. "
                "Only 0 and 1, for the intercept, may stand alone."
            )

    @property
    def variables(self) -> list[str]:
        return self._variables(self.tree)

    def _shown(self, node: ast.expr) -> str:
        return self.aliases.show(ast.unparse(node))

    def _variables(self, node: ast.expr) -> list[str]:
        return self.aliases.used(ast.unparse(node))

    def _check(self, node: ast.expr) -> None:
        match node:
            case ast.Name(name) if self.aliases.is_alias(name):
                pass
            case ast.BinOp(left, operator, right) if type(operator) in _OPERATORS:
                self._check(left)
                self._check(right)
            case ast.UnaryOp(sign, operand) if type(sign) in _OPERATORS:
                self._check(operand)
            case ast.Call(ast.Name(name), [argument], []) if name in _NESTABLE:
                self._check(argument)
            case _ if literal_number(node) is None:
                raise not_allowed(self._shown(node), "The formula", _FUNCTIONS)

    def values(self, columns: Columns) -> Array:
        with np.errstate(all="ignore"):
            return self._evaluate(self.tree, columns)

    def _evaluate(self, node: ast.expr, columns: Columns) -> Array:
        match node:
            case ast.Name(alias):
                return columns.numbers(self.aliases.column(alias))
            case ast.BinOp(left, operator, right):
                sides = self._evaluate(left, columns), self._evaluate(right, columns)
                values: Array = _OPERATORS[type(operator)](*sides)
            case ast.UnaryOp(sign, operand):
                values = _OPERATORS[type(sign)](self._evaluate(operand, columns))
            case ast.Call(ast.Name(name), [argument]) if name in _ELEMENTWISE:
                values = _ELEMENTWISE[name](self._evaluate(argument, columns))
            case ast.Call(ast.Name(name), [argument]):
                values = self._standardise(node, name, self._evaluate(argument, columns))
            case _:
                return np.array(literal_number(node))
        if not np.isfinite(values).all():
            cells = [columns.cell(name, ~np.isfinite(values)) for name in self._variables(node)]
            raise InputError(
                f"{self._shown(node)} is not a finite number at {' and '.join(cells) or 'all'}. "
                "Change the formula, or correct the data."
            )
        return values

    def _standardise(self, node: ast.expr, function: str, values: Array) -> Array:
        if node not in self.learned:
            if function == "scale" and values.min() == values.max():
                raise InputError(f"{self._shown(node)} has no spread to scale by. Leave it out.")
            self.learned[node] = values.mean(), values.std(ddof=1) if function == "scale" else 1.0
        centre, spread = self.learned[node]
        return (values - centre) / spread


@dataclass
class Numbers:
    """One numeric column."""

    name: str
    expression: Expression

    def labels(self, reduced: bool) -> list[str]:
        return [self.name]

    def encode(self, columns: Columns, reduced: bool) -> Array:
        return self.expression.values(columns)[:, None]


@dataclass
class Polynomial:
    """Powers of a column: raw, or orthonormal on the rows first seen."""

    name: str
    expression: Expression
    degree: int
    raw: bool
    basis: dict[str, Any] = field(default_factory=dict)

    def labels(self, reduced: bool) -> list[str]:
        return [f"{self.name}[{power}]" for power in range(1, self.degree + 1)]

    def encode(self, columns: Columns, reduced: bool) -> Array:
        from formulaic.transforms import poly

        values = self.expression.values(columns)
        if not (self.raw or self.basis) and len(np.unique(values)) <= self.degree:
            raise InputError(
                f"{self.name} needs more than {self.degree} distinct values. Lower the degree."
            )
        return np.asarray(poly(values, self.degree, raw=self.raw, _state=self.basis))


@dataclass
class Categories:
    """One indicator per level, or per level but the first."""

    name: str
    column: str
    levels: list[str]

    def __post_init__(self) -> None:
        if len(self.levels) < 2:
            raise InputError(
                f"Column {self.column!r} has the one category {listed(self.levels)}, "
                "so it can explain nothing. Leave it out of the formula."
            )

    def labels(self, reduced: bool) -> list[str]:
        return [f"{self.name}[{'T.' * reduced}{level}]" for level in self.levels[reduced:]]

    def encode(self, columns: Columns, reduced: bool) -> Array:
        codes = columns.codes(self.column, self.levels)
        indicators: Array = codes[:, None] == np.arange(int(reduced), len(self.levels))
        return indicators


Factor = Numbers | Polynomial | Categories


def read_response(text: str, aliases: Aliases) -> Numbers:
    tree = parse_expression(text, "The formula's response")
    if not isinstance(tree, ast.Name | ast.Call):
        raise InputError("The response must be one column or function. Put arithmetic inside I().")
    return Numbers(aliases.show(ast.unparse(tree)), Expression(tree, aliases))


def read_factor(text: str, aliases: Aliases, columns: Columns) -> Factor:
    tree = parse_expression(text, f"{aliases.show(text)!r} in the formula")
    name = aliases.show(ast.unparse(tree))
    match tree:
        case ast.Name(alias) if aliases.is_alias(alias) and columns.is_text(name):
            return Categories(name, name, columns.levels(name))
        case ast.Call(ast.Name("C"), [ast.Name(alias)], []) if aliases.is_alias(alias):
            return Categories(name, aliases.column(alias), columns.levels(aliases.column(alias)))
        case ast.Call(ast.Name("C")):
            raise InputError(f"{name!r} is not allowed: C() takes one column and nothing else.")
        case ast.Call(ast.Name("poly"), [argument, *options], keywords):
            degree, raw = _polynomial_options(name, options, keywords)
            return Polynomial(name, Expression(argument, aliases), degree, raw)
    return Numbers(name, Expression(tree, aliases))


def _polynomial_options(
    name: str, options: list[ast.expr], keywords: list[ast.keyword]
) -> tuple[int, bool]:
    given = {keyword.arg: keyword.value for keyword in keywords}
    match [*options, *(given.pop(key) for key in ("degree", "raw") if key in given)]:
        case [ast.Constant(int(degree))] if not given and 1 <= degree <= MAX_DEGREE:
            return degree, False
        case [ast.Constant(int(degree)), ast.Constant(bool(raw))] if (
            not given and 1 <= degree <= MAX_DEGREE
        ):
            return degree, raw
    raise InputError(
        f"{name!r} is not allowed. Write poly(x, 3) or poly(x, 3, raw=True), "
        f"with a degree from 1 to {MAX_DEGREE}."
    )
