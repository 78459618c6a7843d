"""A generalised linear model with group terms, as arrays, and the order of its draws.

Row i has the linear predictor η = offset + design @ coefficients + Σ group.design · effects, where
each group term adds the effects of the level that the row belongs to.

A draw holds, in this order:

1. the coefficients, in the design's order;
2. the family's parameters: σ (gaussian), σ and ν (student_t), the shape (negative_binomial), or
   the cut-points from low to high (ordinal);
3. for each group term, its sds and then, if it has them, its correlations in the order of
   `np.triu_indices(terms, 1)`;
4. for each group term, its effects as (levels, terms) in C order.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from sampler.protocol import Array
from sampler.regression.prior import Prior


class JointNormal(NamedTuple):
    """The prior under which `root @ values - shift` is standard normal.

    `values` are the coefficients, then any cut-points. `root` may have any number of rows, and a
    column of zeros leaves that value to its own prior.
    """

    root: Array
    shift: Array | float = 0.0


@dataclass(frozen=True)
class GroupTerm:
    """`(terms | factor)`: each level has effects on the terms, drawn from one centred normal."""

    levels: Array  # (rows,): each row's level, from 0
    level_count: int
    design: Array  # (rows, terms), with a column of ones for an intercept
    sd_priors: Sequence[Prior]
    lkj: float | None = None  # the η of the correlations' prior; None if they are fixed at 0

    @property
    def correlation_count(self) -> int:
        terms = len(self.sd_priors)
        return 0 if self.lkj is None else terms * (terms - 1) // 2


@dataclass(frozen=True)
class Model:
    """Valid data, and priors under which the posterior is proper."""

    family: str  # gaussian, student_t, bernoulli, binomial, poisson, negative_binomial, ordinal
    response: Array  # (rows,): successes for a binomial, the category from 0 for an ordinal
    design: Array  # (rows, coefficients). An ordinal has no intercept, and may have no column
    priors: Sequence[Prior]  # of each coefficient, then of each of the family's parameters
    joint_prior: JointNormal | None = None  # multiplies `priors`: make those that it covers flat
    groups: Sequence[GroupTerm] = ()
    link: str = "logit"  # or "probit". Only bernoulli, binomial and ordinal read it
    offset: Array | None = None
    trials: Array | None = None  # of a binomial
    counts: Array | None = None  # how many times each row counts: at least 0, not always whole

    @property
    def parameter_count(self) -> int:
        return len(self.priors) + sum(
            (1 + group.level_count) * len(group.sd_priors) + group.correlation_count
            for group in self.groups
        )
