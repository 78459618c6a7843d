"""A parameter that an address does not take is refused, and predictions work by GET."""

import re

import pytest

from tests.support.requests import small_probit_job
from tests.support.server import refusal


@pytest.fixture(scope="module")
def survey(api):
    """`level` is a covariate, and the model does not use `Gender`."""
    request = small_probit_job("survey")
    items = list(request["data"])
    request["data"] |= {"level": [1, 2, 4] * 100, "Gender": ["Male", "Female"] * 150}
    request["model"] |= {"items": items, "covariates": "level"}
    return api.fit(request)


def test_every_route_refuses_an_unknown_parameter(api, survey):
    values = {"job_id": survey["id"], "dataset_id": survey["dataset"], "name": "survey"}
    paths = api.read("/openapi.json")["paths"]
    routes = [(method, path) for path in paths if path[:4] == "/v1/" for method in paths[path]]
    assert len(routes) > 50
    for method, path in routes:
        address = re.sub(r"\{(\w+)\}", lambda match: values.get(match[1], "rates"), path)
        assert "'nonsense'" in refusal(api.request(method, f"{address}?nonsense=1"), 422), path


@pytest.mark.parametrize(
    ("address", "expected"),
    [
        ("reach?Gender=Male", "no query parameter 'Gender'. It takes"),
        ("reach?szie=2", "did you mean 'size'?"),
        ("predict?macallan=1", "did you mean 'Macallan'?"),
        ("predict?data.Macalan=1", "did you mean 'Macallan'?"),
        ("probability?all=Macallan&givn.Knockando=1", "'givn.Knockando'"),
    ],
)
def test_the_refusal_gives_the_nearest_name(api, scotch, address, expected):
    assert expected in refusal(api.get(f"/v1/jobs/{scotch['id']}/{address}"), 422)


def test_an_upload_with_a_misspelt_option_stores_nothing(api):
    before = api.read("/v1/datasets")
    answer = api.post("/v1/datasets?delimeter=tab", content=b"a\n1\n")
    assert "did you mean 'delimiter'?" in refusal(answer, 422)
    assert api.read("/v1/datasets") == before


def test_a_prediction_by_get_takes_only_what_decides_it(api, survey):
    address = f"/v1/jobs/{survey['id']}/predict?data.level=2"
    assert api.read(address) == api.predict(survey, {"data": [{"level": 2}]})
    assert "'Gender'" in refusal(api.get(f"{address}&Gender=Male"), 422)
    assert "not both" in refusal(api.get(f"{address}&dataset={survey['dataset']}"), 422)


def test_an_option_of_the_other_kind_is_refused(api, line, scotch):
    assert api.table(scotch, "correlations", interval="eti")
    assert "'interval'" in refusal(api.get(f"/v1/jobs/{line['id']}/correlations?interval=eti"), 422)


def test_a_question_goes_in_the_address(api, scotch, line):
    body = {"all": ["Macallan", "Knockando"], "given": {"Chivas Regal": 1}}
    by_get = api.table(scotch, "probability", all=body["all"], **{"given.Chivas Regal": 1})
    assert by_get == api.predict(scotch, body, "probability")
    assert by_get != api.table(scotch, "probability", all=body["all"])
    body = {"data": {"x": [1, 2]}, "samples": 3}
    assert api.table(line, "simulate", x=[1, 2], samples=3) == api.predict(line, body, "simulate")
