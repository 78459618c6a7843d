"""Check a probit model against its data, and make the problem to sample."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from models.counts import read_counts
from models.observations import possible_ids
from models.probit.answers import (
    Answers,
    blank_notes,
    default_blanks,
    fill_blanks,
    one_row_each,
    require_columns,
    suggestion,
    tally,
)
from models.probit.data_notes import covariate_notes, item_notes
from models.probit.picks import find_picks, number_respondents, read_picks
from models.probit.prior import build_prior, fill_prior, standardise
from models.probit.problem import ProbitProblem, footprint
from models.probit.spec import JoinedItems, LongItems, ProbitSpec
from models.probit.wide import read_wide
from sampler.probit.posterior import Layout, ProbitPosterior
from sampler.protocol import Array
from tabular.formula.design import INTERCEPT, Design, build_design
from tabular.limits import Limits
from tabular.messages import InputError, Note, listed

_COUNT_NAMES = {"count", "counts", "n", "freq", "frequency"}


class _Survey(NamedTuple):
    """The data with one row per respondent, or per group of them."""

    answers: Answers
    frame: pd.DataFrame
    design: Design | None
    notes: list[Note]
    first_rows: Array  # of each, in the dataset
    used: set[str]  # the columns with a role in the model


def prepare(spec: ProbitSpec, frame: pd.DataFrame, limits: Limits) -> ProbitProblem:
    if len(frame) == 0 or len(frame.columns) == 0:
        raise InputError("The data is empty. Send one row per respondent, one column per item.")
    survey = _read_survey(spec, frame, limits)
    all_items = survey.answers.items
    _check_attributes(spec.item_attributes, all_items)
    blanks = spec.blanks or default_blanks(survey.answers)
    codes, has_answered = fill_blanks(survey.answers.codes, blanks)

    design, rows = survey.design, _fitted_rows(spec, survey, has_answered, limits)
    if design and not np.array_equal(rows, design.rows):
        # Means, scales and categories are those of the respondents in the fit.
        design = _design(
            spec, survey.frame[design.variables].take(rows), list(frame.columns), limits
        )
    terms = list(design.terms) if design else [INTERCEPT]
    covariates = design.matrix if design else np.ones((len(rows), 1))

    codes = codes.take(rows, axis=0)
    yeses, noes = tally(codes)
    constant = _constant_items(all_items, yeses, noes)
    is_fitted = (yeses > 0) & (noes > 0)
    answers = codes.compress(is_fitted, axis=1) if constant else codes
    items = [item for item in all_items if item not in constant]

    standard = standardise(covariates, terms)
    prior = fill_prior(spec.prior, len(items))
    arrays = build_prior(prior, is_fitted, design, standard)
    notes = [
        *survey.notes,
        *blank_notes(survey.answers, blanks, has_answered),
        *_constant_notes(constant),
        *item_notes(items, answers),
        *covariate_notes(items, answers, terms, covariates, standard.design),
    ]
    filled = {"items": survey.answers.form, "blanks": blanks, "prior": prior}
    return ProbitProblem(
        spec=spec.model_copy(update=filled),
        notes=notes,
        all_items=all_items,
        constant_items=constant,
        answered=dict(zip(all_items, (yeses + noes).tolist(), strict=True)),
        terms=terms,
        rows=survey.first_rows[rows],
        ids=possible_ids(frame, survey.used, survey.first_rows[rows]),
        covariates=covariates,
        design=design,
        posterior=ProbitPosterior(answers, standard.design, arrays, standard.to_user_units),
        columns=frozenset(frame.columns),
        vocabulary=survey.answers.vocabulary,
    )


def _design(
    spec: ProbitSpec, frame: pd.DataFrame, names: list[str], limits: Limits
) -> Design | None:
    if (formula := (spec.covariates or "").strip()) in ("", "1"):
        return None

    def check_shape(rows: int, terms: int) -> None:
        if not isinstance(spec.items, LongItems):  # whose rows are not yet respondents
            limits.check_footprint(footprint(rows, Layout(items=1, terms=terms)))

    frame = frame.reset_index(drop=True)
    return build_design(
        formula, frame, limits, response=False, names=names, check_shape=check_shape
    )


def _read_survey(spec: ProbitSpec, frame: pd.DataFrame, limits: Limits) -> _Survey:
    items, design = spec.items, _design(spec, frame, list(frame.columns), limits)
    counts = [] if spec.count is None else [spec.count]
    require_columns(frame, counts, "count")
    taken = list(dict.fromkeys([*(design.variables if design else []), *counts]))
    respondent_frame, first_rows = frame, np.arange(len(frame))
    if isinstance(items, LongItems):
        respondents = number_respondents(frame, items, sort=True)
        answers = read_picks(items, find_picks(items, frame, respondents), limits)
    elif isinstance(items, JoinedItems):
        answers = read_picks(items, find_picks(items, frame, np.arange(len(frame))), limits)
    else:
        answers = read_wide(items, frame, taken, limits)

    twice = [name for name in answers.columns if name in taken]
    if twice:
        raise InputError(
            f"`items` uses {listed(twice)}, and so does `covariates` or `count`. "
            "Give each column one role."
        )
    if isinstance(items, LongItems):
        respondent_frame = one_row_each(frame, respondents, taken)
        first_rows = np.unique(respondents, return_index=True)[1]
        design = _design(spec, respondent_frame, list(frame.columns), limits)

    notes = [*answers.notes, *(design.notes if design else [])]
    used = {*taken, *answers.columns}
    if unused := [name for name in frame.columns if name not in used]:
        message = f"Left out columns that are not items or covariates: {listed(unused, 25)}."
        if spec.count is None and any(name.lower() in _COUNT_NAMES for name in unused):
            message += " If a row stands for several respondents, name their number in `count`."
        notes.insert(0, Note(code="unused_columns", message=message))
    return _Survey(answers, respondent_frame, design, notes, first_rows, used)


def _fitted_rows(spec: ProbitSpec, survey: _Survey, has_answered: Array, limits: Limits) -> Array:
    """Each respondent's row: one that stands for several respondents is repeated."""
    rows = survey.design.rows if survey.design else np.arange(len(has_answered))
    rows = rows[has_answered[rows]]
    counts = None if spec.count is None else read_counts(survey.frame, spec.count, limits)[rows]
    respondents = len(rows) if counts is None else int(counts.sum())
    if respondents == 0:
        raise InputError(
            "No respondent is left to fit: every row lacks answers or a covariate, or counts 0."
        )
    terms = len(survey.design.terms) if survey.design else 1
    items = survey.answers.items
    labels = len("".join(items).encode()) * (len(items) - 1 + terms)
    limits.check_footprint(footprint(respondents, Layout(len(items), terms), labels))
    return rows if counts is None else np.repeat(rows, counts)


def _constant_items(items: list[str], yeses: Array, noes: Array) -> dict[str, int]:
    unanswered = [items[at] for at in np.flatnonzero(yeses + noes == 0)]
    if unanswered:
        raise InputError(
            f"Nobody in the fit answered {listed(unanswered)}. Leave such items out of `items`, "
            'or set `blanks` to "no" if a blank means no.'
        )
    constant = {items[at]: int(noes[at] == 0) for at in np.flatnonzero((yeses == 0) | (noes == 0))}
    if len(constant) == len(items):
        raise InputError(
            f"No item varies: each of {listed(items)} has the same answer from all who answered "
            f"it ({(yeses + noes).max():,} at most). A fit needs an item with both a yes and a no."
        )
    return constant


def _constant_notes(constant: dict[str, int]) -> list[Note]:
    notes = []
    for answer, who in enumerate(["nobody", "everybody who answered"]):
        if names := [item for item, given in constant.items() if given == answer]:
            message = f"Left out of the fit, because {who} picked them: {listed(names, 25)}."
            notes.append(Note(code="constant_items", message=message))
    return notes


def _check_attributes(attributes: dict[str, dict[str, float]], items: list[str]) -> None:
    if "rate" in attributes:
        raise InputError("The attribute `rate` is built in. Rename yours in `item_attributes`.")
    for attribute, values in attributes.items():
        for item in values:
            if item not in items:
                raise InputError(
                    f"`item_attributes` gives {attribute!r} for {item!r}, which is not an item. "
                    + suggestion(item, items)
                )
