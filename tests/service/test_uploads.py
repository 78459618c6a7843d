"""Files on their way in, through a real server."""

import numpy as np
import pandas as pd
import pytest

from tests.support.server import ok, refusal

VERSIONS = {"1.1": 10, "1.10": 20, "1.2": 30}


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


def test_inline_codes_in_quotes_are_picks_as_written(api):
    picks = ["1.1", "1.20", "1.1", "1.20"] * 10
    data = {"who": [1, 1, *range(2, 40)], "pick": picks}
    model = {"kind": "probit", "items": {"id": "who", "column": "pick"}}
    job = api.fit({"data": data, "model": model, "sampling": {"draws": 50}})
    assert [row["item"] for row in api.table(job, "rates")] == ["1.1", "1.20"]
