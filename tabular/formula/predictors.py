"""A design seen by its data columns, each of which may enter through several terms."""

import ast
from typing import NamedTuple

import pandas as pd

from tabular.formula.columns import FIRST_DATES
from tabular.formula.design import Design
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
    return [_with_terms(_predictor(name, each), each, terms[name]) for name, each in uses.items()]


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


def _predictor(name: str, factors: list[Factor]) -> Predictor:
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
    return Predictor(
        name, name, (), "day" if name in expressions[0].dates else "unit", not has_step
    )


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
        elif not levels:
            frame[name] = pd.Series(columns.numbers(name), copy=False)
    return frame
