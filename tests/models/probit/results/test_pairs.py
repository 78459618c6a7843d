import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import ndtri
from scipy.stats import multivariate_normal

from sampler.probit.pairs import PairCounts, count_pairs, pearson, tetrachoric
from sampler.probit.posterior import MISSING


def one_table(*cells):
    return PairCounts(*np.array(cells, float)[:, None])


@pytest.mark.parametrize("name", ["lsat6", "ability"])
def test_tetrachorics_agree_with_psych(reference_data, name):
    known = json.loads((reference_data / f"probit/{name}.json").read_text())["computed_here"]
    frame = pd.read_csv(reference_data / f"probit/{name}.csv")
    expected = np.array(known["tetrachoric"])[np.triu_indices(frame.shape[1], 1)]
    found = tetrachoric(count_pairs(frame.fillna(MISSING).to_numpy(np.int8)))
    # R's optimiser stops at 1.2e-4.
    np.testing.assert_allclose(found, expected, atol=1.2e-4)


@given(st.lists(st.integers(1, 20) | st.integers(1, 10**6), min_size=4, max_size=4))
def test_a_tetrachoric_reproduces_its_table(cells):
    both, first, second, _ = np.array(cells) / sum(cells)
    (correlation,) = tetrachoric(one_table(*cells))
    thresholds = ndtri([both + first, both + second])
    low, high = (
        multivariate_normal.cdf(thresholds, cov=[[1, rho], [rho, 1]], allow_singular=True)
        for rho in np.clip([correlation - 1e-5, correlation + 1e-5], -1, 1)
    )
    assert low - 1e-12 <= both <= high + 1e-12


def test_an_empty_cell_counts_as_half_a_respondent():
    assert tetrachoric(one_table(0, 7, 5, 38)) == pytest.approx(
        tetrachoric(one_table(1, 14, 10, 76))
    )


@pytest.mark.parametrize("cells", [(0, 0, 0, 0), (3, 4, 0, 0), (0, 5, 0, 2)])
def test_a_pair_in_which_an_item_does_not_vary_has_no_correlation(cells):
    assert np.isnan([pearson(one_table(*cells)), tetrachoric(one_table(*cells))]).all()


def test_pearson_uses_the_rows_that_answer_both_items():
    answers = np.random.default_rng(0).integers(-1, 2, (20_000, 4)).astype(np.int8)
    expected = pd.DataFrame(answers).replace(MISSING, np.nan).corr().to_numpy()
    np.testing.assert_allclose(pearson(count_pairs(answers)), expected[np.triu_indices(4, 1)])
