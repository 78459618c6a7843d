"""Reach follows the answers, whatever the model makes of them."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from models.probit.kind import PROBIT
from tests.support.fits import fit_model, table


def best_reach(frame, size, **spec):
    fit = fit_model(PROBIT, spec, frame, chains=2, draws=300)
    return table(PROBIT, fit, "reach", size=size, interval="eti").iloc[0]


@pytest.mark.parametrize("rows", [300, 9000])
def test_a_survey_that_the_model_cannot_fit_gets_the_interval_of_its_share(rows):
    """Everybody picks one item of four, or all of them."""
    kinds = np.random.default_rng(0).choice(5, rows, p=[0.4, 0.25, 0.15, 0.1, 0.1])
    frame = pd.DataFrame(np.vstack([np.eye(4), np.ones(4)])[np.sort(kinds)], columns=list("abcd"))
    best = best_reach(frame, 2)
    reached = np.isin(kinds, [0, 1, 4]).sum()
    share = stats.beta(reached, rows - reached)
    assert best["items"] == "a + b"
    assert best.observed == pytest.approx(reached / rows)
    expected = share.mean(), *share.interval(0.95)
    assert (best.reach, best.lower, best.upper) == pytest.approx(expected, abs=share.std() / 4)


def test_six_of_six_is_not_certainty():
    best = best_reach(pd.DataFrame({"a": [1, 1, 1, 0, 0, 1], "b": [0, 0, 1, 1, 1, 0]}), 2)
    assert best.observed == 1
    assert best.lower < 0.9 < best.reach < 1


def test_a_set_that_the_model_is_sure_of_keeps_the_doubt_of_a_small_sample():
    frame = pd.DataFrame(np.random.default_rng(0).random((60, 6)) < 0.8, columns=list("abcdef"))
    best = best_reach(frame, 6)
    assert best.observed == 1
    assert best.lower == pytest.approx(stats.beta(61.5, 0.5).ppf(0.025), abs=0.005)


def test_missing_answers_are_filled_in_from_covariates_and_other_answers():
    generator = np.random.default_rng(0)
    age, taste, *noise = generator.standard_normal((5, 3000))
    picks = pd.DataFrame(
        {name: age + 1.5 * taste + own > 1 for name, own in zip("abc", noise, strict=True)}
    )
    truth = (picks.a | picks.b).mean()
    frame = picks.astype(float).assign(age=40 + 10 * age)
    is_skipped = (picks.c | (age > 0.5)) & (generator.random(3000) < 0.7)
    frame.loc[is_skipped, ["a", "b"]] = np.nan
    fit = fit_model(PROBIT, {"covariates": "age"}, frame, chains=2, draws=300)
    found = table(PROBIT, fit, "reach", size=2, exclude=["c"]).iloc[0]
    assert found.observed < truth - 0.1
    assert found.lower < truth < found.upper
    # Wider than if nothing were missing, but not by much.
    complete = 2 * 1.96 * np.sqrt(truth * (1 - truth) / 3000)
    assert complete < found.upper - found.lower < 2 * complete
