"""The checks as a whole, on models that are right."""

import numpy as np
import pandas as pd
import pytest

from models.probit.kind import PROBIT
from models.regression.kind import REGRESSION
from tests.support.correct_models import alarms, correct_fit
from tests.support.fits import fit_model, table


@pytest.mark.parametrize("draws", [1, 3, 101])
@pytest.mark.parametrize("rows", [4, 12])
@pytest.mark.parametrize("kind", [PROBIT, REGRESSION], ids=lambda kind: kind.name)
def test_the_smallest_fits_can_be_checked(kind, rows, draws):
    frame = pd.DataFrame({"x": np.arange(rows), "y": np.resize([0, 1, 1], rows)})
    spec = {"covariates": "x"} if kind is PROBIT else {"formula": "x ~ y"}
    fit = fit_model(kind, spec, frame, chains=1, draws=draws)
    assert not {"misfit_shape", "influential_rows"} & {note.code for note in kind.notes_on(fit)}
    assert len(table(kind, fit, "effects")) == 1
    assert len(table(kind, fit, "residual-checks")) > 0 or rows < 10


@pytest.mark.parametrize("count", [20, pytest.param(200, marks=pytest.mark.slow)])
def test_at_most_one_correct_model_in_twenty_gets_an_alarming_note(count):
    assert sum(bool(alarms(*correct_fit(seed))) for seed in range(count)) <= count / 20
