"""Which prior each parameter gets, and whether that prior makes sense on its own."""

import math
import re
import threading
from collections.abc import Mapping
from dataclasses import replace

from cachetools import LRUCache, cached

from models.regression.log_density import constant, translate
from models.regression.logarithms import StableLogarithms
from models.regression.named_priors import named_prior
from models.regression.spec import PriorSpec
from sampler.regression.prior import Prior
from tabular.arithmetic import parse_expression
from tabular.messages import InputError, Note, listed

SIGMA = "sigma"
OTHERS = "*"
DEFAULTS = {OTHERS: "flat", SIGMA: "jeffreys"}


def assign_priors(
    specs: Mapping[str, str | PriorSpec], terms: list[str], groups: list[str], labels: list[str]
) -> tuple[list[Prior], list[Note]]:
    """A prior for each coefficient, then for sigma. `specs` includes the defaults.

    The key for a single column comes before that for its whole term, and that before `*`.
    """
    keys = _match_keys([key for key in specs if key not in DEFAULTS], [*terms, *groups, *labels])
    chosen = [
        next((keys[name] for name in names if name in keys), OTHERS)
        for names in zip(labels, terms, groups, strict=True)
    ]
    priors = {key: build_prior(key, spec) for key, spec in specs.items()}
    notes = [
        Note(
            code="prior_undefined",
            message=f"The prior for {key!r} is not a number for some values, and is taken as "
            "zero there. Set `lower` or `upper` to say so.",
        )
        for key, spec in specs.items()
        if isinstance(spec, PriorSpec) and spec.log_density and priors[key].is_undefined_somewhere
    ]
    return [priors[key] for key in [*chosen, SIGMA]], notes


def _match_keys(keys: list[str], names: list[str]) -> dict[str, str]:
    """The key that stands for each name. Spacing and back quotes need not match."""
    by_spelling = {_spelling(name): name for name in names}
    matched: dict[str, str] = {}
    for key in keys:
        name = key if key in names else by_spelling.get(_spelling(key))
        if name is None:
            raise InputError(
                f"There is a prior for {key!r}, which is not in the model. The terms are "
                f"{listed(list(dict.fromkeys(names)), 50)}; 'sigma' and '*' are keys too."
            )
        if matched.setdefault(name, key) != key:
            raise InputError(
                f"The priors {matched[name]!r} and {key!r} are for one term. Keep one."
            )
    return matched


def _spelling(name: str) -> tuple[str, ...]:
    plain = re.sub(r"[\s`]", "", name).replace("^", "**").replace("=TRUE", "=True")
    plain = plain.replace('"', "'").replace("as.factor(", "factor(")
    plain = re.sub(r"(?<![\w.])\d*\.?\d+(e[-+]?\d+)?(?![\w.])", lambda n: str(float(n[0])), plain)
    return tuple(sorted(plain.split(":")))


# Mapping a prior's shape is most of a small job's work, and the same few come again and again.
@cached(LRUCache(256), key=lambda key, spec: (key, repr(spec)), lock=threading.Lock())
def build_prior(key: str, spec: str | PriorSpec) -> Prior:
    subject = f"The prior for {key!r}"
    spec = PriorSpec(dist=spec) if isinstance(spec, str) else spec
    if spec.log_density is None:
        prior = named_prior(str(spec.dist), subject)
    else:
        prior = _own_prior(spec.log_density, subject)
    floor = 0.0 if key == SIGMA else -math.inf
    lower = max(prior.lower, floor, -math.inf if spec.lower is None else spec.lower)
    upper = min(prior.upper, math.inf if spec.upper is None else spec.upper)
    if not lower < upper:
        raise InputError(
            f"{subject} allows no value: its lower bound, {lower:g}, "
            f"is not below its upper bound, {upper:g}."
        )
    if (lower, upper) != (prior.lower, prior.upper):
        prior = replace(prior, lower=lower, upper=upper, normal=None)
    if not (prior.normal or prior.is_flat):
        _check_shape(prior, subject, is_sigma=key == SIGMA)
    return prior


def _own_prior(text: str, subject: str) -> Prior:
    rewriter = StableLogarithms(lambda numbers: constant(numbers, subject))
    return Prior(translate(rewriter.visit(parse_expression(text, subject)), subject))


def _check_shape(prior: Prior, subject: str, *, is_sigma: bool) -> None:
    if prior.is_empty:
        raise InputError(
            f"{subject} has a log-density that is NaN or infinite everywhere within its bounds. "
            "Check its logarithms, roots and signs."
        )
    if prior.grows_without_bound:
        raise InputError(
            f"{subject} grows without bound, so the posterior may be improper. "
            "Check the log-density's sign, or set `lower` and `upper`."
        )
    # The likelihood vanishes as sigma nears zero, unless the fit is exact.
    if poles := [pole for pole in prior.poles() if pole or not is_sigma]:
        raise InputError(
            f"{subject} has infinite mass around {poles[0]:g}, so the posterior is improper. "
            "Set `lower` or `upper` to keep away from that point, or choose another prior."
        )
