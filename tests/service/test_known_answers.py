"""Published and exact results, through HTTP."""

import re

import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def table(api, scotch):
    return lambda name, **options: pd.DataFrame(api.table(scotch, name, **options))


def test_scotch_means_agree_with_bayesm(scotch, table, reference_data):
    assert scotch["status"] == "succeeded"
    bayesm = pd.read_csv(reference_data / "probit" / "scotch_bayesm.csv")
    # Its intercepts come in the survey's order, under the names that R made of the brands'.
    in_r = bayesm.query("kind == 'coefficient'")["item"]
    bayesm = bayesm.replace(dict(zip(in_r, scotch["model"]["items"], strict=True)))
    both = table("summary").merge(bayesm, on=["kind", "item", "item2"], suffixes=("", "_bayesm"))
    error = np.sqrt(both["mcse"] ** 2 + both["sd_bayesm"] ** 2 / both["ess"])
    z = (both["mean"] - both["mean_bayesm"]) / error
    assert len(z) == 231
    assert z.abs().max() < 4.5
    assert np.sqrt((z**2).mean()) < 1.3


def test_scotch_estimators(table):
    correlations = table("correlations")
    published = {"pearson": (0.102, -0.133, 0.360), "tetrachoric": (0.276, -0.258, 0.772)}
    for column, figures in published.items():
        assert tuple(correlations[column].agg(["mean", "min", "max"]).round(3)) == figures
    assert correlations["mean"].mean() == pytest.approx(0.158, abs=0.005)


def test_scotch_components(table):
    components = table("components")
    assert list(components["eigenvalue"][:5]) == pytest.approx(
        [4.791, 2.925, 1.954, 1.449, 1.151], abs=0.05
    )
    assert components["kaiser"].sum() == 5
    assert components["cumulative_share"][4] == pytest.approx(0.584, abs=0.005)
    attributes = table("attributes").set_index(["attribute", "component"])["correlation"].abs()
    published = {
        ("rate", 1): 0.932,
        ("single_malt", 2): 0.736,
        ("price", 2): 0.593,
        ("price", 3): 0.544,
    }
    assert {key: attributes[key] for key in published} == pytest.approx(published, abs=0.03)


def test_scotch_single_malts_share_a_cluster(table):
    clusters = table("clusters").set_index("item")["cluster"]
    assert clusters[["Glenlivet", "Glenfiddich", "Macallan", "Knockando"]].nunique() == 1
    assert clusters.nunique() > 1


def test_scotch_misfits_are_noted(scotch):
    notes = " ".join(note["message"] for note in scotch["notes"])
    assert round(float(re.search(r"([\d.]+)% of respondents to pick nothing", notes)[1])) == 14
    assert "or more" in notes
    assert "positive definite" in notes


def test_scotch_cross_sell_and_reach(api, scotch, table):
    question = {"all": ["Knockando"], "given": {"Macallan": 1}}
    [answer] = api.predict(scotch, question, "probability")
    assert answer["probability"] == pytest.approx(0.225, abs=0.01)
    best = table("reach", size=3).iloc[0]
    assert best["items"] == "Chivas Regal + Dewar's White Label + Other Brands"
    assert (best["reach"], best["observed"]) == pytest.approx((0.633, 0.633), abs=0.003)


def test_the_line_and_its_predictions_are_exact(api, line):
    summary = pd.DataFrame(api.table(line, "summary"))
    assert np.all(np.abs(summary["mean"] - [46.071, 0.4341, 10.634]) < 4 * summary["mcse"])
    assert list(summary["sd"]) == pytest.approx([2.414, 0.0806, 1.893], rel=0.03)
    predicted = pd.DataFrame(api.predict(line, {"data": {"x": [-20, 119]}}))
    exact = [[18.707, 5.627, 12.179], [79.041, 6.584, 12.649]]
    np.testing.assert_allclose(predicted[["mean", "mean_sd", "sd"]], exact, atol=0.2)
