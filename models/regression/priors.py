"""Which prior each parameter gets, and whether that prior makes sense on its own."""

import math
import re
import threading
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from cachetools import LRUCache, cached

from models.regression.default_priors import default_specs, joint_default
from models.regression.log_density import read_log_density
from models.regression.named_priors import lkj_shape, named_prior
from models.regression.parameters import Parameters
from models.regression.response import Response
from models.regression.spec import PriorSpec, RegressionSpec
from sampler.generalised.model import JointNormal
from sampler.protocol import Array
from sampler.regression.prior import Prior
from tabular.formula.design import Design
from tabular.messages import InputError, Note, listed
from tabular.spec import free_name

OTHERS = "*"
_POSITIVE = ("sigma", "nu", "shape", "group_sd")


@dataclass(frozen=True, eq=False)
class Priors:
    parameters: Parameters
    specs: dict[str, str | PriorSpec]  # the user's, and the defaults that are in use
    separate: dict[int, Prior]  # by a parameter's position, for all but correlations and effects
    joint: JointNormal | None  # the default of coefficients and cut-points
    in_joint: Array  # the positions of those that have it, whose separate priors are flat
    lkj: list[float | None]  # each group term's eta, if it has correlations

    def between(self, span: slice) -> list[Prior]:
        return [self.separate[at] for at in range(span.start, span.stop)]

    def log_density(self, draws: Array) -> Array:
        """For each draw, up to a constant, and without the effects' density given their sds."""
        total = np.zeros(len(draws))
        for at, prior in self.separate.items():
            if not prior.is_flat:
                total += prior.log_density(np.ascontiguousarray(draws[:, at]))
        if self.joint:
            values = draws[:, : self.joint.root.shape[1]]
            total -= 0.5 * np.square(values @ self.joint.root.T - self.joint.shift).sum(axis=1)
        if "cutpoint" in self.parameters.kinds:
            total[(np.diff(draws[:, self.parameters.own]) <= 0).any(axis=1)] = -np.inf
        for eta, columns in zip(self.lkj, self.parameters.groups, strict=True):
            if eta is not None:
                eigenvalues = np.linalg.eigvalsh(columns.correlation_matrices(draws))
                log_determinants = np.log(np.abs(eigenvalues)).sum(axis=1)
                total += np.where(eigenvalues[:, 0] > 0, (eta - 1) * log_determinants, -np.inf)
        return total


def assign_priors(
    spec: RegressionSpec, design: Design, response: Response, parameters: Parameters
) -> tuple[Priors, list[Note]]:
    """Each parameter gets the prior of its most specific key: the user's, or else the default."""
    choices, kinds = list(_choices(design, parameters)), parameters.kinds
    names = dict.fromkeys(name for each in choices for name in each if name != OTHERS)
    defaults = default_specs(spec, design, response, parameters)
    given = _match_keys(list(spec.priors), [OTHERS, *names])
    keys: dict[int, str] = {}
    for at, own in enumerate(choices):
        found = [given[name] for name in own if name in given]
        if found := found or [name for name in own if name in defaults]:
            keys[at] = found[0]
    specs = {key: defaults[key] for key in defaults if key in keys.values()} | spec.priors
    kind_of = {given.get(name, name): kinds[at] for at, own in enumerate(choices) for name in own}
    etas = {key: _eta(key, specs[key]) for key in specs if kind_of.get(key) == "group_correlation"}
    built = {
        key: build_prior(key, specs[key], kind_of.get(key, "coefficient"))
        for key in specs
        if key not in etas
    }
    separate = {
        at: built[keys[at]] if at in keys else build_prior(OTHERS, "flat")
        for at, kind in enumerate(kinds)
        if kind != "group_correlation"
    }
    locations = [at for at, kind in enumerate(kinds) if kind in ("coefficient", "cutpoint")]
    is_default = np.array([at not in keys for at in locations])
    joint = joint_default(str(spec.link), design, response, parameters, is_default)
    lkj = [
        etas[keys[each.correlations.start]] if kinds[each.correlations] else None
        for each in parameters.groups
    ]
    notes = [
        Note(
            code="prior_undefined",
            message=f"The prior for {key!r} is not a number for some values, and is taken as "
            "zero there. Set `lower` or `upper` to say so.",
        )
        for key, own in spec.priors.items()
        if isinstance(own, PriorSpec) and own.log_density and built[key].is_undefined_somewhere
    ]
    return Priors(parameters, specs, separate, joint, np.flatnonzero(is_default), lkj), notes


def _choices(design: Design, parameters: Parameters) -> Iterator[list[str]]:
    """The keys that cover each parameter but the effects, the most specific first."""
    labels, kinds = parameters.labels, parameters.kinds
    others = [
        [label, kind]
        for label, kind in zip(labels[parameters.own], kinds[parameters.own], strict=True)
    ]
    for term, columns in zip(design.group_terms, parameters.groups, strict=True):
        group = term.grouping.name
        others += [[label, f"sd[{group}]", "sd"] for label in labels[columns.sds]]
        others += [[f"cor[{group}]", "cor"] for _ in labels[columns.correlations]]
    # A predictor called `sd` or `shape` makes way.
    taken = {key for keys in others for key in keys}
    wholes = design.encoder.groups[len(design.terms) - len(parameters.terms) :]
    for names in zip(labels, parameters.terms, wholes, strict=False):
        yield [*(_made_free(name, taken, labels) for name in names), OTHERS]
    yield from others


def _made_free(name: str, taken: set[str], labels: list[str]) -> str:
    return free_name(name, [*taken, *labels]) if name in taken else name


def _eta(key: str, spec: str | PriorSpec) -> float:
    if isinstance(spec, PriorSpec):
        spec = spec.dist if spec.dist and spec.lower is None and spec.upper is None else "bounded"
    return lkj_shape(spec, f"The prior for {key!r}")


def _match_keys(keys: list[str], names: list[str]) -> dict[str, str]:
    """The key that stands for each name. Spacing and back quotes need not match."""
    by_spelling = {_spelling(name): name for name in names}
    matched: dict[str, str] = {}
    for key in keys:
        name = key if key in names else by_spelling.get(_spelling(key))
        if name is None:
            raise InputError(
                f"There is a prior for {key!r}, which is not in the model. "
                f"The keys are {listed(names, 50)}."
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
@cached(LRUCache(256), key=lambda *arguments: repr(arguments), lock=threading.Lock())
def build_prior(key: str, spec: str | PriorSpec, kind: str = "coefficient") -> Prior:
    subject = f"The prior for {key!r}"
    spec = PriorSpec(dist=spec) if isinstance(spec, str) else spec
    if spec.log_density is None:
        prior = named_prior(str(spec.dist), subject)
    else:
        prior = Prior(read_log_density(spec.log_density, subject))
    floor = 0.0 if kind in _POSITIVE else -math.inf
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
        _check_shape(prior, subject, is_sigma=kind == "sigma")
    return prior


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
