import itertools

import numpy as np
import pytest

from sampler.probit.results import reach
from sampler.probit.results.reach import observed_reach, shortlist_sets

NONE = np.array([], int)


@pytest.fixture
def picked():
    generator = np.random.default_rng(0)
    tastes = generator.normal(size=(12, 3)) @ generator.normal(size=(3, 6400))
    return tastes + generator.normal(size=tastes.shape) > 2


def covered(picked, items):
    return picked[list(items)].any(axis=0).sum()


def test_the_exhaustive_search_ranks_sets_as_brute_force_does(picked):
    sets, is_exhaustive = shortlist_sets(picked, np.array([5]), np.arange(5), 2, count=4)
    everything = [covered(picked, [5, *pair]) for pair in itertools.combinations(range(5), 2)]
    assert is_exhaustive
    assert [covered(picked, each) for each in sets] == sorted(everything, reverse=True)[:4]


def test_swaps_mend_a_greedy_first_choice(monkeypatch):
    monkeypatch.setattr(reach, "_MOST_EXHAUSTIVE_ENTRIES", 0)
    monkeypatch.setattr(reach, "_BEAM_WIDTH", 1)
    people = np.arange(64)
    halves_and_middle = np.array([people < 32, people >= 32, (people >= 12) & (people < 52)])
    sets, is_exhaustive = shortlist_sets(halves_and_middle, NONE, np.arange(3), 2, count=3)
    assert not is_exhaustive
    assert sets[0].tolist() == [0, 1]


def test_observed_reach_counts_those_who_answered_the_whole_set():
    answers = np.array([[1, 0, -1], [0, 0, -1], [0, 1, -1], [1, -1, 0]], np.int8)
    found = observed_reach(answers, np.array([[0, 1], [0, 2], [1, 2]]))
    np.testing.assert_allclose(found, [2 / 3, 1, np.nan])
