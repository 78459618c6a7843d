"""Outliers, and rows that pull a coefficient their way."""

import re

import numpy as np
import pandas as pd
import pytest

from models.evaluation.influence import influential_rows
from models.evaluation.residuals import residual_points
from models.probit.kind import PROBIT
from tests.support.fits import fit_model, fit_regression, notes_of


def slope_without(fit):
    return float(re.search(r"roughly (\S+),", notes_of(fit)["influential_rows"])[1])


def line(generator, rows):
    x = generator.normal(size=rows)
    return pd.DataFrame({"x": x, "y": 2 * x + generator.normal(size=rows)})


def test_the_four_giant_stars_are_named_though_each_hides_the_others(reference_data):
    fit = fit_regression("log.light ~ log.Te", pd.read_csv(reference_data / "faults/stars.csv"))
    assert "data rows 11, 20, 30, 34:" in notes_of(fit)["influential_rows"]
    assert slope_without(fit) == pytest.approx(2.05, abs=0.2)


def test_a_masked_group_is_found_among_several_predictors(generator):
    x = generator.normal(size=(150, 3))
    y = x.sum(axis=1) + generator.normal(size=150)
    x[:10] = generator.normal([6, -6, 6], 0.3, (10, 3))
    y[:10] = generator.normal(-5, 1, 10)
    fit = fit_regression("y ~ .", pd.DataFrame(x).add_prefix("x").assign(y=y))
    assert sorted(influential_rows(fit).row) == list(range(10))


def test_a_distant_group_that_agrees_with_the_rest_is_left_alone(generator):
    frame = line(generator, 100)
    frame.loc[:4] += [10, 20]
    assert notes_of(fit_regression("y ~ x", frame)) == {}


@pytest.mark.parametrize("rows", [30, 30_000])
def test_one_mistyped_predictor_is_named_though_the_line_passes_through_it(generator, rows):
    frame = line(generator, rows)
    frame.loc[17, "x"] = 99_999
    fit = fit_regression("y ~ x", frame)
    assert influential_rows(fit).row.tolist() == [17]
    assert slope_without(fit) == pytest.approx(2, abs=0.6)


@pytest.mark.parametrize("rows", [15, 10_000, 50_000])
def test_one_outlier_is_named_by_its_row_in_the_dataset_and_drawn(generator, rows):
    frame = line(generator, rows)
    frame.loc[:2, "x"] = np.nan
    frame.loc[rows - 3, "y"] += 15
    fit = fit_regression("y ~ x", frame)
    assert re.search(rf"data row {rows - 2}\b", notes_of(fit)["influential_rows"])
    points = residual_points(fit, None, None)
    assert points.row[points.residual.idxmax()] == rows - 3


def test_a_category_of_one_row_is_not_influential(generator):
    frame = line(generator, 60).assign(shop=["a"] + ["b"] * 2 + ["c"] * 57)
    frame.loc[0, "y"] += 50
    assert notes_of(fit_regression("y ~ x + shop", frame)) == {}


def test_a_probit_names_the_respondent_and_the_item(generator):
    x = generator.normal(size=2000)
    frame = pd.DataFrame(
        1 * (generator.normal(size=(2000, 2)) < 2 * x[:, None]), columns=["a", "b"]
    )
    x[5], frame.loc[5] = 6, [1, 0]
    fit = fit_model(PROBIT, {"covariates": "x"}, frame.assign(x=x), draws=200)
    assert influential_rows(fit)[["row", "item"]].values.tolist() == [[5, "b"]]
