from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from pydantic import BaseModel, ValidationError

from models.evaluation.correlation_matrix import correlation_matrix_table
from models.table import LevelOptions, Table
from tests.support.fits import table

NAMES = ["z", "name", "a"]


class PairRow(BaseModel):
    item: str
    item2: str
    mean: float
    sd: float
    upper: float
    n_both: int


class PairOptions(LevelOptions):
    top: int | None = None


def pairs(_, options):
    columns = {"item": ["name", "z", "z"], "item2": ["a", "name", "a"], "mean": [0.3, -0.2, np.nan]}
    return pd.DataFrame(columns).assign(sd=0.1, upper=options.level, n_both=[3, 2, 1])[
        : options.top
    ]


def matrix(diagonals=None, **options):
    correlations = Table("correlations", "", PairRow, pairs, PairOptions)
    definition = correlation_matrix_table(correlations, lambda _: NAMES, diagonals)
    return table(SimpleNamespace(tables=[definition]), None, "correlation-matrix", **options)


def test_the_matrix_is_symmetric_in_the_order_of_the_names_and_overwrites_none():
    square = matrix()
    assert list(square) == ["name_", *NAMES]
    assert square["name_"].tolist() == NAMES
    assert_array_equal(square[NAMES], [[1, -0.2, np.nan], [-0.2, 1, 0.3], [np.nan, 0.3, 1]])


def test_each_value_has_its_own_diagonal():
    assert matrix(value="sd")["z"].tolist() == [0, 0.1, 0.1]
    assert matrix(value="upper", level=0.5)["z"].tolist() == [1, 0.5, 0.5]
    assert matrix(value="n_both")["z"].isna().tolist() == [True, False, False]
    counts = matrix({"n_both": lambda _: [7, 8, 9]}, value="n_both")["a"]
    assert (counts.dtype, counts.tolist()) == ("Int64", [1, 3, 9])


def test_an_unknown_value_is_refused_with_the_choices():
    with pytest.raises(ValidationError, match="'mean', 'sd', 'upper' or 'n_both'"):
        matrix(value="item")
