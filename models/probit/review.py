"""Notes on what only a finished fit can show."""

import numpy as np

from models.probit.estimates import ProbitFit, pairwise
from models.probit.tables.checks import Check, pair_checks, pick_checks
from sampler.diagnostics.series import at_most
from tabular.messages import Note

_ROUNDING = 1e-8
_LITTLE_VARIANCE = 0.03  # of a latent, left once the others are known
_SEE = "See the table `checks`."


def review(fit: ProbitFit) -> list[Note]:
    checks = _pick_misfits, _pair_misfits, _indefinite_tetrachorics, _near_singularity
    return [note for check in checks for note in check(fit)]


def _pick_misfits(fit: ProbitFit) -> list[Note]:
    nothing, *others = pick_checks(fit)
    respondents = len(fit.problem.answers)
    notes = []
    if nothing.is_misfit:
        message = (
            f"The model expects {nothing.expected / respondents:.1%} of respondents to pick "
            f"nothing, but {nothing.observed / respondents:.1%} did."
        )
        if nothing.observed == 0:
            message += (
                " If the data holds only people who picked something, the correlations are "
                "probably lower here than among people at large."
            )
        notes.append(Note(code="misfit_no_picks", message=f"{message} {_SEE}"))
    if misfits := [check for check in others if check.is_misfit]:
        # Too few at 0 picks must show as too many just above, so a misfit tail is the real news.
        tails = [check for check in misfits if check.is_tail]
        worst = max(tails or misfits, key=lambda check: abs(check.surprise))
        message = f"The number of picks per respondent does not fit: {_contrast(worst)}. {_SEE}"
        notes.append(Note(code="misfit_picks", message=message))
    return notes


def _pair_misfits(fit: ProbitFit) -> list[Note]:
    if not (misfits := [check for check in pair_checks(fit) if check.is_misfit]):
        return []
    message = f"Not every pair of items fits. At worst, {_contrast(misfits[0])}. {_SEE}"
    return [Note(code="misfit_pairs", message=message)]


def _contrast(check: Check) -> str:
    expected = f"{check.expected:,.0f}" if check.expected >= 10 else f"{check.expected:.2f}"
    return (
        f"the model expects {expected} respondents with {check.statistic}, "
        f"and the data has {check.observed:,}"
    )


def _indefinite_tetrachorics(fit: ProbitFit) -> list[Note]:
    layout, correlations = fit.problem.layout, pairwise(fit).tetrachoric
    if np.isnan(correlations).any():
        return []
    matrix = layout.matrices(np.append(np.zeros(layout.coefficient_count), correlations))
    if (smallest := np.linalg.eigvalsh(matrix)[0]) > _ROUNDING:
        return []
    message = (
        f"The pairwise tetrachoric matrix is not positive definite (smallest eigenvalue "
        f"{smallest:.2g}), so no population has all of those correlations at once. "
        "Use the posterior `mean`, which is always a valid correlation matrix."
    )
    return [Note(code="tetrachoric_not_positive_definite", message=message)]


def _near_singularity(fit: ProbitFit) -> list[Note]:
    if fit.problem.layout.terms == 1:
        return []
    values, vectors = np.linalg.eigh(fit.problem.layout.matrices(at_most(fit.pooled, 16)))
    precisions = (vectors**2 / np.maximum(values, _ROUNDING)[:, None]).sum(axis=-1)
    if np.median(1 / precisions) > _LITTLE_VARIANCE:
        return []
    message = (
        "The correlation matrix is nearly singular: most items' latents follow from the others'. "
        "With several covariates and few respondents the default prior does this by itself, which "
        "exaggerates the correlations and makes the chains very slow. Unless the items really are "
        'near copies, refit with `"prior": {"scale": 100}`, which matches the coefficients\' prior.'
    )
    return [Note(code="near_singular", message=message)]
