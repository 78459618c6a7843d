"""Arithmetic on columns: what it may contain, and its values on any rows."""

import ast
import itertools

import numpy as np
import pandas as pd

from sampler.protocol import Array
from tabular.arithmetic import literal_number, not_allowed
from tabular.formula.columns import Columns, as_dates
from tabular.formula.levels import find_level
from tabular.formula.names import Aliases
from tabular.messages import InputError

_OPERATORS: dict[type[ast.AST], np.ufunc] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Pow: np.power,
    ast.USub: np.negative,
    ast.UAdd: np.positive,
}
_COMPARISONS: dict[type[ast.AST], np.ufunc] = {
    ast.Eq: np.equal,
    ast.NotEq: np.not_equal,
    ast.Lt: np.less,
    ast.LtE: np.less_equal,
    ast.Gt: np.greater,
    ast.GtE: np.greater_equal,
}
_ELEMENTWISE: dict[str, np.ufunc] = {
    "I": np.positive,
    "log": np.log,
    "log10": np.log10,
    "log2": np.log2,
    "log1p": np.log1p,
    "exp": np.exp,
    "sqrt": np.sqrt,
    "abs": np.abs,
}
_NESTABLE = (*_ELEMENTWISE, "center", "scale")
_OUTERMOST = ("poly", "bs", "cr", "C", "factor")
_DAY = np.timedelta64(1, "D")


class Expression:
    """The rows that it first sees fix its centres, scales, first date and categories."""

    def __init__(self, tree: ast.expr, aliases: Aliases, columns: Columns) -> None:
        self.tree, self.aliases = tree, aliases
        self.variables = self._variables(tree)
        self.numeric: list[str] = []  # the variables that are not just compared with a text
        self.dates = [name for name in self.variables if columns.is_date(name)]
        # One origin for all, so that `I(end - start)` is a duration.
        firsts = (columns.dates(name).min().astype("datetime64[D]") for name in self.dates)
        self.first_date = min(firsts, default=np.datetime64("NaT", "D"))
        self.levels: dict[str, list[str]] = {}  # of the categories that are compared with a text
        self._texts: dict[ast.expr, float] = {}  # as a day, or as a position among levels
        self._learned: dict[ast.expr, tuple[float, float]] = {}
        self._check(tree, columns)
        if not self.variables:
            raise InputError(
                f"{self._shown(tree)!r} in the formula names no column. "
                "Only 0 and 1, for the intercept, may stand alone."
            )

    def _shown(self, node: ast.expr) -> str:
        return self.aliases.show(ast.unparse(node))

    def _variables(self, node: ast.expr) -> list[str]:
        return self.aliases.used(ast.unparse(node))

    def _text(self, node: ast.expr) -> str | None:
        return self.aliases.text(node.id) if isinstance(node, ast.Name) else None

    def _check(self, node: ast.expr, columns: Columns) -> None:
        match node:
            case ast.Name(alias) if self.aliases.is_alias(alias):
                self.numeric = list(dict.fromkeys([*self.numeric, self.aliases.column(alias)]))
            case ast.BinOp(left, operator, right) if type(operator) in _OPERATORS:
                self._check(left, columns)
                self._check(right, columns)
            case ast.UnaryOp(sign, operand) if type(sign) in _OPERATORS:
                self._check(operand, columns)
            case ast.Compare(left, signs, others) if set(map(type, signs)) <= set(_COMPARISONS):
                for test, pair in zip(signs, itertools.pairwise([left, *others]), strict=True):
                    self._check_comparison(test, pair, columns)
            case ast.Call(ast.Name(name), [argument], []) if name in _NESTABLE:
                self._check(argument, columns)
            case ast.Call(ast.Name(name)) if name in _OUTERMOST:
                raise InputError(
                    f"{self._shown(node)} makes several columns, so it cannot be the response or "
                    "go inside a function. Transform its column instead, as in 'poly(log(x), 2)'."
                )
            case _ if literal_number(node) is None:
                raise not_allowed(self._shown(node), "The formula", (*_NESTABLE, *_OUTERMOST))

    def _check_comparison(
        self, sign: ast.cmpop, pair: tuple[ast.expr, ast.expr], columns: Columns
    ) -> None:
        column, quoted = pair if self._text(pair[0]) is None else pair[::-1]
        text = self._text(quoted)
        if text is None or not self.aliases.is_alias(ast.unparse(column)):
            for side, other in pair, pair[::-1]:
                # 2021-10-10 would be a subtraction.
                if self._shown(other) in self.dates and not self._variables(side):
                    raise InputError("Compare a date with a date in quotes, as in '2024-01-31'.")
                if not (isinstance(side, ast.Constant) and isinstance(side.value, bool)):
                    self._check(side, columns)
            return
        name = self._shown(column)
        if name in self.dates:
            date = as_dates(pd.Series([text])).to_numpy()[0]
            if np.isnat(date):
                raise InputError(f"{name!r} holds dates. Write {text!r} as in '2024-01-31'.")
            self._texts[quoted] = (date - self.first_date) / _DAY
        elif isinstance(sign, ast.Eq | ast.NotEq) or columns.is_ordered(name):
            self.levels[name] = columns.levels(name)
            self._texts[quoted] = find_level(text, self.levels[name], name)
        else:
            raise InputError(
                f"Column {name!r} is compared with the text {text!r}, but its categories have no "
                "order. Use == or !=, or write a number without quotes."
            )

    def values(self, columns: Columns) -> Array:
        with np.errstate(all="ignore"):
            return self._evaluate(self.tree, columns)

    def comparisons(self, name: str, columns: Columns) -> list[Array]:
        """The values of each comparison that uses this column and no other."""
        return [
            self._evaluate(node, columns)
            for node in ast.walk(self.tree)
            if isinstance(node, ast.Compare) and self._variables(node) == [name]
        ]

    def _evaluate(self, node: ast.expr, columns: Columns) -> Array:
        match node:
            case ast.Name(alias) if self.aliases.column(alias) in self.dates:
                values: Array = (columns.dates(self.aliases.column(alias)) - self.first_date) / _DAY
            case ast.Name(alias):
                return columns.numbers(self.aliases.column(alias))
            case ast.BinOp(left, operator, right):
                sides = self._evaluate(left, columns), self._evaluate(right, columns)
                values = _OPERATORS[type(operator)](*sides)
            case ast.UnaryOp(sign, operand):
                values = _OPERATORS[type(sign)](self._evaluate(operand, columns))
            case ast.Compare(left, signs, others):
                values = np.array(1.0)
                for test, pair in zip(signs, itertools.pairwise([left, *others]), strict=True):
                    values = values * _COMPARISONS[type(test)](*self._compared(pair, columns))
            case ast.Call(ast.Name(name), [argument]) if name in _ELEMENTWISE:
                values = _ELEMENTWISE[name](self._evaluate(argument, columns))
            case ast.Call(ast.Name(name), [argument]):
                values = self._standardise(node, name, self._evaluate(argument, columns))
            case _:
                return np.array(ast.literal_eval(node), float)
        if not np.isfinite(values).all():
            cells = [columns.cell(name, ~np.isfinite(values)) for name in self._variables(node)]
            raise InputError(
                f"{self._shown(node)} is not a finite number at {' and '.join(cells) or 'all'}. "
                "Change the formula, or correct the data."
            )
        return values

    def _compared(self, pair: tuple[ast.expr, ast.expr], columns: Columns) -> list[Array | float]:
        has_text = any(side in self._texts for side in pair)

        def values(side: ast.expr) -> Array | float:
            if side in self._texts:
                return self._texts[side]
            if has_text and (name := self._shown(side)) in self.levels:
                return columns.codes(name, self.levels[name])
            return self._evaluate(side, columns)

        return [values(side) for side in pair]

    def _standardise(self, node: ast.expr, function: str, values: Array) -> Array:
        if node not in self._learned:
            if function == "scale" and values.min() == values.max():
                raise InputError(f"{self._shown(node)} has no spread to scale by. Leave it out.")
            self._learned[node] = values.mean(), values.std(ddof=1) if function == "scale" else 1.0
        centre, spread = self._learned[node]
        return (values - centre) / spread
