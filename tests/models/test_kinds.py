"""The contract of a model kind, and a toy kind that shows how little one needs.

Run as a program, this file is the `bayesd` command with the toy kind registered.
"""

import contextlib
import runpy
import sqlite3
import sys
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
import pytest
from pydantic import BaseModel, Field
from scipy import stats

from models.kind import ModelKind
from models.observations import Observations
from models.problem import ModelSpec
from models.registry import KINDS, tables_of
from models.table import Table
from models.variables import Variable
from service.openapi import JOBS
from tabular.formula.predictors import Predictor
from tabular.limits import Limits
from tabular.messages import InputError
from tests.support import server
from tests.support.fits import fit_model, table


class RateSpec(ModelSpec):
    """Events are Poisson, at one rate for each hour. The rate has an exponential prior."""

    kind: Literal["rate"]
    events: str = Field(description="The column of counts")
    hours: str = "hours"


@dataclass(frozen=True)
class GammaSampler:
    shape: float
    rate: float
    parameter_count, dtype, default_warmup, chain_bytes = 1, np.dtype(float), 0, 100

    def start(self, generator, warmup):
        return {}

    def advance(self, state, generator, sweeps):
        return generator.gamma(self.shape, 1 / self.rate, (sweeps, 1))


class RateProblem:
    variables, text_columns, nbytes = (Variable("rate", "rate"),), frozenset(), 1000

    def __init__(self, spec, frame, limits):
        if not {spec.events, spec.hours} <= set(frame):
            raise InputError("Name the columns of the events and the hours.")
        self.spec, self.notes, self.input_columns = spec, [], [spec.hours]
        self._events, hours = frame[spec.events].to_numpy(float), frame[[spec.hours]].astype(float)
        self.sampler = GammaSampler(1 + self._events.sum(), 1 + hours[spec.hours].sum())
        self.observed = Observations(
            self._events[None],
            [spec.events],
            is_discrete=True,
            frame=hours,
            predictors=[Predictor(spec.hours, spec.hours)],
        )

    def predictive(self, draws, rows):
        rows = rows if isinstance(rows, pd.DataFrame) else self.observed.frame.take(rows)
        return stats.poisson(draws[:, :, None] * rows[self.spec.hours].to_numpy())

    def log_likelihood(self, draws, positions):
        return self.predictive(draws, positions).logpmf(self._events[positions])[:, 0]

    def log_prior(self, draws):
        return stats.expon.logpdf(draws[:, 0])


class WaitRow(BaseModel):
    hours: float


def waits(fit, _):
    return pd.DataFrame({"hours": [np.mean(1 / fit.pooled)]})


RATE = ModelKind(
    name="rate",
    spec=RateSpec,
    prepare=RateProblem,
    tables=(Table("waits", "The mean time between events.", WaitRow, waits, stored=True),),
    predictions=(),
    review=lambda fit: [],
    compilers=(),
)

HOURS = np.linspace(1, 9, 200)
CALLS = pd.DataFrame({"calls": np.random.default_rng(0).poisson(3 * HOURS), "hours": HOURS})
TRUE_MEAN = (1 + CALLS["calls"].sum()) / (1 + HOURS.sum())
REQUEST = {
    "name": "calls",
    "data": CALLS.to_dict("list"),
    "model": {"kind": "rate", "events": "calls"},
    "sampling": {"seed": 1},
}


@pytest.fixture(scope="module", params=[*KINDS.values(), RATE], ids=lambda kind: kind.name)
def kind(request):
    return request.param


@pytest.fixture(scope="module")
def example(kind):
    """Each registered kind has a request among those that /docs offers."""
    requests = [*(each["value"] for each in JOBS.values()), REQUEST]
    return next(each for each in requests if each["model"]["kind"] == kind.name)


@pytest.fixture(scope="module")
def fit(kind, example):
    return fit_model(kind, example["model"], pd.DataFrame(example["data"]), chains=2, draws=200)


def test_the_stored_spec_prepares_the_same_problem(kind, example, fit):
    stored = fit.problem.spec.model_dump(mode="json")
    again = kind.prepare(kind.spec.model_validate(stored), pd.DataFrame(example["data"]), Limits())
    assert stored["kind"] == kind.name
    assert again.spec.model_dump(mode="json") == stored
    assert again.variables == fit.problem.variables
    assert kind.form(kind.spec).describe(stored)


def test_every_column_of_the_draws_has_its_own_label(fit):
    sampler, labels = fit.problem.sampler, fit.parameters["parameter"]
    assert labels.nunique() == len(labels) == sampler.parameter_count == fit.draws.shape[-1]
    assert fit.draws.dtype == sampler.dtype


def test_draws_do_not_depend_on_how_the_sweeps_are_split(fit):
    def chain(*parts):
        sampler, generator = fit.problem.sampler, np.random.default_rng(3)
        state = sampler.start(generator, 20)
        return np.vstack([sampler.advance(state, generator, sweeps) for sweeps in parts])

    np.testing.assert_array_equal(chain(50), chain(7, 20, 23))


def test_the_predictive_distribution_agrees_with_its_own_simulations(fit):
    problem, positions, count = fit.problem, np.arange(5), 4000
    draws = np.repeat(fit.pooled[:1].astype(float), count, axis=0)
    distribution = problem.predictive(draws, positions)
    simulated = distribution.rvs(random_state=np.random.default_rng(0))
    assert simulated.shape == (count, len(problem.observed.names), len(positions))
    errors = simulated.mean(axis=0) - distribution.mean()[0]
    assert (np.abs(errors) < 4.5 * np.sqrt(distribution.var()[0] / count)).all()
    observed = problem.observed.at(positions)
    errors = (simulated <= observed).mean(axis=0) - distribution.cdf(observed)[0]
    assert np.abs(errors).max() < 4.5 * np.sqrt(0.25 / count)


def test_fitted_rows_are_predicted_as_new_ones_would_be(fit):
    problem, positions, draws = fit.problem, np.arange(5), fit.pooled[:3].astype(float)
    rows = problem.observed.frame.reindex(positions)
    means = (problem.predictive(draws, each).mean() for each in (positions, rows))
    np.testing.assert_allclose(*means)


def test_the_draws_have_a_finite_likelihood_and_prior(fit):
    draws = fit.pooled[:3].astype(float)
    likelihood, prior = (
        fit.problem.log_likelihood(draws, np.arange(5)),
        fit.problem.log_prior(draws),
    )
    assert (likelihood.shape, prior.shape) == ((3, 5), (3,))
    assert np.isfinite(likelihood).all()
    assert np.isfinite(prior).all()


def test_each_table_has_the_columns_that_it_declares_and_the_outline_lists(kind, fit):
    frames = {name: table(kind, fit, name) for name, each in tables_of(kind).items() if each.stored}
    for listing in (*kind.outline.listings, *kind.outline.printed):
        frames[listing.table] = table(kind, fit, listing.table, **listing.options or {})
        assert set(listing.columns.split()) <= set(frames[listing.table])
    assert list(frames["summary"]["parameter"]) == list(fit.parameters["parameter"])


@pytest.fixture(scope="module")
def toy(tmp_path_factory):
    """A server that has the toy kind. `run_command` has it too."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(server, "BAYESD", [sys.executable, "-P", __file__])
        with server.Server(data_dir=tmp_path_factory.mktemp("toy")) as running:
            yield running


@pytest.fixture(scope="module")
def job(toy):
    return toy.client.fit(REQUEST)


def test_every_kind_serves_all_that_it_lists(toy, example):
    job = toy.client.fit(example | {"name": None})
    assert job["status"] == "succeeded"
    tables = [each["name"] for each in toy.client.table(job, "tables")]
    plots = [f"plots/{each['name']}.svg" for each in toy.client.table(job, "plots")[:2]]
    for path in (*tables, *plots, "draws?format=netcdf", "workbook", "report"):
        assert toy.client.get(f"/v1/jobs/{job['id']}/{path}").is_success, path
    assert toy.client.get(f"/jobs/{job['id']}").is_success


def test_the_toy_has_routes(toy, job):
    [rate] = toy.client.read("/v1/latest/calls/summary")
    assert rate["mean"] == pytest.approx(TRUE_MEAN, abs=4 * rate["mcse"])
    assert toy.client.table(job, "waits")[0]["hours"] == pytest.approx(1 / TRUE_MEAN, rel=0.01)
    assert "RateSpec" in toy.client.read("/openapi.json")["components"]["schemas"]


def test_the_toy_has_views(toy, job):
    [database] = toy.settings["data_dir"].glob("*.db")
    with contextlib.closing(sqlite3.connect(database)) as connection:
        for view, column, expected in (
            ("summary", "mean", TRUE_MEAN),
            ("waits", "hours", 1 / TRUE_MEAN),
        ):
            query = f"SELECT {column} FROM bi_{view} WHERE job_id = ?"
            [(value,)] = connection.execute(query, [job["id"]])
            assert value == pytest.approx(expected, rel=0.01)


def test_the_toy_has_a_report(toy, job):
    page = toy.client.get(f"/v1/jobs/{job['id']}/report").text
    assert "For each unit of <bdi>hours</bdi>, the mean of <bdi>calls</bdi> rises by" in page
    for part in ("plot-effects", "plot-residuals", "plot-posterior", "plot-trace", "table-summary"):
        assert f'id="{part}"' in page


def test_the_toy_has_checks(toy, job):
    calls = np.random.default_rng(0).poisson(HOURS**2 / 2)
    calls[16] = 90
    data = CALLS.assign(calls=calls).to_dict("list")
    wrong = toy.client.fit(REQUEST | {"name": None, "data": data})
    notes = {note["code"]: note["message"] for note in wrong["notes"]}
    assert "'hours'" in notes["misfit_shape"]
    assert "17" in notes["influential_rows"]
    assert job["notes"] == []


def test_the_toy_has_a_form(toy, job):
    address = f"/datasets/{job['dataset']}"
    page = toy.client.get(address).text
    assert 'name="kind" value="rate"' in page
    assert 'name="RateSpec.events"' in page
    assert "The column of counts" in page
    sent = toy.client.post(address, data={"kind": "rate", "RateSpec.events": "calls"})
    assert toy.client.read(f"/v1{sent.headers['Location']}")["model"] == job["model"]
    refused = toy.client.post(address, data={"kind": "rate", "RateSpec.events": "nope"})
    assert (refused.status_code, "Name the columns" in refused.text) == (422, True)


def test_the_toy_has_the_command_line(toy, tmp_path):
    CALLS.to_csv(file := tmp_path / "calls.csv", index=False)
    done = server.run_command("fit", file, "--model", "events=calls", "--url", toy.url)
    assert done.returncode == 0, done.stderr
    [row] = [line.split() for line in done.stdout.splitlines() if line.split()[:1] == ["rate"]]
    assert float(row[1]) == pytest.approx(TRUE_MEAN, rel=0.01)


if __name__ == "__main__":
    KINDS[RATE.name] = RATE
    runpy.run_module("service", run_name="__main__")
