import numpy as np
import pandas as pd

from models.regression.kind import REGRESSION
from sampler.diagnostics.convergence import convergence
from tabular.limits import Limits
from tests.support.fits import fit_model

LINE_PRIORS = {
    "Intercept": "normal(0, 100)",
    "center(x)": {"log_density": "-1.5 * log(1 + value**2)"},
    "sigma": "jeffreys",
}


def fit(formula, frame, priors=None, *, seed=1, chains=4, draws=1000, **model):
    model |= {"formula": formula, "priors": priors or {}}
    return fit_model(REGRESSION, model, frame, seed=seed, chains=chains, draws=draws)


def prepare(formula, frame, priors=None, **model):
    spec = REGRESSION.spec(kind="regression", formula=formula, priors=priors or {}, **model)
    return REGRESSION.prepare(spec, frame, Limits())


def simulated(rows, columns, effect=1.0):
    generator = np.random.default_rng(0)
    matrix = generator.normal(size=(rows, columns)) + generator.normal(size=(rows, 1))
    response = effect * matrix.sum(axis=1) + generator.normal(size=rows)
    return pd.DataFrame(matrix).add_prefix("x").assign(y=response)


def standard_error(draws):
    """The Monte Carlo error of each column's mean."""
    return draws.std(axis=(0, 1)) / np.sqrt(convergence(draws).ess_bulk)


def assert_moments(draws, means, sds, reference_draws=np.inf, rounding=0.0):
    """Converged, with means and variances within 4.5 standard errors of the reference's."""
    assert convergence(draws).rhat.max() < 1.01
    means, sds = np.asarray(means), np.asarray(sds)
    for values, expected, slack in [
        (draws, means, rounding),
        ((draws - means) ** 2, sds**2, 2 * sds * rounding),
    ]:
        error = np.sqrt(standard_error(values) ** 2 + values.var(axis=(0, 1)) / reference_draws)
        np.testing.assert_array_less(abs(values.mean(axis=(0, 1)) - expected), 4.5 * error + slack)


def grid_moments(log_weights, *values):
    weights = np.exp(log_weights - log_weights.max())
    weights /= weights.sum()
    means = np.array([(weights * value).sum() for value in values])
    squares = [
        (weights * (value - mean) ** 2).sum() for value, mean in zip(values, means, strict=True)
    ]
    return means, np.sqrt(squares)


def midpoints(*intervals, count=1500):
    """Quadrature points, and the logs of their weights."""
    edges = [np.linspace(low, high, count + 1) for low, high in intervals]
    points = np.concatenate([(each[1:] + each[:-1]) / 2 for each in edges])
    return points, np.log(np.concatenate([np.diff(each) for each in edges]))
