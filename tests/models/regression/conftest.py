import pandas as pd
import pytest

from tests.models.regression.helpers import LINE_PRIORS, fit


@pytest.fixture(scope="session")
def line(examples):
    return pd.read_csv(examples / "line.csv")


@pytest.fixture(scope="session")
def line_fit(line):
    return fit("y ~ center(x)", line, LINE_PRIORS, draws=10_000)
