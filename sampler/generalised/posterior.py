"""A model laid out for the kernels.

The chains move a *position*: the coefficients, then the logarithms of the family's parameters.
An ordinal model gains an intercept, which carries the cut-points' location, and its parameters
are the gaps between them. The design is kept whitened, in float32. The kernels use it only for
changes in the linear predictor, which is itself kept in float64.
"""

from collections.abc import Iterator
from itertools import permutations
from typing import NamedTuple

import numpy as np
from scipy import linalg, special

from sampler.compiled.lanes import WIDTH, aligned
from sampler.generalised import families
from sampler.generalised.families import Outcome
from sampler.generalised.model import GroupTerm, Model
from sampler.protocol import Array
from sampler.regression.histogram import Histograms, log_heights, pack
from sampler.regression.prior import Prior
from sampler.regression.program import link

BLOCK = 8 * WIDTH  # rows that pass through the cache together

_FAMILIES = {
    "gaussian": families.GAUSSIAN,
    "student_t": families.STUDENT_T,
    "bernoulli": families.BINOMIAL,
    "binomial": families.BINOMIAL,
    "poisson": families.POISSON,
    "negative_binomial": families.NEGATIVE_BINOMIAL,
    "ordinal": families.ORDINAL,
}
_ROWS_AT_ONCE = 16 * BLOCK
_RIDGE = 1e-5  # of a column's length: tells collinear columns apart where only a prior does
_LOG_RANGE = 100.0  # of a family's parameter
_LOGISTIC_SD = 1.7


class Design(NamedTuple):
    blocks: Array  # (blocks, coefficients, BLOCK): the design times `unwhiten`
    whiten: Array  # an upper triangle over the position: the identity for the family's parameters
    unwhiten: Array  # its inverse
    cut_offsets: Array  # (cut-points, gaps): from the gaps to the cut-points about their location


class Priors(NamedTuple):
    """Normal priors are the rows of one sparse root, and all others are programs."""

    code: Array  # the linked programs of `Model.priors`, then of each term's sds
    spans: Array
    bounds: Array
    programmed: Array  # which of `Model.priors` are neither flat nor normal
    starts: Array  # the root in compressed sparse rows, with `columns` and `entries`
    columns: Array
    entries: Array
    shift: Array
    precision: Array  # that which the root gives the whitened coefficients
    walls: Array  # (position, 2): the bounds of the position
    histograms: Histograms  # of the coefficients' programs, from which jumps are proposed
    histogram_rows: Array  # (position + 1,): each coordinate's, or −1


class Terms(NamedTuple):
    """The group terms. All their levels share one axis, on which each term has whole lanes."""

    levels: Array  # (terms, rows): each row's place on that axis, padded
    order: Array  # (terms, rows): the rows, sorted by level
    ends: Array  # (levels,): where each level's rows end in that order
    columns: Array  # each term's design, transposed and padded
    is_intercept: Array  # for each of those: whether it is all ones
    first_column: Array  # (terms,), as are the next six
    size: Array  # the effects that a level has
    first: Array
    stop: Array  # past the last real level
    first_prior: Array
    correlations: Array
    lkj: Array
    nests: Array  # (nests, 4): an outer term and its effect, an inner term and the same effect
    parents: Array  # (nests, levels): the outer level in which an inner level lies


class Posterior(NamedTuple):
    outcome: Outcome
    design: Design
    priors: Priors
    terms: Terms


class Guess(NamedTuple):
    """A least-squares fit on the scale of the link, around which the chains start."""

    position: Array
    unit: float  # the residual sd of a continuous response, and otherwise 1
    root: Array  # of the position's covariance


def padded(count: int) -> int:
    return -(-count // WIDTH) * WIDTH


def pad(values: Array) -> Array:
    """A float64 copy, with zeros up to whole lanes along the last axis."""
    result = aligned(np.zeros((*values.shape[:-1], padded(values.shape[-1]))))
    result[..., : values.shape[-1]] = values
    return result


def lay_out(model: Model) -> tuple[Posterior, Guess, Array]:
    """The posterior, a guess at its centre, and the registers of its priors' programs."""
    outcome = _outcome(model)
    size, given = len(model.priors), model.design.shape[1]
    cuts, shares = _marginal_cuts(outcome, size - given)
    width = given + bool(len(cuts))
    root, shift = _normal_priors(model)
    on_coefficients = root[:, :width].copy()
    if len(cuts):
        on_coefficients[:, given] = -root[:, given:].sum(axis=1)

    working = _working_response(outcome, float(-shares @ cuts))[: len(model.design)]
    if model.offset is not None:
        working = working - model.offset
    is_continuous = outcome.family in (families.GAUSSIAN, families.STUDENT_T)
    triangle, residual_sd = _data_triangle(model, outcome, width, working)
    unit = residual_sd if is_continuous else 1.0
    triangle = _with_priors(model, triangle / unit, np.column_stack([on_coefficients, shift]))
    whiten = np.eye(size)
    whiten[:width, :width] = triangle[:width, :width]
    unwhiten = np.ascontiguousarray(linalg.solve_triangular(whiten, np.eye(size)))
    inverse = unwhiten[:width, :width]

    # From a larger σ, a chain may settle where σ stands in for the differences between levels.
    sigma = unit / 10 if model.groups else unit
    parameters = {
        families.GAUSSIAN: [sigma],
        families.STUDENT_T: [sigma, 10.0],
        families.NEGATIVE_BINOMIAL: [1.0],
    }.get(outcome.family, np.diff(cuts))
    centre = np.append(inverse @ triangle[:width, width], np.log(parameters))
    guess = Guess(centre, unit, unwhiten * np.where(np.arange(size) < width, 1, 0.1))
    steps = np.tri(len(cuts), max(len(cuts) - 1, 0), -1)
    design = Design(_blocks(model, inverse), whiten, unwhiten, steps - shares @ steps)
    priors, registers = _priors(model, root, shift, on_coefficients @ inverse)
    return Posterior(outcome, design, priors, _terms(model)), guess, registers


def _outcome(model: Model) -> Outcome:
    family, response = _FAMILIES[model.family], pad(model.response)
    counts = pad(np.ones(len(model.response)) if model.counts is None else model.counts)
    companion, distinct = np.zeros(0), np.zeros((2, 0))
    if family == families.BINOMIAL:
        companion = (1.0 if model.trials is None else model.trials) - model.response
    elif family == families.POISSON:
        companion = np.log(np.maximum(model.response, 1.0))
    elif family == families.NEGATIVE_BINOMIAL:
        values, which = np.unique(response, return_inverse=True)
        distinct = np.array([values, np.bincount(which, counts)])
    is_probit, total = model.link == "probit", float(counts.sum())
    return Outcome(family, is_probit, response, pad(companion), counts, pad(distinct), total)


def _marginal_cuts(outcome: Outcome, count: int) -> tuple[Array, Array]:
    """The cut-points without predictors, and the weights of their best-determined mean."""
    if outcome.family != families.ORDINAL:
        return np.zeros(0), np.zeros(0)
    masses = np.bincount(outcome.response.astype(np.intp), outcome.counts, count + 1) + 0.5
    below = np.cumsum(masses)[:-1] / masses.sum()
    weights = below * (1 - below) * (masses[:-1] + masses[1:])
    cuts = special.logit(below) / (_LOGISTIC_SD if outcome.is_probit else 1)
    return cuts, weights / weights.sum()


def _working_response(outcome: Outcome, ordinal_intercept: float) -> Array:
    """Roughly the linear predictor that would fit each row."""
    response = outcome.response
    if outcome.family == families.ORDINAL:
        return np.full(len(response), ordinal_intercept)
    if outcome.family == families.BINOMIAL:
        log_odds: Array = np.log((response + 0.5) / (outcome.companion + 0.5))
        return log_odds / (_LOGISTIC_SD if outcome.is_probit else 1)
    if outcome.family in (families.POISSON, families.NEGATIVE_BINOMIAL):
        return np.asarray(np.log(response + 0.5))
    return response


def _design_in_parts(model: Model, width: int) -> Iterator[tuple[slice, Array]]:
    """A few rows at a time, with an ordinal model's intercept."""
    for first in range(0, len(model.design), _ROWS_AT_ONCE):
        part = model.design[first : first + _ROWS_AT_ONCE]
        ones = np.ones((len(part), width - part.shape[1]))
        yield slice(first, first + len(part)), np.hstack([part, ones])


def _data_triangle(
    model: Model, outcome: Outcome, width: int, working: Array
) -> tuple[Array, float]:
    """The R of [design, working response], and the residuals' sd, which is never 0."""
    triangle = np.zeros((width + 1, width + 1))
    for rows, part in _design_in_parts(model, width):
        weighted = np.column_stack([part, working[rows]]) * np.sqrt(outcome.counts[rows, None])
        triangle = np.asarray(np.linalg.qr(np.vstack([triangle, weighted]), mode="r"))
    residual, whole = abs(triangle[-1, -1]), np.linalg.norm(triangle[:, -1])
    length = residual if residual > 1e-14 * whole else whole
    return triangle, float(length / np.sqrt(outcome.total_count)) or 1.0


def _with_priors(model: Model, triangle: Array, normal_rows: Array) -> Array:
    lengths = np.linalg.norm(triangle, axis=0)[:-1]
    is_programmed = [_is_programmed(prior) for prior in model.priors[: len(lengths)]]
    ridge = np.where(lengths > 0, _RIDGE * lengths, 1) * np.array(is_programmed, dtype=float)
    stacked = np.vstack([triangle, normal_rows, np.diag(np.append(ridge, 0))])
    return np.asarray(np.linalg.qr(stacked, mode="r"))


def _blocks(model: Model, unwhiten: Array) -> Array:
    count, width = -(-len(model.design) // BLOCK), len(unwhiten)
    blocks = aligned(np.empty((count, width, BLOCK), np.float32))
    for rows, part in _design_in_parts(model, width):
        some = blocks[rows.start // BLOCK : -(-rows.stop // BLOCK)]
        whitened = np.zeros((len(some) * BLOCK, width))
        whitened[: len(part)] = part @ unwhiten
        some[...] = whitened.reshape(len(some), BLOCK, width).transpose(0, 2, 1)
    return blocks


def _is_programmed(prior: Prior) -> bool:
    return not (prior.is_flat or prior.normal)


def _normal_priors(model: Model) -> tuple[Array, Array]:
    """The root and shift of the joint prior, with a row for each scalar normal prior."""
    size = len(model.priors)
    normal = {at: prior.normal for at, prior in enumerate(model.priors) if prior.normal}
    means, sds = np.reshape(list(normal.values()), (-1, 2)).T
    root, shift = np.eye(size)[list(normal)] / sds[:, None], means / sds
    if model.joint_prior is None:
        return root, shift
    joint = np.zeros((len(model.joint_prior.root), size))
    joint[:, : model.joint_prior.root.shape[1]] = model.joint_prior.root
    joint_shift = np.broadcast_to(model.joint_prior.shift, len(joint))
    return np.vstack([root, joint]), np.append(shift, joint_shift)


def _priors(model: Model, root: Array, shift: Array, whitened: Array) -> tuple[Priors, Array]:
    every = [*model.priors, *(prior for group in model.groups for prior in group.sd_priors)]
    code, spans, registers = link([prior.program for prior in every])
    bounds = np.array([(prior.lower, prior.upper) for prior in every], dtype=np.float64)
    walls, given = bounds[: len(model.priors)].copy(), model.design.shape[1]
    if model.family == "ordinal":
        walls[given:] = -np.inf, np.inf
    else:
        walls[given:] = np.log(np.clip(walls[given:], np.exp(-_LOG_RANGE), np.exp(_LOG_RANGE)))
    programmed = np.flatnonzero([_is_programmed(prior) for prior in model.priors])
    rows, columns = np.nonzero(root)
    sparse = np.searchsorted(rows, np.arange(len(root) + 1)), columns.astype(np.uint32)
    normal = *sparse, root[rows, columns], shift, whitened.T @ whitened
    return Priors(code, spans, bounds, programmed, *normal, walls, *_histograms(model)), registers


def _histograms(model: Model) -> tuple[Histograms, Array]:
    rows: dict[Prior, int] = {}
    chosen = np.full(len(model.priors) + 1, -1)
    for index, prior in enumerate(model.priors[: model.design.shape[1]]):
        if _is_programmed(prior):
            chosen[index] = rows.setdefault(prior, len(rows))
    if not rows:
        return Histograms(*np.zeros((3, 0, 0))), chosen
    grids = [prior.grid for prior in rows]
    return pack([points for points, _ in grids], [log_heights(*grid) for grid in grids]), chosen


def _terms(model: Model) -> Terms:
    groups, rows = model.groups, len(model.response)
    sizes = np.array([len(group.sd_priors) for group in groups], dtype=np.intp)
    counts = np.array([group.level_count for group in groups], dtype=np.intp)
    edges = np.cumsum([0, *map(padded, counts)])
    levels = np.array(
        [group.levels + first for group, first in zip(groups, edges, strict=False)], np.uint32
    ).reshape(len(groups), rows)
    columns = np.vstack([np.zeros((0, rows)), *(group.design.T for group in groups)])
    ends = np.cumsum(np.bincount(levels.ravel(), minlength=edges[-1]))
    nests, parents = [], []
    for outer, inner in permutations(range(len(groups)), 2):
        parent = np.zeros(edges[-1], np.uint32)
        parent[levels[inner]] = levels[outer]
        if (parent[levels[inner]] == levels[outer]).all():
            shared = _shared_columns(groups[outer], groups[inner])
            nests += [(outer, outer_at, inner, inner_at) for outer_at, inner_at in shared]
            parents += [parent] * len(shared)
    before = np.cumsum(sizes) - sizes
    return Terms(
        levels=np.hstack([levels, np.repeat(levels[:, -1:], padded(rows) - rows, axis=1)]),
        order=np.argsort(levels, kind="stable").astype(np.uint32),
        ends=(ends - rows * np.repeat(np.arange(len(groups)), np.diff(edges))).astype(np.uint32),
        columns=pad(columns),
        is_intercept=(columns == 1).all(axis=1),
        first_column=before,
        size=sizes,
        first=edges[:-1],
        stop=edges[:-1] + counts,
        first_prior=len(model.priors) + before,
        correlations=np.array([group.correlation_count for group in groups], dtype=np.intp),
        lkj=np.array([group.lkj or 1.0 for group in groups], dtype=np.float64),
        nests=np.array(nests, dtype=np.intp).reshape(-1, 4),
        parents=np.array(parents, dtype=np.uint32).reshape(len(nests), edges[-1]),
    )


def _shared_columns(first: GroupTerm, second: GroupTerm) -> list[tuple[int, int]]:
    return [
        (first_at, second_at)
        for first_at, column in enumerate(first.design.T)
        for second_at, other in enumerate(second.design.T)
        if np.array_equal(column, other)
    ]
