"""Fit a model and read its results with no server, worker or database."""

import numpy as np
import pandas as pd

from models.evaluation import COMMON_PREDICTIONS, COMMON_TABLES
from models.evaluation.review import review
from models.problem import Fit
from models.regression.kind import REGRESSION
from tabular.limits import Limits


def fit_model(kind, spec, frame, *, seed=1, chains=4, draws=1000):
    problem = kind.prepare(kind.spec.model_validate({"kind": kind.name, **spec}), frame, Limits())
    generators = np.random.default_rng(seed).spawn(chains)
    return Fit(problem, np.stack([_chain(problem.sampler, each, draws) for each in generators]))


def fit_regression(formula, frame, **spec):
    return fit_model(REGRESSION, {"formula": formula, **spec}, frame, chains=2)


def notes_of(fit):
    """The notes that every kind of model can get, by their codes."""
    return {note.code: note.message for note in review(fit)}


def table(kind, fit, name, **options):
    definition = {each.name: each for each in (*COMMON_TABLES, *kind.tables)}[name]
    frame = definition.compute(fit, _options(definition, options))
    assert_matches(frame, definition.row)
    return frame


def predict(kind, fit, name, rows, question=None, **options):
    """`rows` is None, a frame, or anything that makes one. `question` is a dict."""
    definition = {each.name: each for each in (*kind.predictions, *COMMON_PREDICTIONS)}[name]
    frame = definition.compute(
        fit,
        None if rows is None else pd.DataFrame(rows),
        definition.question.model_validate(question or {}),
        _options(definition, options),
    )
    assert_matches(frame, definition.row)
    return frame


def assert_matches(frame, row):
    """The frame has the row model's columns in order, and its first rows have their types."""
    fixed = list(row.model_fields)
    assert frame.columns.is_unique
    if row.model_config.get("extra") == "allow":
        # Our own columns make way for the user's by growing underscores.
        assert [name.rstrip("_") for name in frame.columns[: len(fixed)]] == fixed
    else:
        assert list(frame.columns) == fixed
    head = frame.iloc[:100, : len(fixed)].set_axis(fixed, axis=1)
    for record in head.astype(object).where(head.notna(), None).to_dict("records"):
        row.model_validate(record, strict=True)


def _options(definition, options):
    assert set(options) <= set(definition.options.model_fields)
    return definition.options(**options)


def _chain(sampler, generator, draws):
    warmup = sampler.default_warmup
    state = sampler.start(generator, warmup)
    sampler.advance(state, generator, warmup)
    return sampler.advance(state, generator, draws)
