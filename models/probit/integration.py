"""Sets up the integration behind predictions and `reach`, within the server's limits."""

import numpy as np

from models.probit.estimates import ProbitFit
from models.problem import mean_draw
from sampler.diagnostics.series import evenly_spaced
from sampler.probit.layout import Layout
from sampler.probit.results.effort import Effort, choose_effort, work
from sampler.probit.results.integrator import Integrator
from sampler.protocol import Array

_WORK_PER_CELL = 1000  # about what it takes to send a cell


def affordable_effort(fit: ProbitFit, items: int, known: Array, wanted: Array | int) -> Effort:
    """The effort for integrals with `known` answers each. Refuses too much work."""
    effort = choose_effort(Layout(items, fit.problem.layout.terms), known, wanted)
    fit.limits.check(
        "max_prediction_cells",
        int(work(effort, known, wanted) / _WORK_PER_CELL),
        "Each distinct row counts for more, the more answers it involves. "
        "Send fewer rows at a time, or fewer answers in each.",
    )
    return effort


def integrator_for(fit: ProbitFit, items: Array, effort: Effort) -> Integrator:
    """For the model of these items alone, in ascending order: the others integrate out."""
    layout = fit.problem.layout
    columns = _parameters_of(layout, items)
    chosen = evenly_spaced(np.arange(len(fit.pooled)), effort.draws)
    draws = fit.pooled[np.ix_(chosen, columns)]
    return Integrator(Layout(len(items), layout.terms), draws, mean_draw(fit)[columns], effort)


def _parameters_of(layout: Layout, items: Array) -> Array:
    """The columns of a draw that make up the model of these items alone, which are in order."""
    first, second = layout.pairs
    is_kept = np.isin(np.arange(layout.items), items)
    return np.flatnonzero(np.append(is_kept.repeat(layout.terms), is_kept[first] & is_kept[second]))
