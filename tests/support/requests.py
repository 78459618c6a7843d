"""Job requests that many tests share."""

import pandas as pd

from tests.support.server import ROOT

SCOTCH = ROOT / "examples" / "scotch.csv"
LINE = ROOT / "examples" / "line.csv"
LINE_MODEL = {
    "kind": "regression",
    "formula": "y ~ center(x)",
    "priors": {
        "Intercept": "normal(0, 100)",
        "center(x)": {"log_density": "-1.5 * log(1 + value**2)"},
        "sigma": "jeffreys",
    },
}


def _inline(path):
    return pd.read_csv(path).to_dict("list")


def line_job(name=None, **sampling):
    sampling = {"seed": 1, **sampling}
    return {"name": name, "data": _inline(LINE), "model": LINE_MODEL, "sampling": sampling}


def small_probit_job(name=None, **sampling):
    """Four brands and 300 respondents of the Scotch survey."""
    data = {item: answers[:300] for item, answers in list(_inline(SCOTCH).items())[:4]}
    sampling = {"seed": 1, **sampling}
    return {"name": name, "data": data, "model": {"kind": "probit"}, "sampling": sampling}


def endless_job():
    """Runs until it is cancelled, or for two minutes."""
    return small_probit_job(draws=10**6, thin=1000, max_seconds=120)
