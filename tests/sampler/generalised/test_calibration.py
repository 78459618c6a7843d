"""Simulation-based calibration (Talts and others, 2018) of the whole sampler, warm-up included.

Parameters drawn from the prior are a draw from the posterior of the data that they generate, so
their ranks among a correct sampler's draws are uniform.
"""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from sampler.generalised.model import GroupTerm, JointNormal, Model
from tests.support.generalised import (
    FAMILIES,
    family_fields,
    intercepts,
    priors,
    sample,
    simulate,
    with_ones,
)

ROWS, KEPT, THIN = 24, 19, 8
REPLICATES = [150, pytest.param(600, marks=pytest.mark.slow)]
X, Z = np.random.default_rng(0).normal(0.5, 1, size=(2, ROWS))
OFFSET = np.linspace(-0.5, 0.5, ROWS)
COVARIANCE = np.array([[0.8, -0.4], [-0.4, 0.5]])
INNER = np.repeat(np.arange(7), [1, 1, 2, 3, 4, 5, 8])
OUTER, CROSSED = INNER // 3, np.arange(ROWS) % 4
SD = "half_normal(1)"
GROUPS = {
    "none": [],
    "intercepts": [intercepts(INNER, SD)],
    "nested and crossed": [intercepts(levels, SD) for levels in (OUTER, INNER, CROSSED)],
    "correlated": [GroupTerm(INNER, 7, with_ones(X, Z), priors(SD) * 3, lkj=2)],
    "uncorrelated": [GroupTerm(INNER, 7, with_ones(X), priors(SD) * 2)],
    "nested slopes": [
        GroupTerm(OUTER, 3, with_ones(X), priors(SD) * 2, lkj=1),
        GroupTerm(INNER, 7, with_ones(Z), priors(SD) * 2, lkj=1),
    ],
}


def draw_family(name, generator):
    count = len(FAMILIES[name])
    if name.startswith("ordinal"):
        return np.sort(generator.normal(0, 1.5, count)), priors("normal(0, 1.5)") * count
    shapes = [4, 10][:count]
    return generator.gamma(shapes, 1 / 3), priors(*(f"gamma({shape}, 3)" for shape in shapes))


def draw_group(group, generator):
    """Its sds and correlations, and its effects. Wishart correlations have an LKJ distribution."""
    size = len(group.sd_priors)
    sds, correlations, pairs = np.abs(generator.normal(size=size)), np.eye(size), []
    if group.lkj:
        vectors = generator.normal(size=(size, 2 * group.lkj + size - 1))
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        correlations = vectors @ vectors.T
        pairs = correlations[np.triu_indices(size, 1)]
    noise = generator.normal(size=(group.level_count, size))
    return np.append(sds, pairs), sds * (noise @ np.linalg.cholesky(correlations).T)


def draw_model(name, groups, generator):
    """Two coefficients have a joint prior, and the third a bound and a kink."""
    joint = generator.multivariate_normal([0.3, 0], COVARIANCE)
    coefficients = np.append(joint, generator.exponential(0.3))
    design = np.column_stack([X**2 / 3 if name.startswith("ordinal") else np.ones(ROWS), X, Z])
    parameters, family_priors = draw_family(name, generator)
    drawn = [draw_group(group, generator) for group in groups]
    predictor = OFFSET + design @ coefficients
    for group, (_, effects) in zip(groups, drawn, strict=True):
        predictor += (group.design * effects[group.levels]).sum(axis=1)
    root = np.linalg.inv(np.linalg.cholesky(COVARIANCE))
    model = Model(
        response=simulate(name, predictor, parameters, generator),
        design=design,
        priors=[*PRIORS, *family_priors],
        joint_prior=JointNormal(np.pad(root, [(0, 0), (0, 1)]), root @ [0.3, 0]),
        groups=groups,
        offset=OFFSET,
        **family_fields(name, ROWS),
    )
    spreads, effects = [each for each, _ in drawn], [each.ravel() for _, each in drawn]
    return model, np.concatenate([coefficients, parameters, *spreads, *effects])


PRIORS = priors("flat", "flat", "exponential(1 / 0.3)")


def least_p_value(name, groups, replicates, spoil=lambda model: model):
    """Of the ranks' mean and spread, over all parameters, with Bonferroni's correction."""
    generator, ranks = np.random.default_rng(0), []
    for seed in range(replicates):
        model, truth = draw_model(name, groups, generator)
        draws = sample(spoil(model), KEPT * THIN, chains=1, seed=seed)[0, ::THIN]
        ranks.append((draws < truth).sum(axis=0))
    p_values = []
    for power in (1, 2):
        uniform = (np.arange(KEPT + 1) - KEPT / 2) ** power
        found = ((np.array(ranks) - KEPT / 2) ** power).mean(axis=0)
        errors = np.abs(found - uniform.mean()) / uniform.std() * np.sqrt(replicates)
        p_values += list(2 * stats.norm.sf(errors))
    return min(p_values) * len(p_values)


@pytest.mark.parametrize("replicates", REPLICATES)
@pytest.mark.parametrize("name", FAMILIES)
def test_each_family_is_calibrated(name, replicates):
    assert least_p_value(name, GROUPS["none"], replicates) > 0.001


@pytest.mark.parametrize("replicates", REPLICATES)
@pytest.mark.parametrize(
    ("name", "groups"),
    [
        ("bernoulli logit", "intercepts"),
        ("ordinal probit", "intercepts"),
        ("poisson", "nested and crossed"),
        ("gaussian", "correlated"),
        ("negative_binomial", "uncorrelated"),
        ("student_t", "nested slopes"),
    ],
)
def test_group_terms_are_calibrated(name, groups, replicates):
    assert least_p_value(name, GROUPS[groups], replicates) > 0.001


def test_calibration_fails_when_each_row_counts_twice():
    def spoil(model):
        return replace(model, counts=np.full(ROWS, 2.0))

    assert least_p_value("poisson", GROUPS["none"], 150, spoil) < 0.001


def test_calibration_fails_under_a_wrong_prior_on_an_sd():
    def spoil(model):
        return replace(model, groups=[intercepts(INNER, "half_normal(2)")])

    assert least_p_value("bernoulli logit", GROUPS["intercepts"], 150, spoil) < 0.001
