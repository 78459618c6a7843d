"""The second guide, which should sit on the heaviest mode that the first one does not."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np

from sampler.protocol import SamplingError
from sampler.regression.gaussian import Gaussian
from sampler.regression.guide import Guide, fit_guide
from sampler.regression.prior import Prior
from sampler.regression.reduction import Likelihood

_MOST_MODES = 8  # each costs a fit
_APART = 4  # in sds


def fit_rival(likelihood: Likelihood, priors: Sequence[Prior], first: Guide) -> Guide:
    """`priors` are those of the free coefficients, then σ's."""
    from_priors = fit_guide(likelihood, priors, from_priors=True)
    rivals = [
        guide
        for guide in (from_priors, *_one_per_mode(likelihood, priors))
        if np.linalg.norm((first.gaussian.centre - guide.gaussian.centre) @ guide.gaussian.inverse)
        > _APART
    ]
    return max(
        rivals, key=lambda guide: _log_mass(likelihood, priors, guide.gaussian), default=from_priors
    )


def _one_per_mode(likelihood: Likelihood, priors: Sequence[Prior]) -> Iterator[Guide]:
    """Hold one prior to one of its modes, and let the other parameters settle around it."""
    held = [(index, mode) for index, prior in enumerate(priors) for mode in prior.separate_modes]
    for index, mode in held if len(held) <= _MOST_MODES else []:
        with suppress(SamplingError):  # the data rule this mode out
            confined = [*priors[:index], mode, *priors[index + 1 :]]
            yield fit_guide(likelihood, confined, from_priors=False)


def _log_mass(likelihood: Likelihood, priors: Sequence[Prior], gaussian: Gaussian) -> float:
    """Laplace's estimate of the posterior mass around a guide's centre, up to a constant."""
    point = np.append(gaussian.centre, gaussian.sigma)
    scales = np.hypot(gaussian.sigma, likelihood.spreads)
    residuals = (likelihood.response - gaussian.centre @ likelihood.columns) / scales
    return float(
        sum(prior.log_density(at) for prior, at in zip(priors, point, strict=True))
        + (1 - likelihood.power) * np.log(gaussian.sigma)
        - np.log(scales[: likelihood.normals]).sum()
        - residuals @ residuals / 2
        - gaussian.log_determinant
    )
