"""The generalised engine beside Stan, and beside PyMC with nutpie.

`python -m benchmarks.families CASE ...` runs some cases alone. BAYESD_PEER_PYTHON names an
interpreter that has the peers. The public cases are read from BAYESD_REFERENCE_DATA, and left out
without it.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

from benchmarks.datasets import has_reference_data
from benchmarks.figure import Figure
from models.regression.named_priors import named_prior
from sampler.diagnostics.convergence import convergence
from sampler.generalised.model import GroupTerm, Model
from sampler.generalised.sampler import GeneralisedSampler
from sampler.protocol import Array, Draws

CHAINS, DRAWS, SEEDS = 4, 1000, 5
PEERS = {"stan": "Stan", "nutpie": "nutpie"}


@dataclass
class Case:
    """Coefficients are normal, sds half-t(3), correlations lkj(1), and ν is above 1."""

    family: str
    response: Array
    design: Array
    coefficient_sd: float = 5
    parameters: dict[str, str] = field(default_factory=dict)  # the family's, with their priors
    groups: list[tuple[Array, Array]] = field(default_factory=list)  # levels and design
    sd_scale: float = 2.5
    arrays: dict[str, Array] = field(default_factory=dict)  # offset or trials
    peer_chains: int = CHAINS  # fewer where they are slow

    def model(self) -> Model:
        priors = [named_prior(f"normal(0, {self.coefficient_sd})", "")] * self.design.shape[1]
        priors += [
            replace(named_prior(prior, ""), lower=float(name == "nu"))
            for name, prior in self.parameters.items()
        ]
        sd = named_prior(f"half_student_t(3, {self.sd_scale})", "")
        groups = [
            GroupTerm(levels, levels.max() + 1, design, [sd] * design.shape[1], lkj=1)
            for levels, design in self.groups
        ]
        return Model(self.family, self.response, self.design, priors, groups=groups, **self.arrays)


def _design(*columns) -> Array:
    return np.column_stack([np.ones(len(columns[0])), *columns]).astype(float)


def _intercepts(labels) -> tuple[Array, Array]:
    return pd.factorize(labels)[0], np.ones((len(labels), 1))


def _read(name: str) -> pd.DataFrame:
    return pd.read_csv(Path(os.environ["BAYESD_REFERENCE_DATA"], "families", f"{name}.csv"))


def wells() -> Case:
    data = _read("wells")
    return Case("bernoulli", data.switch.values, _design(data.dist100, data.arsenic), 1)


def roaches() -> Case:
    data = _read("roaches")
    design = _design(data.roach100, data.treatment, data.senior)
    offset = {"offset": np.log(data.exposure2.values)}
    shape = {"shape": "exponential(1)"}
    return Case("negative_binomial", data.y.values, design, parameters=shape, arrays=offset)


def epilepsy() -> Case:
    data = _read("epilepsy")
    design = _design(data.zAge, data.zBase, data.Trt, data.zBase * data.Trt)
    return Case("poisson", data["count"].values, design, groups=[_intercepts(data.patient)])


def cbpp() -> Case:
    data = _read("cbpp")
    design, herds = _design(pd.get_dummies(data.period, drop_first=True)), _intercepts(data.herd)
    trials = {"trials": data["size"].values}
    return Case("binomial", data.incidence.values, design, groups=[herds], arrays=trials)


def sleepstudy_gaussian() -> Case:
    data = _read("sleepstudy")
    design, sigma = _design(data.days), {"sigma": "half_student_t(3, 50)"}
    subjects = pd.factorize(data.subject)[0], design
    return Case("gaussian", data.reaction.values, design, 500, sigma, [subjects], 50)


def sleepstudy_student_t() -> Case:
    case = sleepstudy_gaussian()
    return replace(case, family="student_t", parameters=case.parameters | {"nu": "gamma(2, 0.1)"})


def verbagg() -> Case:
    data = _read("verbagg")
    dummies = pd.get_dummies(data[["gender", "behaviour", "situation"]], drop_first=True)
    groups = [_intercepts(data.person), _intercepts(data["item"])]
    design = _design(data.anger, dummies)
    return Case("bernoulli", data.yes.values, design, groups=groups, peer_chains=2)


def _logit(rows: int, coefficients: Array, generator: np.random.Generator) -> Case:
    """Predictors with a correlation of 0.3."""
    own = generator.normal(size=(rows, len(coefficients) - 1))
    design = _design(0.7**0.5 * own + 0.3**0.5 * generator.normal(size=(rows, 1)))
    return Case("bernoulli", 1.0 * (generator.random(rows) < expit(design @ coefficients)), design)


def rare_events() -> Case:
    """About 50 events in 10,000 rows, and 9 predictors."""
    generator = np.random.default_rng(1)
    case = _logit(10_000, np.append(-5.8, generator.normal(0, 0.35, 9)), generator)
    return replace(case, peer_chains=2)


def nested_groups() -> Case:
    """2,000 counts from up to 250 clinics in 20 regions, both of very unequal sizes."""
    generator = np.random.default_rng(2)
    clinic = generator.choice(250, 2000, p=generator.dirichlet(np.full(250, 0.5)))
    region = generator.choice(20, 250, p=generator.dirichlet(np.ones(20)))[clinic]
    by_level = generator.normal(size=(2, 250))
    design = _design(generator.normal(size=2000), by_level[0, clinic], by_level[1, region])
    effects = generator.normal(0, 0.5, 250)[clinic] + generator.normal(0, 0.4, 20)[region]
    counts = generator.poisson(np.exp(design @ [0.3, 0.3, -0.2, 0.2] + effects))
    groups = [_intercepts(region), _intercepts(clinic)]
    return Case("poisson", counts, design, groups=groups, peer_chains=2)


def many_coefficients() -> Case:
    """200 coefficients and 3,000 rows."""
    generator = np.random.default_rng(3)
    case = _logit(3000, generator.normal(0, 0.1, 200), generator)
    return replace(case, coefficient_sd=1, peer_chains=2)


PUBLIC = wells, roaches, epilepsy, cbpp, sleepstudy_gaussian, sleepstudy_student_t, verbagg
SIMULATED = rare_events, nested_groups, many_coefficients


def run() -> Iterator[Figure]:
    ratios = []
    for make in (*PUBLIC * has_reference_data(), *SIMULATED):
        figure = compare(make.__name__, make())
        ratios.append(figure.value)
        yield figure
    yield Figure("Geometric mean", statistics.geometric_mean(ratios), "×", at_least=40)
    yield from at_scale()


def sample(model: Model, seed: int, draws: int = DRAWS) -> tuple[Draws, float]:
    """The draws, and the CPU-seconds that they took with set-up and warm-up."""
    started = time.process_time()
    sampler, chains = GeneralisedSampler(model), []
    for generator in np.random.default_rng(seed).spawn(CHAINS):
        state = sampler.start(generator, sampler.default_warmup)
        chains.append(sampler.advance(state, generator, sampler.default_warmup + draws))
    seconds = time.process_time() - started
    return np.array(chains)[:, sampler.default_warmup :], seconds


def sample_peer(peer: str, case: Case) -> tuple[Draws, float]:
    fields = "family", "coefficient_sd", "parameters", "sd_scale"
    header = {name: getattr(case, name) for name in fields}
    header["sizes"] = [design.shape[1] for _, design in case.groups]
    arrays = {"y": case.response, "design": case.design, **case.arrays}
    for number, (levels, design) in enumerate(case.groups):
        arrays |= {f"g{number}": levels, f"Z{number}": design}
    python = os.environ.get("BAYESD_PEER_PYTHON", sys.executable)
    with tempfile.TemporaryDirectory() as folder:
        given, result = Path(folder, "case.npz"), Path(folder, "result.npz")
        np.savez(given, case=json.dumps(header), **arrays)
        script = Path(__file__).with_name("families_peer.py")
        command = [python, "-P", script, peer, given, str(case.peer_chains), result]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        with np.load(result) as found:
            return found["draws"], float(found["seconds"])


def speed(draws: Draws, seconds: float) -> float:
    """The worst bulk ESS of all parameters and effects, per CPU-second."""
    return float(convergence(draws).ess_bulk.min() / seconds)


def disagreement(first: Draws, second: Draws) -> float:
    """The largest difference between two runs' means, in Monte Carlo standard errors."""
    variances = (draws.var(axis=(0, 1)) / convergence(draws).ess_bulk for draws in (first, second))
    differences = first.mean(axis=(0, 1)) - second.mean(axis=(0, 1))
    return float(np.max(np.abs(differences) / np.sqrt(sum(variances))))


def compare(name: str, case: Case) -> Figure:
    model = case.model()
    draws, _ = sample(model, 0)  # which also loads the kernels
    ours = statistics.median(speed(*sample(model, seed)) for seed in range(1, SEEDS + 1))
    runs = {label: sample_peer(peer, case) for peer, label in PEERS.items()}
    theirs = {label: speed(*run) for label, run in runs.items()}
    speeds = ", ".join(
        f"{label} {value:,.0f}" for label, value in ({"ours": ours} | theirs).items()
    )
    apart = max(disagreement(draws, peer_draws) for peer_draws, _ in runs.values())
    detail = f"ESS a second: {speeds}. Means differ by up to {apart:.1f} standard errors"
    return Figure(name, ours / max(theirs.values()), "×", at_least=10, detail=detail)


def at_scale() -> Iterator[Figure]:
    """A logit with 20 coefficients."""
    seconds_per_row = []
    for rows in (250_000, 1_000_000):
        generator = np.random.default_rng(4)
        model = _logit(rows, generator.normal(0, 0.2, 20), generator).model()
        tracemalloc.start()
        draws, seconds = sample(model, 1, draws=100)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        seconds_per_row.append(seconds / rows)
    detail = f"{seconds:.1f} CPU-seconds for a worst ESS of {speed(draws, 1):.0f}"
    growth = seconds_per_row[1] / seconds_per_row[0]
    yield Figure("Time per row, a million against 250,000", growth, "×", at_most=1.5, detail=detail)
    numbers = model.design.nbytes + model.response.nbytes
    yield Figure("The engine's memory against the numbers", peak / numbers, "×", at_most=2)


if __name__ == "__main__":
    for name in sys.argv[1:]:
        if name == "at_scale":
            print(*at_scale(), sep="\n")
        else:
            print(compare(name, globals()[name]()), flush=True)
