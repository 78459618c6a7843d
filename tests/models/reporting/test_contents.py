"""What the report says and shows, against data whose truth is known."""

import re

import numpy as np
import pandas as pd
import pytest

from models.registry import KINDS
from models.reporting import contents
from models.reporting.outline import Source
from report.charts import Line, Points
from report.text import NAME_END, NAME_START
from tests.support.fits import fit_model, table


class Contents:
    def __init__(self, columns, **model):
        kind = KINDS["regression" if "formula" in model else "probit"]
        fit = fit_model(kind, model, pd.DataFrame(columns), chains=2, draws=500)
        self._source = source = Source(
            fit.problem.spec.model_dump(),
            [note.code for note in kind.notes_on(fit)],
            lambda: fit,
            lambda name, options: table(kind, fit, name, **options),
        )
        self.said = {
            each.name: re.sub(f"[{NAME_START}{NAME_END}]", "", "\n".join(each.sentences))
            for each in contents.sections(kind.outline, source)
        }
        self.plots = {plot.name: plot for plot in contents.plots(kind.outline, source)}
        self.tables = {each.table for each in contents.listings(kind.outline, source)}

    def picture(self, name):
        return self.plots[name].build(self._source)

    def number(self, section, pattern):
        found = re.search(pattern.replace("#", r"(-?[\d.]+)"), self.said[section])
        assert found, self.said[section]
        return float(found[1])


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def picks(rng, utility):
    return (utility + rng.normal(size=len(utility)) > 0).astype(int)


def marks(panel, kind, label=""):
    return [mark for mark in panel.marks if isinstance(mark, kind) and mark.label == label]


def test_a_hidden_curve_is_named_and_drawn_and_gets_no_all_clear(rng):
    temp, price = rng.uniform(0, 30, 200), rng.normal(10, 3, 200)
    sales = 200 - 5 * price - 0.1 * (temp - 15) ** 2 + rng.normal(0, 4, 200)
    report = Contents(
        {"sales": sales, "temp": temp, "price": price}, formula="sales ~ price + temp"
    )
    assert report.said["findings"].startswith("Read what follows with care")
    assert "The residuals show a curve along temp" in report.said["checked"]
    assert re.search(
        r"found nothing clear along price( and the fitted value)?\.", report.said["checked"]
    )
    assert "unit of temp" not in report.said["effects"]
    assert report.number("effects", "unit of price, the mean of sales falls by #") == pytest.approx(
        5, abs=0.6
    )
    worst, *_, fitted = report.picture("residuals").chart.panels
    assert (worst.x_label, worst.title, fitted.x_label) == (
        "temp",
        "Misfit: a curve",
        "Fitted value",
    )
    [means] = marks(worst, Line)
    assert means.y[len(means.y) // 2] > max(means.y[0], means.y[-1]) + 1


def test_a_probits_u_shape_is_laid_to_its_item_alone(rng):
    x = rng.uniform(-2, 2, 1000)
    report = Contents({"u": picks(rng, x**2 - 1.3), "up": picks(rng, x), "x": x}, covariates="x")
    assert "The residuals of u show a curve along x" in report.said["checked"]
    assert "along x for u, so no finding is made" in report.said["effects"]
    assert "the chance of up rises" in report.said["effects"]
    assert report.picture("residuals").chart.panels[0].title == "Misfit: a curve · u"


def test_a_sound_model_is_told_what_was_and_was_not_checked(rng):
    x = rng.normal(size=200)
    report = Contents({"x": x, "y": x + rng.normal(size=200)}, formula="y ~ x")
    assert "with care" not in report.said["findings"]
    assert "found nothing clear along x and the fitted value" in report.said["checked"]
    assert "No check looks for an interaction" in report.said["checked"]
    assert "influence" not in report.plots


def test_too_few_rows_get_no_all_clear_on_their_residuals():
    report = Contents({"x": range(6), "y": [1, 3, 2, 5, 4, 7]}, formula="y ~ x")
    assert "too few rows to test" in report.said["checked"]
    assert "nothing clear" not in report.said["checked"]


def test_the_giant_stars_are_named_and_drawn(reference_data):
    report = Contents(
        pd.read_csv(reference_data / "faults/stars.csv"), formula="log.light ~ log.Te"
    )
    assert "leans heavily on data rows 11, 20, 30 and 34" in report.said["checked"]
    for name in ("fit", "influence"):
        [giants] = marks(report.picture(name).chart.panels[0], Points, "Influential")
        assert set(giants.names) == {"row 11", "row 20", "row 30", "row 34"}
        assert giants.x.max() < 3.5


def test_one_outlier_in_many_rows_is_drawn_and_named(rng):
    x = rng.normal(size=30_000)
    y = x + rng.normal(size=len(x))
    x[0], y[7776] = np.nan, 60
    report = Contents({"x": x, "y": y}, formula="y ~ x")
    assert "in data row 7777:" in report.said["checked"]
    for name in ("fit", "residuals", "influence"):
        [outlier] = marks(report.picture(name).chart.panels[0], Points, "Influential")
        assert (outlier.names, outlier.x[0]) == (["row 7777"], x[7776])


def test_an_estimate_that_its_prior_forced_is_no_finding(rng):
    x, z = rng.normal(size=(2, 200))
    data = {"x": x, "z": z, "y": z - 0.5 * x + rng.normal(size=200)}
    report = Contents(data, formula="y ~ x + z", priors={"x": "half_normal(1)"})
    assert "No finding is made about x" in report.said["effects"]
    assert "unit of x" not in report.said["effects"]
    assert "unit of z" in report.said["effects"]
    assert "x has the prior half_normal(1), with no value allowed below 0" in report.said["priors"]
    assert report.number("priors", "alone puts x near #,") == pytest.approx(-0.5, abs=0.25)
    [panel] = [each for each in report.picture("posterior").chart.panels if each.title == "x"]
    [prior], [alone] = marks(panel, Line, "Prior"), marks(panel, Line, "The data alone")
    assert alone.x[alone.y.argmax()] == pytest.approx(-0.5, abs=0.25)
    assert not prior.y[prior.x < 0].any()


def test_a_regressions_priors_are_stated_in_words(rng):
    priors = {"a": "normal(1, 20)", "b": {"log_density": "-abs(value)", "upper": 9}}
    data = dict(zip("yabc", rng.normal(size=(4, 50)), strict=True))
    said = Contents(data, formula="y ~ a + b + c", priors=priors).said["priors"]
    assert "a has a normal prior with mean 1 and standard deviation 20." in said
    assert "b has a prior with the log-density -abs(value), with no value allowed above 9." in said
    assert "Any other coefficient has a flat prior" in said
    assert "sigma has Jeffreys' prior" in said


@pytest.mark.parametrize(
    ("prior", "expected"),
    [
        ({}, "as likely anywhere between −1 and 1"),
        ({"beta_variance": 4, "beta_mean": -1}, "mean -1 and variance 4"),
        ({"df": 30}, "inverse-Wishart prior with 30 degrees of freedom"),
    ],
)
def test_a_probits_priors_are_stated_in_words(rng, prior, expected):
    data = {name: picks(rng, np.zeros(200)) for name in "ab"}
    assert expected in Contents(data, prior=prior).said["priors"]


def test_correlations_net_of_a_covariate_say_so_everywhere(rng):
    age, taste = rng.uniform(18, 80, 1500), rng.normal(size=1500)
    old = (age - 49) / 8
    data = {"sherry": picks(rng, old + taste), "port": picks(rng, old - taste), "age": age}
    report = Contents(data | {"beer": picks(rng, -old)}, covariates="age")
    said = report.said["findings"]
    assert "Among people of the same age, sherry and port are picked apart" in said
    assert "Over all respondents they go together" in said
    for name in ("top-correlations", "heatmap", "map", "scree"):
        assert report.picture(name).subtitle == "Among people of the same age"
    for name in ("top-correlations", "heatmap", "map"):
        assert "Among people of the same age" in report.picture(name).caption
    assert "ignore the covariates" in report.picture("estimators").caption


@pytest.mark.parametrize("terms", ["age + I(age**2)", "poly(age, 2)"])
def test_a_predictor_with_several_terms_is_one_curve(rng, terms):
    age = rng.integers(18, 81, 1200)
    report = Contents({"tea": picks(rng, 1 - ((age - 45) / 18) ** 2), "age": age}, covariates=terms)
    assert "For each unit" not in report.said["effects"]
    assert report.number("effects", "peaks at #%") == pytest.approx(84, abs=5)
    assert report.number("effects", r"near #\. ") == pytest.approx(45, abs=3)
    assert len(report.picture("effects").chart.groups) == 1
    [panel] = report.picture("curves").chart.panels
    assert (panel.title, panel.x_label) == ("tea", "age")


def test_an_interactions_effects_are_at_the_datas_own_values(rng):
    price, is_west = rng.uniform(5, 15, 300), np.arange(300) % 2
    sales = 100 - price + is_west * (60 - 5 * price) + rng.normal(size=300)
    data = {"sales": sales, "price": price, "region": np.where(is_west, "west", "east")}
    report = Contents(data, formula="sales ~ price * region")
    pattern = "When region is west, against the baseline east, the mean of sales rises by #"
    assert report.number("effects", pattern) == pytest.approx(60 - 5 * price.mean(), abs=0.5)
    assert report.number("effects", "unit of price, .* falls by #") == pytest.approx(3.5, abs=0.1)
    [panel] = report.picture("curves").chart.panels
    for level, slope in (("east", -1), ("west", -6)):
        [line] = marks(panel, Line, f"region: {level}")
        assert np.polyfit(line.x, line.y, 1)[0] == pytest.approx(slope, abs=0.1)
    assert "vary with region" in report.said["effects"]
    assert "region[T.west]" not in report.said["findings"]
    assert "read the effects instead" in report.picture("coefficients").caption


def test_a_chance_changes_by_a_step_that_the_data_spans(rng):
    income = rng.normal(50_000, 20_000, 2000)
    data = {"buy": picks(rng, (income - 50_000) / 40_000), "income": income}
    report = Contents(data, covariates="income")
    pattern = "each 10,000 units of income, the chance of buy rises by # percentage points"
    assert report.number("effects", pattern) == pytest.approx(8.9, abs=1.8)


def test_independent_items_have_no_pairs_and_no_clusters(rng):
    report = Contents({f"item {n}": picks(rng, np.zeros(300)) for n in range(16)})
    said = report.said["findings"]
    assert report.number("findings", "above 0 for # ") > 0
    assert "no two items to be clearly related" in said
    assert not re.search("luster|component|go together|picked apart", said)
    assert not report.picture("heatmap").chart.clusters.any()
    assert not report.picture("map").chart.colours.any()
    assert "clusters" not in report.tables


def test_each_real_cluster_is_named_without_its_bystanders(rng):
    factors = dict(zip("ab", 1.5 * rng.normal(size=(2, 600)), strict=True), z=np.zeros(600))
    report = Contents({f"{f}{n}": picks(rng, factors[f]) for f in factors for n in range(3)})
    found = re.findall(r"Cluster \d holds (.*?)\.", report.said["findings"])
    members = sorted(sorted(re.findall(r"\w\d", each)) for each in found)
    assert members == [["a0", "a1", "a2"], ["b0", "b1", "b2"]]
    assert "clusters" in report.tables


def test_a_covariate_keeps_its_place_beside_a_category_of_many_levels(rng):
    code, age = np.arange(1600) % 8, rng.normal(40, 10, 1600)
    items = {name: picks(rng, (code > 0) - 0.7 + (age - 40) / 50) for name in "abcd"}
    data = items | {"region": [f"r{each}" for each in code], "age": age}
    report = Contents(data, covariates="region + age")
    assert "When region is" in report.said["effects"]
    assert "For each unit of age" in report.said["effects"]
    titles = [group.title for group in report.picture("effects").chart.groups]
    assert titles == ["region, against r0", "age, per unit"]


def test_items_that_tie_for_the_most_picked_are_both_named():
    data = {"a": [1, 1, 0, 0] * 9, "b": [1, 0, 1, 0] * 9, "c": [0, 0, 0, 1] * 9}
    assert "most picked are a and b (each 50.0%)" in Contents(data).said["findings"]


def test_a_search_that_group_terms_rule_out_is_not_reported_as_clear(rng):
    x, group = rng.normal(size=120), np.arange(120) % 12
    data = {"x": x, "g": group, "y": x + rng.normal(size=12)[group] + rng.normal(size=120)}
    assert "pull a coefficient" in Contents(data, formula="y ~ x + C(g)").said["checked"]
    grouped = Contents(data, formula="y ~ x + (1 | g)").said
    assert "pull a coefficient" not in grouped["checked"]
    assert "The intervals are for the groups in this data" in grouped["effects"]


def test_repeated_ids_and_a_two_valued_response_head_the_findings(rng):
    x, person = rng.normal(size=120), np.arange(120) // 4
    data = {"x": x, "id": person, "y": x + rng.normal(size=30)[person], "yes": picks(rng, x)}
    for formula, fault in (("y ~ x", "may not be independent"), ("yes ~ x", "two values")):
        assert fault in Contents(data, formula=formula).said["findings"].splitlines()[0]


@pytest.mark.parametrize(
    ("family", "levels"), [("bernoulli", ["low", "high"]), ("ordinal", ["low", "mid", "high"])]
)
def test_an_effect_on_a_chance_names_the_answer(rng, family, levels):
    x = rng.normal(size=300)
    codes = np.searchsorted([-0.5, 0.5][: len(levels) - 1], x + rng.normal(size=300))
    data = {"x": x, "y": np.take(levels, codes)}
    said = Contents(data, formula="y ~ x", family=family, levels=levels).said
    assert re.search("the chance that y is (high rises|low falls) by", said["effects"])
    assert "Each coefficient has the default prior" in said["priors"]
