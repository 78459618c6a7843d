"""Data drawn from the very model that is then fitted to it, in a mix of kinds and sizes."""

import numpy as np
import pandas as pd

from models.probit.kind import PROBIT
from models.regression.kind import REGRESSION
from tests.support.fits import fit_model


def predictors(generator, rows, count):
    """Normal, skewed, 0/1, whole and categorical columns, and a centred effect of each."""
    makers = (
        lambda: generator.normal(50, 10, rows),
        lambda: generator.lognormal(0, 1, rows),
        lambda: generator.permutation(np.arange(rows) % 4 == 0).astype(int),
        lambda: generator.permutation(np.arange(rows) % 5 + 1),
    )
    frame = pd.DataFrame(index=range(rows))
    for index in range(count):
        if (choice := generator.integers(len(makers) + 1)) < len(makers):
            frame[f"x{index}"] = makers[choice]()
        else:
            levels = np.resize(list("ab" + "c" * 3 + "d" * 10), rows)
            frame[f"x{index}"] = generator.permutation(levels)
    matrix = pd.get_dummies(frame, drop_first=True).to_numpy(float) if count else np.ones((rows, 0))
    is_flag = np.isin(matrix, (0, 1)).all(axis=0)
    return frame, (matrix - matrix.mean(axis=0)) / np.where(is_flag, 1, matrix.std(axis=0))


def regression(generator, rows, count):
    frame, matrix = predictors(generator, rows, count)
    spec = {"formula": f"y ~ {' + '.join(frame) or 1}"}
    line = matrix @ generator.normal(size=matrix.shape[1])
    return spec, frame.assign(y=line + generator.normal(size=rows))


def probit(generator, rows, count, items):
    frame, matrix = predictors(generator, rows, count)
    loadings = generator.uniform(-0.6, 0.6, (2, items))
    errors = generator.normal(size=(rows, 2)) @ loadings
    errors += generator.normal(size=(rows, items)) * np.sqrt(1 - (loadings**2).sum(axis=0))
    means = generator.uniform(-1.8, 0.5, items)
    means = means + matrix @ generator.normal(0, 0.4, (matrix.shape[1], items))
    answers = pd.DataFrame(1 * (means + errors > 0)).add_prefix("item")
    return {"covariates": " + ".join(frame), "items": list(answers)}, frame.join(answers)


def correct_fit(seed):
    """A regression of 15 to 20,000 rows for an even seed; else a probit of 60 to 2,000."""
    generator = np.random.default_rng(seed)
    count = generator.integers(7)
    if seed % 2:
        kind, rows = PROBIT, int(60 * (2000 / 60) ** generator.random())
        spec, frame = probit(generator, rows, count, items=generator.integers(1, 13))
    else:
        kind, rows = REGRESSION, int(15 * (20_000 / 15) ** generator.random())
        spec, frame = regression(generator, rows, min(count, rows // 10))
        if generator.random() < 0.3:
            spec["priors"] = {"*": "normal(0, 20)", "sigma": "half_normal(2)"}
    return kind, fit_model(kind, spec, frame, seed=seed, chains=2, draws=250)


def alarms(kind, fit):
    """The codes of the notes that say that something is wrong."""
    codes = [note.code for note in kind.notes_on(fit)]
    return [code for code in codes if code.startswith(("misfit", "influential", "prior_conflict"))]
