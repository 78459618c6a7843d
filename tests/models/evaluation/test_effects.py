"""Effects against the same averages worked out from every draw and every row."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtr

from models.evaluation.effects import effect_curve
from models.probit.kind import PROBIT
from models.regression.kind import REGRESSION
from tabular.messages import InputError
from tests.support.fits import fit_model, fit_regression, table


def draws_of(fit):
    return pd.DataFrame(fit.pooled, columns=fit.parameters.parameter)


def assert_summarises(row, draws, tolerance=0.05):
    found = row[["mean", "sd", "lower", "upper"]].astype(float)
    exact = draws.mean(), draws.std(), *np.quantile(draws, [0.025, 0.975])
    np.testing.assert_allclose(found, exact, atol=tolerance * draws.std())


def effects(fit, kind=REGRESSION):
    return table(kind, fit, "effects", interval="eti").set_index("term")


def test_age_and_its_square_have_one_effect_and_a_curve(reference_data):
    frame = pd.read_csv(reference_data / "faults/age_squared.csv")
    fit = fit_model(PROBIT, {"covariates": "age + I(age**2)"}, frame, draws=250)
    found = effects(fit, PROBIT)
    assert list(found.index) == ["age"] * 3
    intercept, linear, square = fit.pooled[:, :3, None].astype(float).swapaxes(0, 1)

    def chances(age):
        return ndtr(intercept + linear * age + square * age**2)

    age = frame.age.to_numpy()
    slopes = (chances(age + 0.01) - chances(age - 0.01)).mean(axis=1) / 0.02
    assert_summarises(found.iloc[0], slopes, tolerance=0.2)
    curve = effect_curve(fit, "age").query("item == 'tea'")
    np.testing.assert_allclose(curve["mean"], chances(curve.value.to_numpy()).mean(0), atol=1e-3)


def test_an_interaction_is_taken_at_the_data_s_own_values(reference_data):
    frame = pd.read_csv(reference_data / "faults/interaction.csv")
    fit = fit_regression("sales ~ price * region + ad", frame)
    found, draws = effects(fit), draws_of(fit)
    assert list(found.index) == ["price", "region[T.north]", "region[T.west]", "ad"]
    west = found.loc["region[T.west]"]
    assert (west.predictor, west.level, west.baseline) == ("region", "west", "east")
    assert (west.unit, found.unit["price"]) == ("west against east", "per unit of price")
    exact = draws["region[T.west]"] + draws["price:region[T.west]"] * frame.price.mean()
    assert_summarises(west, exact, tolerance=0.2)
    assert_summarises(found.loc["ad"], draws["ad"], tolerance=0.2)


@pytest.mark.parametrize(
    ("term", "slope"),
    [
        ("x", lambda x: 1),
        ("scale(x)", lambda x: 1 / x.std(ddof=1)),
        ("log(x)", lambda x: np.mean(1 / x)),
        ("I(1e9 + x)", lambda x: 1),
    ],
)
def test_a_slope_is_per_unit_of_the_column(generator, term, slope):
    x = generator.lognormal(0, 2, 3000)
    frame = pd.DataFrame({"x": x, "y": np.log(x) + generator.normal(size=3000)})
    fit = fit_regression(f"y ~ {term}", frame)
    exact = fit.pooled[:, 1] * slope(x)
    assert effects(fit)["mean"]["x"] == pytest.approx(exact.mean(), rel=1e-3)
    assert effects(fit).sd["x"] == pytest.approx(exact.std(), rel=0.3 if "log" in term else 1e-2)


def test_flags_steps_codes_and_dates_each_say_what_is_compared(generator):
    frame = pd.DataFrame(
        {
            "member": generator.integers(2, size=200),
            "age": generator.integers(18, 81, size=200),
            "race": generator.integers(1, 4, size=200),
            "date": pd.date_range("2024-01-01", periods=200),
            "y": generator.normal(size=200),
        }
    )
    fit = fit_regression("y ~ member + I(age > 40) + C(race, Treatment(2)) + date", frame)
    found = effects(fit)
    ages = f"{frame.age.max()} against {frame.age.min()}"
    units = ["1 against 0", ages, "1 against 2", "3 against 2", "per day of date"]
    assert found.unit.tolist() == units
    coefficients = table(REGRESSION, fit, "summary").set_index("term")["mean"][1:-1]
    np.testing.assert_allclose(found["mean"], coefficients, rtol=1e-5)
    assert list(found.index[2:4]) == list(coefficients.index[2:4])


def test_each_of_many_predictors_gets_its_own_coefficient(generator):
    frame = pd.DataFrame(generator.normal(size=(400, 61))).add_prefix("x")
    fit = fit_regression("x60 ~ .", frame)
    np.testing.assert_allclose(effects(fit)["mean"], fit.pooled[:, 1:-1].mean(axis=0), atol=1e-8)


def test_there_are_no_effects_without_predictors():
    assert effects(fit_regression("y ~ 1", pd.DataFrame({"y": [1.0, 2, 4, 8]}))).empty


def test_by_gives_each_group_its_own_slope_and_line(generator):
    x, region = generator.normal(size=300), generator.choice(["east", "west"], 300)
    y = np.where(region == "west", -x, 2 * x) + generator.normal(size=300)
    fit = fit_regression("y ~ x * region", pd.DataFrame({"x": x, "region": region, "y": y}))
    found = table(REGRESSION, fit, "effects", by="region", interval="eti").set_index(["term", "by"])
    draws = draws_of(fit)
    west = draws["x"] + draws["x:region[T.west]"]
    assert_summarises(found.loc["x", "east"], draws["x"])
    assert_summarises(found.loc["x", "west"], west)
    curve = effect_curve(fit, "x", by="region").query("by == 'west'")
    np.testing.assert_allclose(np.diff(curve["mean"]) / np.diff(curve.value), west.mean())
    for by, message in ("x", "300 values"), ("shop", "one of 'x', 'region'"):
        with pytest.raises(InputError, match=message):
            table(REGRESSION, fit, "effects", by=by)


def test_a_band_has_an_effect_of_its_own(generator):
    x = np.arange(200) % 10
    frame = pd.DataFrame({"x": x, "y": generator.normal(3 * ((x >= 3) & (x < 6)) + (x > 7))})
    fit = fit_regression("y ~ I(3 <= x < 6) + I(x > 7)", frame)
    found, (band, high) = effects(fit), fit.pooled[:, 1:3].mean(axis=0)
    assert found.unit.tolist() == ["3 against 0", "6 against 0", "9 against 0"]
    np.testing.assert_allclose(found["mean"], [band, 0, high], rtol=1e-5)
    assert found.lower.iloc[1] == found.upper.iloc[1] == 0


def test_by_names_dates_as_dates(generator):
    dates = ["2024-01-31", "2024-03-01"]
    frame = pd.DataFrame(generator.normal(size=(40, 2)), columns=["x", "y"])
    fit = fit_regression("y ~ x * date", frame.assign(date=pd.to_datetime(dates * 20)))
    found = table(REGRESSION, fit, "effects", by="date").query("term == 'x'")
    assert found.by.tolist() == dates
    slope, _, change = fit.pooled[:, 1:4].mean(axis=0)
    np.testing.assert_allclose(found["mean"], [slope, slope + 30 * change], rtol=1e-4)


@pytest.mark.parametrize(
    "formula",
    ["y ~ year + (1 | year)", "y ~ date + (1 | date)", "y ~ variety + (1 | block/variety)"],
)
def test_rows_stay_in_their_groups_when_the_predictor_defines_them(generator, formula):
    plot = np.arange(120) % 12
    frame = pd.DataFrame(
        {
            "year": 2010 + plot,
            "date": pd.Timestamp("2024-01-01") + pd.to_timedelta(plot, "D"),
            "block": plot // 2,
            "variety": np.where(plot % 2, "b", "a"),
            "y": generator.normal(0.5 * plot + generator.normal(size=12)[plot]),
        }
    )
    fit = fit_regression(formula, frame)
    assert_summarises(effects(fit).iloc[0], fit.pooled[:, 1].astype(float))


def test_a_change_that_leaves_a_term_undefined_has_no_row(generator):
    x = np.arange(40) % 5
    frame = pd.DataFrame({"x": x, "none": 1 * (x == 0), "y": generator.normal(size=40)})
    assert list(effects(fit_regression("y ~ log(x + none)", frame)).index) == ["x"]
