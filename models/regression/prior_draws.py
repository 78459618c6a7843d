"""Draws from a regression's priors alone."""

import numpy as np

from models.regression.problem import RegressionProblem
from sampler.independent import Draw, correlations_of, wishart_roots
from sampler.protocol import Array
from sampler.regression.prior import Prior
from tabular.messages import InputError, listed

_PARTS = 16  # of each cell in a prior's grid


def prior_draws(problem: RegressionProblem) -> Draw:
    priors, parameters = problem.priors, problem.parameters
    separate = {at: prior for at, prior in priors.separate.items() if at not in priors.in_joint}
    if improper := [
        parameters.labels[at] for at, prior in separate.items() if not _has_mass(prior)
    ]:
        raise InputError(
            f"`sampling.prior_only` needs proper priors, and {listed(improper)} have flat or "
            "improper ones. Give each a prior such as normal(0, 10), or half_normal(10) for sigma."
        )
    has_cutpoints = "cutpoint" in parameters.kinds
    own = range(parameters.own.start, parameters.own.stop)
    if has_cutpoints and len({id(separate.get(at)) for at in own}) > 1:
        raise InputError("`sampling.prior_only` needs one prior for all the cut-points.")
    tables = {id(prior): _quantile_table(prior) for prior in separate.values()}

    def draw(generator: np.random.Generator, count: int) -> Array:
        draws = np.zeros((count, problem.sampler.parameter_count))
        for at, prior in separate.items():
            draws[:, at] = np.interp(generator.random(count), *tables[id(prior)])
        if joint := priors.joint:
            scores = generator.standard_normal((count, len(joint.root))) + joint.shift
            scores -= draws[:, : joint.root.shape[1]] @ joint.root.T
            draws[:, priors.in_joint] = np.linalg.solve(joint.root[:, priors.in_joint], scores.T).T
        if has_cutpoints:  # they are alike, so sorting them conditions on their order
            draws[:, parameters.own].sort(axis=1)
        for eta, columns in zip(priors.lkj, parameters.groups, strict=True):
            sds = draws[:, columns.sds, None]
            size = sds.shape[1]
            roots = np.eye(size)[None]
            if eta is not None:  # a Wishart's correlations are LKJ
                roots = wishart_roots(generator, count, size, 2 * eta + size - 1)
                draws[:, columns.correlations] = correlations_of(roots)
            roots = roots * sds / np.linalg.norm(roots, axis=-1, keepdims=True)
            scores = generator.standard_normal(draws[:, columns.effects].shape)
            effects = scores.reshape(count, -1, size) @ roots.mT
            draws[:, columns.effects] = effects.reshape(count, -1)
        return draws

    return draw


def _has_mass(prior: Prior) -> bool:
    return prior.is_proper and not prior.poles()


def _quantile_table(prior: Prior) -> tuple[Array, Array]:
    """Cumulative probabilities, and the values that they belong to."""
    grid = prior.grid[0]
    edges = np.interp(np.arange(_PARTS * (len(grid) - 1) + 1) / _PARTS, np.arange(len(grid)), grid)
    with np.errstate(divide="ignore"):
        log_masses = prior.log_density((edges[:-1] + edges[1:]) / 2) + np.log(np.diff(edges))
    totals = np.append(0, np.exp(log_masses - log_masses.max()).cumsum())
    return totals / totals[-1], edges
