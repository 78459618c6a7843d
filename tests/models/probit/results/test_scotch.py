"""The published analysis of the Scotch survey."""

import numpy as np
import pytest
from scipy.stats import pearsonr

from models.probit.kind import PROBIT
from tests.support.fits import fit_model, predict, table


def test_the_three_estimators(scotch):
    pairs = table(PROBIT, scotch, "correlations")
    spans = pairs[["pearson", "tetrachoric"]].agg(["mean", "min", "max"]).round(3)
    assert spans.pearson.tolist() == [0.102, -0.133, 0.360]
    assert spans.tetrachoric.tolist() == [0.276, -0.258, 0.772]
    assert pairs["mean"].mean() == pytest.approx(0.158, abs=0.003)


def test_pairs_come_strongest_first_and_top_keeps_the_first_rows(scotch, scotch_frame):
    pairs = table(PROBIT, scotch, "correlations")
    assert len(pairs) == 210
    assert pairs["mean"].abs().is_monotonic_decreasing
    assert table(PROBIT, scotch, "correlations", top=7).equals(pairs[:7])
    assert pairs.n_both[0] == (scotch_frame[pairs.item[0]] & scotch_frame[pairs.item2[0]]).sum()


def test_each_pair_agrees_with_its_row_of_the_summary(scotch):
    summary = table(PROBIT, scotch, "summary", level=0.8)
    both = table(PROBIT, scotch, "correlations", level=0.8).merge(summary, on=["item", "item2"])
    for column in "mean", "sd", "lower", "upper":
        np.testing.assert_allclose(both[f"{column}_x"], both[f"{column}_y"], atol=1e-6)


def test_the_matrix_of_counts_has_each_items_picks_on_its_diagonal(scotch, scotch_frame):
    matrix = table(PROBIT, scotch, "correlation-matrix", value="n_both").set_index("name")
    np.testing.assert_array_equal(matrix.to_numpy(int), scotch_frame.T @ scotch_frame)


def test_five_components_pass_kaisers_rule(scotch):
    components = table(PROBIT, scotch, "components")
    kept = components[components.kaiser]
    assert kept.eigenvalue.tolist() == pytest.approx([4.791, 2.925, 1.954, 1.449, 1.151], abs=0.05)
    assert kept.cumulative_share.iloc[-1] == pytest.approx(0.584, abs=0.005)
    assert components.eigenvalue.between(components.lower, components.upper).all()


@pytest.mark.parametrize(
    ("attribute", "component", "expected"),
    [("rate", 1, 0.932), ("single_malt", 2, 0.736), ("price", 2, 0.593), ("price", 3, 0.544)],
)
def test_attributes_explain_the_components(scotch, attribute, component, expected):
    rows = table(PROBIT, scotch, "attributes").set_index(["attribute", "component"])
    assert abs(rows.correlation[attribute, component]) == pytest.approx(expected, abs=0.03)


def test_attribute_p_values_are_pearsons(scotch):
    prices = scotch.problem.spec.item_attributes["price"]
    loadings = table(PROBIT, scotch, "loadings").query("component == 2").set_index("item").loading
    expected = pearsonr(list(prices.values()), loadings[list(prices)])
    row = table(PROBIT, scotch, "attributes").query("attribute == 'price' and component == 2")
    assert row[["correlation", "p_value", "n"]].iloc[0].tolist() == pytest.approx([*expected, 20])


def test_loadings_are_unit_vectors_inside_their_intervals(scotch):
    loadings = table(PROBIT, scotch, "loadings", components=3)
    for _, component in loadings.groupby("component"):
        assert np.linalg.norm(component.loading) == pytest.approx(1)
        assert component.loading.max() == component.loading.abs().max()
    assert loadings.loading.between(loadings.lower, loadings.upper).all()
    # A draw with the wrong sign would stretch a large loading's interval across zero.
    # A draw's eigenvector with the wrong sign or rank would drag these ends far down.
    large = loadings.query("loading > 0.3 and component < 3")
    assert (large.lower > large.loading / 2).all()
    assert (large.query("loading > 0.32").lower > 0.25).all()


def test_the_maps_axes_do_not_flip_with_the_seed(scotch, scotch_frame):
    other = fit_model(
        PROBIT, {"prior": {"form": "edwards_allenby"}}, scotch_frame, seed=2, chains=2, draws=500
    )
    first, second = (table(PROBIT, fit, "loadings", components=5) for fit in (scotch, other))
    assert ((first.loading * second.loading).groupby(first.component).sum() > 0.95).all()


def test_the_single_malts_share_a_stable_cluster(scotch):
    clusters = table(PROBIT, scotch, "clusters").set_index("item")
    malts = clusters.loc[["Glenlivet", "Glenfiddich", "Macallan", "Knockando"]]
    assert malts.cluster.nunique() == 1
    assert clusters.cluster["Chivas Regal"] not in set(malts.cluster)
    assert (malts.stability > clusters.stability.median()).all()
    assert clusters.cluster.is_monotonic_increasing
    assert table(PROBIT, scotch, "clusters", clusters=8).cluster.max() == 8


def test_both_misfits_show_in_the_checks(scotch):
    checks = table(PROBIT, scotch, "checks").set_index("statistic")
    nothing, heavy = checks.loc["0 picks"], checks.loc["16 or more picks"]
    assert (nothing.observed, round(nothing.expected / 2218, 2), nothing.p_value) == (0, 0.14, 1)
    assert (heavy.observed, heavy.p_value) == (9, 0)
    assert heavy.expected == pytest.approx(0.04, abs=4 * np.sqrt(0.04 / 200))


def test_the_review_tells_of_both_misfits_and_of_the_tetrachoric_matrix(scotch):
    notes = {note.code: note.message for note in PROBIT.review(scotch)}
    assert list(notes) == ["misfit_no_picks", "misfit_picks", "tetrachoric_not_positive_definite"]
    assert "or more picks" in notes["misfit_picks"]
    assert "-0.0025" in notes["tetrachoric_not_positive_definite"]


def test_knockando_given_macallan(scotch):
    question = {"all": ["Knockando"], "given": {"Macallan": 1}}
    asked = predict(PROBIT, scotch, "probability", None, question).iloc[0]
    scored = predict(PROBIT, scotch, "predict", [{"Macallan": 1}]).set_index("item")
    assert asked.probability == pytest.approx(0.225, abs=0.005)
    columns = ["probability", "lower", "upper"]
    assert scored.loc["Knockando", columns].tolist() == pytest.approx(asked[columns].tolist(), 0.01)
    assert "Macallan" not in scored.index


def test_the_best_three_brands(scotch):
    reach = table(PROBIT, scotch, "reach")
    best = reach.iloc[0]
    assert best["items"] == "Chivas Regal + Dewar's White Label + Other Brands"
    assert (best.reach, best.observed) == (
        pytest.approx(0.633, abs=5e-4),
        pytest.approx(0.633, abs=5e-4),
    )
    assert best.exhaustive
    assert 0.9 < best.prob_best < reach.prob_best.sum() <= 1 + 1e-9
    assert reach.reach.is_monotonic_decreasing


def test_the_best_six_brands_reach_as_many_as_picked_one_of_them(scotch):
    best = table(PROBIT, scotch, "reach", size=6).iloc[0]
    assert best.observed >= 0.841
    assert best.reach == pytest.approx(best.observed, abs=5e-4)
    assert best.lower < best.observed < best.upper


def test_a_row_scores_alike_alone_and_in_a_large_batch(scotch, scotch_frame):
    rows = scotch_frame[:300].mask(np.random.default_rng(0).random((300, 21)) < 0.5)
    batch = predict(PROBIT, scotch, "predict", rows)
    for row in range(0, 300, 30):
        alone, among = (
            predict(PROBIT, scotch, "predict", rows[row : row + 1]),
            batch[batch.row == row],
        )
        gap = np.abs(alone.probability.to_numpy() - among.probability.to_numpy())
        assert (gap < (alone.upper - alone.lower) / 10).all()
    assert batch.equals(predict(PROBIT, scotch, "predict", rows))
