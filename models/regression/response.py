"""The response as its family needs it. What the family cannot have made is refused, by its row."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from models.counts import is_count, read_whole_numbers
from models.regression.families import FAMILIES
from models.regression.spec import MAX_CATEGORIES, RegressionSpec
from sampler.protocol import Array
from tabular.formula.design import Design
from tabular.formula.levels import candidates, spell
from tabular.messages import InputError, listed
from tabular.reading.markers import NO_WORDS, YES_WORDS, plain

_FAR = 3  # times the next widest gap between an ordinal response's numbers
_NO_ANSWER = "If one means no answer, list it in the reading option `missing`."


class Response(NamedTuple):
    values: Array  # for answers with levels, each one's position among them
    trials: Array | None = None
    levels: list[str] | None = None  # from low to high; none if the values are the data's own


def read_response(spec: RegressionSpec, design: Design, frame: pd.DataFrame) -> Response:
    if spec.family in ("bernoulli", "ordinal"):
        return _answers(spec, design)
    values = design.response
    if not FAMILIES[spec.family].is_discrete:
        if not spec.is_linear(design):
            _refuse_constant(design, values)
        return Response(values)
    if (is_bad := ~is_count(values)).any():
        advice = "For a rate, give the count and add offset(log(exposure))."
        if spec.trials is not None:
            advice = "Give the number of successes, not their share."
        raise InputError(
            f"The {spec.family} family needs a whole number, 0 or more, in "
            f"{_cell(design, is_bad)}. {advice}"
        )
    if spec.trials is not None:
        trials = read_whole_numbers(frame, spec.trials, "trials", design.rows)
        return _successes(design, trials, spec.trials)
    if design.offset is None or not values.any():
        _refuse_constant(design, values)
    return Response(values)


def _successes(design: Design, trials: Array, name: str) -> Response:
    values = design.response
    if (is_above := values > trials).any():
        raise InputError(
            f"There are more successes than trials in {_cell(design, is_above)}: "
            f"{name!r} is {spell(trials[is_above.argmax()])} there."
        )
    if not values.any() or (values == trials).all():
        outcome = "success" if values.any() else "failure"
        raise InputError(
            f"Every trial of {design.response_name!r} is a {outcome}, "
            "so there is nothing to explain. A fit needs both successes and failures."
        )
    return Response(values, trials)


def _answers(spec: RegressionSpec, design: Design) -> Response:
    """Yes or no, or one of several ordered categories."""
    column = design.response_column
    if column is None:
        distinct, codes = np.unique(design.response, return_inverse=True)
        found = list(map(spell, distinct))
    else:
        found = design.columns.levels(column)
        codes = design.columns.codes(column, found)
    _refuse_constant(design, np.array(found)[:2])
    if spec.levels is not None:
        levels = list(map(spell, spec.levels))
    elif spec.family == "bernoulli":
        return Response(_yes_or_no(design, found, codes))
    else:
        _check_order(design, found)
        levels = found
    matches = candidates(found, levels, stop_at_new=False)
    values = np.array([each[0] if len(each) == 1 else -1 for each in matches])[codes]
    if (values < 0).any():
        raise InputError(
            f"The answer in {_cell(design, values < 0)}, is not one of `levels`: {listed(levels)}."
        )
    _refuse_constant(design, values)
    return Response(values.astype(float), levels=levels)


def _yes_or_no(design: Design, found: list[str], codes: Array) -> Array:
    meanings = dict.fromkeys([*NO_WORDS, "0"], 0.0) | dict.fromkeys([*YES_WORDS, "1"], 1.0)
    values: Array = np.array([meanings.get(plain(answer), np.nan) for answer in found])[codes]
    if np.isnan(values).any():
        advice = f"The answers are {listed(found)}: correct them, or choose another family."
        if len(found) == 2:
            advice = f"Give `levels`, with the answer that counts as yes last: {listed(found)}."
        raise InputError(
            f"The answer in {_cell(design, np.isnan(values))}, is neither yes nor no. {advice}"
        )
    _refuse_constant(design, values)
    return values


def _check_order(design: Design, found: list[str]) -> None:
    """Without `levels`, the order must be the file's own, or that of whole numbers."""
    column = design.response_column
    if column is None or not design.columns.is_text(column):
        if (is_fraction := design.response % 1 != 0).any():
            raise InputError(
                f"The answer in {_cell(design, is_fraction)}, is not a whole number. Give "
                "`levels` if these are categories, or choose the gaussian family."
            )
        gaps = np.sort(np.diff(np.unique(design.response)))
        if len(gaps) > 2 and gaps[-1] >= _FAR * gaps[-2]:
            raise InputError(
                f"Some answers in {design.response_name!r} lie apart from the others: "
                f"{listed(found)}. {_NO_ANSWER} Otherwise give `levels`, from low to high."
            )
    elif not design.columns.is_ordered(column):
        raise InputError(
            f"The answers in {column!r} have no order. "
            f"Give `levels`, from low to high, with {listed(found)}. {_NO_ANSWER}"
        )
    if len(found) > MAX_CATEGORIES:
        raise InputError(
            f"{design.response_name!r} has {len(found):,} different answers, and an ordinal "
            f"response may have {MAX_CATEGORIES}. Merge some, or choose another family."
        )


def _refuse_constant(design: Design, values: Array) -> None:
    if (values == values[0]).all():
        first = _cell(design, np.ones(1, bool))
        raise InputError(
            f"The response is the same in every row as in {first}, so there is nothing to explain."
        )


def _cell(design: Design, is_faulty: Array) -> str:
    """The first faulty row, with the cells that its response is made of."""
    assert design.outcome is not None
    names = design.outcome.expression.variables
    return " and ".join(design.columns.cell(name, is_faulty) for name in names)
