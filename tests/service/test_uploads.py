"""Files on their way in, through a real server."""

import gzip

import numpy as np
import pandas as pd
import pytest

from tests.support.server import Server, ok, refusal

VERSIONS = {"1.1": 10, "1.10": 20, "1.2": 30}
FORM = "multipart/form-data"
CUT_SHORT = b'--x\r\nContent-Disposition: form-data; name="file"; filename="a"\r\n\r\na\n1\n2'


@pytest.mark.parametrize("is_form", [False, True])
def test_a_file_of_many_parts_arrives_whole(either, is_form):
    generator = np.random.default_rng(0)
    frame = pd.DataFrame({"x": generator.normal(size=150_000)})
    frame["shop"] = generator.choice(["north", "south"], len(frame))
    frame["y"] = 2 * frame["x"] + (frame["shop"] == "south") + generator.normal(size=len(frame))
    content = frame.to_csv(index=False).encode()
    if is_form:
        dataset = ok(either.post("/v1/datasets", files={"file": content}))["id"]
    else:
        dataset = either.upload(content)
    model = {"kind": "regression", "formula": "y ~ x + shop"}
    job = either.fit({"dataset": dataset, "model": model, "sampling": {"seed": 1}})
    summary = pd.DataFrame(either.table(job, "summary"))[:3]
    design = np.column_stack([np.ones(len(frame)), frame["x"], frame["shop"] == "south"])
    exact = np.linalg.lstsq(design, frame["y"])[0]
    assert either.read(f"/v1/datasets/{dataset}")["rows"] == len(frame)
    assert ((summary["mean"] - exact).abs() < 5 * summary["mcse"]).all()


def test_codes_stay_apart_from_upload_to_prediction(api):
    rows = [
        f"{code},{mean + noise}" for code, mean in VERSIONS.items() for noise in (-0.1, 0.1) * 9
    ]
    model = {"kind": "regression", "formula": "y ~ C(v)"}
    job = api.fit({"dataset": api.upload("\n".join(["v,y", *rows])), "model": model})
    assert [note["code"] for note in job["notes"]] == ["codes", "similar_categories"]
    for code, mean in VERSIONS.items():
        answers = [
            api.predict(job, {"data": [{"v": code}]}),
            api.table(job, "predict", v=code),
            api.table(job, "predict", dataset=api.upload(f"v\n{code}\n", text="v")),
        ]
        assert [round(row["mean"]) for (row,) in answers] == [mean] * 3
    as_number = api.post(f"/v1/jobs/{job['id']}/predict", json={"data": [{"v": 1.10}]})
    assert "'1.1', '1.10'" in refusal(as_number, 422)


@pytest.mark.parametrize("query", ["text=a,b", "text=a&text=b"])
def test_several_columns_can_be_kept_as_text(api, query):
    columns = ok(api.post(f"/v1/datasets?{query}", content="a,b,c\n1,2,3\n"))["columns"]
    assert [column["type"] for column in columns] == ["text", "text", "integer"]


@pytest.mark.parametrize(
    ("sent", "name"),
    [
        ({"content": "x\n1\n2"}, None),
        ({"content": "x\n1\n2", "params": {"name": "Wave 2"}}, "Wave 2"),
        ({"files": {"file": ("Köln.csv", "x\n1\n2")}, "data": {"name": ""}}, "Köln.csv"),
        ({"files": {"file": ("a.csv", "x\n1\n2")}, "data": {"name": "Wave 3"}}, "Wave 3"),
        ({"files": {"file": ("\x1b" + "a" * 300, "x\n1\n2")}}, "a" * 200),
    ],
    ids=["body", "query", "file", "field", "long"],
)
def test_a_dataset_has_the_name_given_or_its_files(api, sent, name):
    dataset = ok(api.post("/v1/datasets", **sent))
    assert (dataset["name"], api.read("/v1/datasets", limit=1)) == (name, [dataset])


def test_a_form_may_hold_the_options(api):
    file = {"file": b"a;b;c;d\n1.234;2;3;4\n"}
    assert "`decimal`" in refusal(api.post("/v1/datasets", files=file), 422)
    options = {"decimal": ",", "text": ["b", "c"], "sheet": ""}
    columns = ok(api.post("/v1/datasets?delimiter=semicolon", files=file, data=options))["columns"]
    assert [column["type"] for column in columns] == ["integer", "text", "text", "integer"]


@pytest.mark.parametrize(
    ("form", "cause"),
    [
        ({"files": [("file", b"a\n1\n"), ("file", b"a\n2\n")]}, "one file"),
        ({"files": {"file": (None, b"a\n1\n")}}, "one file"),
        ({"files": {"file": b""}}, "empty"),
        ({"files": {"file": b"a\n1\n"}, "data": {"decimel": ","}}, "'decimel'"),
        ({"files": {"file": b"a\n1\n"}, "data": {"header_row": "top"}}, "`header_row`"),
        ({"files": {"file": b"a\n1\n", "sheet": (None, b"\xff")}}, "cannot be read"),
        ({"content": b"a\n1\n", "headers": {"Content-Type": FORM}}, "cannot be read"),
        ({"content": b"a\n1\n", "headers": {"Content-Type": f"{FORM}; boundary=x"}}, "one file"),
        ({"content": CUT_SHORT, "headers": {"Content-Type": f"{FORM}; boundary=x"}}, "one file"),
    ],
)
def test_a_form_that_would_be_read_in_part_is_refused(api, form, cause):
    assert cause in refusal(api.post("/v1/datasets", **form), 422)


def test_inline_codes_in_quotes_are_picks_as_written(api):
    picks = ["1.1", "1.20", "1.1", "1.20"] * 10
    data = {"who": [1, 1, *range(2, 40)], "pick": picks}
    model = {"kind": "probit", "items": {"id": "who", "column": "pick"}}
    job = api.fit({"data": data, "model": model, "sampling": {"draws": 50}})
    assert [row["item"] for row in api.table(job, "rates")] == ["1.1", "1.20"]


def test_a_missing_code_stops_only_the_model_that_uses_it(api):
    x = np.arange(40) % 10
    frame = pd.DataFrame({"x": np.where(np.arange(40) == 2, -99, x), "z": x, "y": 4 * x + x % 2})
    content = gzip.compress(frame.to_csv(index=False).encode())
    model, dataset = {"kind": "regression", "formula": "y ~ x"}, api.upload(content)
    api.fit({"dataset": dataset, "model": model | {"formula": "y ~ z"}})
    for rows in ({"dataset": dataset}, {"data": frame.to_dict("list")}):
        assert "`missing`" in refusal(api.post("/v1/jobs", json=rows | {"model": model}), 422)
    for rows in (
        {"dataset": api.upload(content, missing="-99")},
        {"data": frame.to_dict("list"), "read": {"missing": [-99]}},
        {"data": frame.to_dict("list"), "read": {"skip_rows": "4"}},
    ):
        slope = api.table(api.fit(rows | {"model": model}), "summary")[1]
        assert slope["mean"] == pytest.approx(4, abs=0.1)


def test_reading_options_beside_a_dataset_are_refused(api):
    request = {"dataset": api.upload("a\n1\n0\n"), "model": {"kind": "probit"}}
    answer = api.post("/v1/jobs", json=request | {"read": {"missing": "1"}})
    assert "`read` goes with `data`" in refusal(answer, 422)


def test_a_request_of_empty_arrays_is_refused_unparsed(api):
    body = '{"model": {"kind": "probit"}, "data": [' + "[]," * 4_000_000 + "[]]}"
    assert "mostly empty" in refusal(api.post("/v1/jobs", content=body), 422)


def test_a_stored_job_opens_although_its_names_are_past_the_limit(tmp_path):
    data = {"a" * 1500: [0, 1, 1] * 10, "b": [1, 0] * 15}
    request = {"data": data, "model": {"kind": "probit"}, "sampling": {"draws": 50}}
    with Server(data_dir=tmp_path, max_name_length=2000) as server:
        job = server.client.fit(request)
    with Server(data_dir=tmp_path) as server:
        assert "NAME_LENGTH" in refusal(server.client.post("/v1/jobs", json=request), 413)
        assert len(server.client.predict(job, {"data": [{"b": 1}]})) == 1
