"""The probit sampler beside bayesm on six other surveys."""

from collections.abc import Iterator

from benchmarks import datasets
from benchmarks.figure import Figure
from benchmarks.probit_speed import bayesm_speed, comparison, our_speed

# Each with the seconds that bayesm gets: more where it mixes slowly, so its ESS can be estimated.
_PUBLIC = {
    "lsat6": (datasets.lsat6, 15),
    "ability, complete rows": (datasets.ability, 40),
    "Coal miners with age": (datasets.coal_miners, 40),
}
_SIMULATED = {
    "5,000 × 30, rare rivals": (datasets.rare_rivals, 160),
    "500 × 10, five covariates": (datasets.five_covariates, 50),
    "2,000 × 10, correlations of 0.9": (datasets.strongly_correlated, 80),
}


def run() -> Iterator[Figure]:
    surveys = _PUBLIC | _SIMULATED if datasets.has_reference_data() else _SIMULATED
    for name, (survey, seconds) in surveys.items():
        posterior = survey().posterior()
        yield comparison(name, our_speed(posterior, 2500), bayesm_speed(posterior, seconds), 150)
