"""A design seen by its data columns, each of which may enter through several terms."""

import ast
from typing import NamedTuple

import numpy as np
import pandas as pd

from tabular.formula.columns import FIRST_DATES, Columns
from tabular.formula.design import Design
from tabular.formula.expression import Expression
from tabular.formula.factors import Categories, Factor


class Predictor(NamedTuple):
    name: str  # the data column
    label: str  # as the formula has it: `C(race)`
    levels: tuple[str, ...] = ()  # the baseline first; none if it is a number or a date
    unit: str = "unit"  # or "day"
    is_smooth: bool = True  # False if a comparison makes a step in it
    terms: tuple[str, ...] = ()  # the design's columns that use it
    partners: tuple[str, ...] = ()  # the other data columns in those terms
    is_straight: bool = True  # whether each term is a straight line in it
    inner_steps: tuple[int, ...] = ()  # a row from each band between its lowest and highest step


def predictors_of(design: Design) -> list[Predictor]:
    """The columns of the terms and of the group terms' slopes; not offsets or groupings."""
    encoders = [design.encoder, *(term.encoder for term in design.group_terms)]
    uses: dict[str, list[Factor]] = {}
    for factor in (factor for encoder in encoders for factor in encoder.factors.values()):
        for name in _columns_of(factor):
            uses.setdefault(name, []).append(factor)
    terms: dict[str, dict[str, list[str]]] = {name: {} for name in uses}
    for encoder in encoders:
        for term, product in zip(encoder.terms, encoder.products, strict=True):
            columns = [name for key in product for name in _columns_of(encoder.factors[key])]
            for name in columns:
                terms[name][term] = columns
    return [
        _with_terms(_predictor(name, each, design.columns), each, terms[name])
        for name, each in uses.items()
    ]


def _columns_of(factor: Factor) -> list[str]:
    return [factor.column] if isinstance(factor, Categories) else list(factor.expression.variables)


def _with_terms(
    predictor: Predictor, factors: list[Factor], terms: dict[str, list[str]]
) -> Predictor:
    """`terms` are those that use it, each with all of its data columns."""
    name = predictor.name
    partners = dict.fromkeys(each for columns in terms.values() for each in columns if each != name)
    plain = name, f"center({name})", f"scale({name})"
    is_straight = bool(predictor.levels) or all(f.name.replace("`", "") in plain for f in factors)
    return predictor._replace(terms=tuple(terms), partners=tuple(partners), is_straight=is_straight)


def _predictor(name: str, factors: list[Factor], columns: Columns) -> Predictor:
    expressions = []
    for factor in factors:
        if isinstance(factor, Categories):
            return Predictor(name, factor.name, tuple(factor.levels))
        expressions.append(factor.expression)
    if levels := next((each.levels[name] for each in expressions if name in each.levels), None):
        return Predictor(name, name, tuple(levels))
    has_step = any(
        isinstance(node, ast.Compare) and name in each.aliases.used(ast.unparse(node))
        for each in expressions
        for node in ast.walk(each.tree)
    )
    unit = "day" if name in expressions[0].dates else "unit"
    steps = _inner_steps(name, expressions, columns)
    return Predictor(name, name, (), unit, not has_step, inner_steps=steps)


def _inner_steps(name: str, expressions: list[Expression], columns: Columns) -> tuple[int, ...]:
    """The row with the lowest value in each band, as `3 <= x < 6` makes one."""
    outcomes = [values for each in expressions for values in each.comparisons(name, columns)]
    if not outcomes:
        return ()
    order = np.argsort(columns.dates(name) if columns.is_date(name) else columns.numbers(name))
    starts = order[1:][np.diff(np.array(outcomes)[:, order]).any(axis=0)]
    return tuple(starts[:-1].tolist())


def predictor_frame(design: Design) -> pd.DataFrame:
    """The fitted rows, in which each predictor without levels holds floats: a date, as days.

    The design applies to these rows, also once a column is set to other floats or to a level.
    """
    frame, columns = design.columns.frame.copy(deep=False), design.columns
    firsts = frame.attrs[FIRST_DATES] = {}
    for name, _, levels, unit, *_ in predictors_of(design):
        if unit == "day":
            firsts[name] = frame[name].min().normalize()
            frame[name] = (frame[name] - firsts[name]) / pd.Timedelta(days=1)
        elif not levels and frame[name].dtype != float:
            frame[name] = pd.Series(columns.numbers(name), copy=False)
    return frame
