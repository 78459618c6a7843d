"""A parameter that an address does not take is refused, and predictions work by GET."""

import io
import re

import pandas as pd
import pytest

from tests.service.test_results import READERS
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
    body = {"data": {"x": [10, 20]}, "versus": {"x": [5]}}
    by_get = api.table(line, "contrast", x=[10, 20], **{"versus.x": 5})
    assert by_get == api.predict(line, body, "contrast")
    body = {"data": {"x": [1, 2]}, "samples": 3}
    assert api.table(line, "simulate", x=[1, 2], samples=3) == api.predict(line, body, "simulate")


@pytest.mark.parametrize("format", ["json", "csv", "xlsx", "parquet"])
def test_echo_repeats_the_columns_that_were_sent(api, line, format):
    sent = {"x": [1, 2], "row": ["a", "b"], "day": ["2024-01-31", None]}
    address = f"/v1/jobs/{line['id']}/simulate?echo=true&format={format}"
    answer = api.post(address, json={"data": sent, "samples": 2})
    table = (READERS | {"json": pd.read_json})[format](io.BytesIO(answer.content))
    assert list(table) == ["sample", "row", "y", "x", "row_", "day"]
    assert table[["row", "x", "row_"]].to_numpy().tolist() == [[0, 1, "a"], [1, 2, "b"]] * 2
    assert table["day"].fillna("").tolist() == ["2024-01-31", ""] * 2


def test_echo_has_a_row_for_each_respondent_where_rows_are_picks(api):
    data = {"who": [1, 1, 2, 3, 3, 4], "pick": ["a", "b", "b", "a", "c", "c"]}
    job = api.fit(
        {"data": data, "model": {"kind": "probit", "items": {"column": "pick", "id": "who"}}}
    )
    rows = api.predict(job, {"data": {"who": [9, 9, 7], "pick": ["a", "b", "c"]}}, echo=True)
    assert [(str(row["who"]), row["item"]) for row in rows] == [("9", "c"), ("7", "a"), ("7", "b")]


def test_echo_counts_towards_the_limit(api, line):
    body = {"data": [{"x": 1, "remark": "a" * 50_000}], "samples": 10_000}
    answer = api.post(f"/v1/jobs/{line['id']}/simulate?echo=true", json=body)
    assert "`echo`" in refusal(answer, 413)
