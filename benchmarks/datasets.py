"""The surveys on which the probit is timed: public ones, and simulated ones with fixed seeds."""

import os
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtri

from sampler.probit.posterior import ProbitPosterior, ProbitPrior
from sampler.protocol import Array


class Survey(NamedTuple):
    items: pd.DataFrame  # 1 or 0
    covariates: pd.DataFrame

    def frame(self) -> pd.DataFrame:
        return self.items.join(self.covariates)

    def posterior(self) -> ProbitPosterior:
        """With the published prior, which bayesm has, on centred and scaled covariates."""
        scaled = (self.covariates - self.covariates.mean()) / self.covariates.std()
        design = np.column_stack([np.ones(len(self.items)), scaled.to_numpy(float)])
        items, terms = self.items.shape[1], design.shape[1]
        variance = np.tile(100 * np.eye(terms), (items, 1, 1))
        prior = ProbitPrior(np.zeros((items, terms)), variance, items + 1, np.eye(items), False)
        return ProbitPosterior(self.items.to_numpy(np.int8), design, prior, np.eye(terms))


def _survey(frame: pd.DataFrame, covariates: tuple[str, ...] = ()) -> Survey:
    frame = frame.reset_index(drop=True)
    return Survey(frame.drop(columns=list(covariates)).astype(np.int8), frame[list(covariates)])


def has_reference_data() -> bool:
    """Whether the public sets that the project may not ship are at hand."""
    return "BAYESD_REFERENCE_DATA" in os.environ


def _reference(name: str) -> pd.DataFrame:
    return pd.read_csv(Path(os.environ["BAYESD_REFERENCE_DATA"], "probit", f"{name}.csv"))


def scotch() -> Survey:
    return _survey(pd.read_csv(Path(__file__).parents[1] / "examples" / "scotch.csv"))


def lsat6() -> Survey:
    return _survey(_reference("lsat6"))


def ability() -> Survey:
    """The complete rows only, since bayesm takes no missing answers."""
    return _survey(_reference("ability").dropna())


def coal_miners() -> Survey:
    groups = _reference("coalminers_grouped")
    return _survey(groups.loc[groups.index.repeat(groups.pop("count"))], ("age",))


def eucalypts() -> Survey:
    plots = _reference("eucalypts").drop(columns=["latitude", "longitude"])
    return _survey(plots, tuple(plots.columns[12:]))


def groceries() -> Survey:
    return _survey(_reference("groceries"))


def simulate(
    generator: np.random.Generator, rows: int, rates: Array, loadings: Array, covariates: int = 0
) -> Survey:
    """A factor model whose `loadings`, (items, factors), have rows shorter than 1."""
    items, factors = loadings.shape
    values = generator.standard_normal((rows, covariates))
    latents = ndtri(rates) + values @ generator.normal(0, 0.5, (covariates, items))
    latents += generator.standard_normal((rows, factors)) @ loadings.T
    latents += generator.standard_normal((rows, items)) * np.sqrt(1 - (loadings**2).sum(axis=1))
    return Survey(
        pd.DataFrame(latents > 0, dtype=np.int8).rename(columns=lambda index: f"item{index + 1}"),
        pd.DataFrame(values).rename(columns=lambda index: f"x{index + 1}"),
    )


def rare_rivals() -> Survey:
    """5,000 × 30, picked by 1% to 10%, with correlations of either sign up to about 0.5."""
    generator = np.random.default_rng(1)
    return simulate(
        generator, 5_000, np.geomspace(0.1, 0.01, 30), generator.uniform(-0.55, 0.55, (30, 2))
    )


def five_covariates() -> Survey:
    """500 × 10, with five covariates."""
    generator = np.random.default_rng(2)
    return simulate(
        generator, 500, np.linspace(0.6, 0.15, 10), generator.uniform(-0.3, 0.65, (10, 2)), 5
    )


def strongly_correlated() -> Survey:
    """2,000 × 10, with all correlations 0.9."""
    return simulate(
        np.random.default_rng(3), 2_000, np.linspace(0.6, 0.15, 10), np.full((10, 1), 0.9**0.5)
    )


def market(rows: int, items: int) -> Survey:
    """Brands picked by 1.4% to 36%, as in Scotch, with mostly positive correlations."""
    generator = np.random.default_rng(4)
    loadings = generator.uniform([0.1, -0.4, -0.4], [0.65, 0.4, 0.4], (items, 3))
    return simulate(generator, rows, np.geomspace(0.36, 0.014, items), loadings)
