"""A small request for a huge fit is refused from its shape, by a server with little memory."""

import resource

import numpy as np
import pandas as pd
import psutil
import pytest

from models.probit.problem import footprint
from models.sampling import JobLimits, Sampling
from sampler.probit.posterior import Layout
from tabular.limits import Limits
from tabular.messages import LimitError
from tests.support.requests import small_probit_job
from tests.support.server import ROOT, Server, refusal

pytestmark = pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux")

SPARE_BYTES = 100 * 2**20


def items(rows, count, name="item{}".format):
    picks = (np.arange(rows)[:, None] + np.arange(count)) % 2
    return pd.DataFrame(picks, columns=list(map(name, range(count))))


def counted_rows():
    return items(4, 300).assign(n=1_250_000), {"count": "n"}


def many_coefficients():
    return items(1000, 300).assign(g=[f"g{row % 500}" for row in range(1000)]), {"covariates": "g"}


def many_rows_of_a_large_category():
    levels = [f"g{row % 500}" for row in range(300_000)]
    return items(len(levels), 2).assign(g=levels), {"covariates": "g"}


def long_names():
    return items(4, 300, lambda number: f"{number:語<1000}"), {}


def too_many_items():
    return items(4, 4000), {}


SHAPES = counted_rows, many_coefficients, many_rows_of_a_large_category, long_names, too_many_items


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(data_dir=tmp_path_factory.mktemp("sizes")) as server:
        server.client.fit(small_probit_job())
        yield server


@pytest.mark.parametrize("shape", SHAPES)
def test_a_fit_that_is_too_large_is_refused_before_it_is_built(server, shape):
    frame, model = shape()
    dataset = server.client.upload(frame.to_csv(index=False))
    process = psutil.Process(server.process.pid)
    before = process.rlimit(resource.RLIMIT_DATA)
    process.rlimit(resource.RLIMIT_DATA, (process.memory_info().data + SPARE_BYTES, before[1]))
    try:
        request = {"dataset": dataset, "model": {"kind": "probit", **model}}
        answer = server.client.post("/v1/jobs", json=request)
    finally:
        process.rlimit(resource.RLIMIT_DATA, before)
    assert "BAYESD_MAX_" in refusal(answer, 413)


def test_the_manual_gives_the_largest_probits_that_are_accepted():
    manual = (ROOT / "docs/operation.md").read_text().partition("| Items | 1 term")[2]
    rows = [line.replace(",", "").strip("|").split("|") for line in manual.splitlines()[2:7]]
    limits = JobLimits.of(Sampling(), Limits())

    def check(respondents, items, terms):
        limits.check("max_rows", respondents)
        labels = 20 * items * (items + terms)
        limits.check_footprint(footprint(respondents, Layout(items, terms), labels))

    assert len(rows) == 5
    for count, *largest in (map(int, row) for row in rows):
        for terms, respondents in zip((1, 10, 100, 500), largest, strict=True):
            if respondents:
                check(respondents, count, terms)
            with pytest.raises(LimitError):
                check(int(1.1 * respondents) + 1, count, terms)
