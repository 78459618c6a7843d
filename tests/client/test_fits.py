"""The client against a real server."""

import html
import sys
import warnings

import numpy as np
import pandas as pd
import pytest

import bayesd
from bayesd.server import SAMPLING_FIELDS
from models.sampling import Sampling
from tests.support.requests import LINE, SCOTCH

pytestmark = pytest.mark.filterwarnings("ignore::bayesd.NoteWarning")


def datasets(running):
    return [dataset["id"] for dataset in running.api.read("/v1/datasets", limit=1000)]


def test_a_frame_a_file_a_dataset_and_a_dict_give_the_same_fit(server, running, points, line):
    summary = line.table("summary", level=0.8)
    by_http = pd.DataFrame(running.api.table(line.job, "summary", level=0.8))
    assert summary.lower.tolist() == by_http.lower.tolist()
    columns = {name: cells.to_numpy() for name, cells in points.items()}
    for data in (LINE, server.upload(points), columns):
        fit = server.regression("y ~ x", data, seed=np.int64(1))
        np.testing.assert_allclose(fit.table("summary")["mean"], summary["mean"], rtol=1e-6)


def test_every_field_of_sampling_is_sent_as_one():
    assert set(Sampling.model_fields) <= SAMPLING_FIELDS


def test_types_and_the_order_of_categories_survive(server, running):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "y": random.normal(size=90),
            "size": pd.Categorical(["S", "M", "L"] * 30, ["S", "M", "L"]),
            "grade": pd.Categorical(random.choice([1, 2], 90), [2, 1]),
            'shop, "old"': random.choice(["1.1", "1.10"], 90),
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(random.permutation(90), "D"),
            "mixed": ["-", *random.normal(size=89).tolist()],
            5: random.normal(size=90),
        },
        index=pd.Index(random.permutation(90), name="id"),
    )
    untouched = frame.copy()
    formula = 'y ~ size + grade + C(`shop, "old"`) + day + mixed + `5`'
    fit = server.regression(formula, frame, read={"missing": "-"})
    terms = fit.table("summary").term.dropna().tolist()
    levels = [term[term.index("[") :] for term in terms if "[" in term]
    assert levels == ["[T.M]", "[T.L]", "[T.1]", "[T.1.10]"]
    assert len(terms) == 1 + len(levels) + 3
    pd.testing.assert_frame_equal(frame, untouched)
    in_one_shop = frame[1:].loc[lambda rows: rows['shop, "old"'] == "1.10"].drop(columns="y")
    assert len(fit.predict(in_one_shop)) == len(in_one_shop)
    dataset = running.api.read(f"/v1/datasets/{fit.job['dataset']}")
    assert [column["name"] for column in dataset["columns"]] == list(map(str, frame))


def test_predictions_take_options_and_leave_no_dataset(running, line):
    before = datasets(running)
    found = line.predict(pd.DataFrame({"x": [10, 20]}, index=[7, 3]), level=0.5)
    by_http = running.api.predict(line.job, {"data": {"x": [10, 20]}}, level=0.5)
    assert found.to_dict("records") == by_http
    assert line.predict(pd.DataFrame({"x": [10, 20]}), echo=True).x.tolist() == [10, 20]
    assert len(line.simulate({"x": [1, 2]}, samples=3, seed=4)) == 6
    assert datasets(running) == before


def test_a_contrast_of_one_unit_is_the_slope(line):
    found = line.contrast(pd.DataFrame({"x": [3.0]}), pd.DataFrame({"x": [2.0]}))
    assert found["mean"][0] == pytest.approx(line.table("draws")["x"].mean(), rel=0.01)


def test_compare_puts_the_better_fit_first(server, points, line):
    flat = server.regression("y ~ 1", points)
    assert server.compare(flat, line.id).job.tolist() == [line.id, flat.id]


def test_a_read_only_key_predicts_from_a_frame(running, line):
    rows = pd.DataFrame({"x": [10.25, 20]})
    with bayesd.connect(running.url, running.reader, trust_env=False) as server:
        assert server.latest("line").predict(rows).equals(line.predict(rows))


def test_a_probit_answers_a_question(server, running):
    fit = server.probit(pd.read_csv(SCOTCH)[:300], items=pd.Index(["J&B", "Chivas Regal"]))
    question = {"all": ["J&B"], "given": {"Chivas Regal": 1}}
    by_http = running.api.predict(fit.job, question, "probability")
    assert fit.probability(**question).probability[0] == by_http[0]["probability"]


@pytest.mark.parametrize("name", ["a/b?c=%20#d", ".."])
def test_latest_takes_any_name(server, points, name):
    fit = server.regression("y ~ x", points, name=name)
    assert server.latest(name).id == fit.id


def test_a_refusal_has_the_servers_message_and_leaves_no_dataset(server, running, points):
    before = datasets(running)
    with pytest.raises(bayesd.RefusalError, match="'nope'") as raised:
        server.regression("y ~ nope", points)
    assert raised.value.status == 422
    with pytest.raises(bayesd.RefusalError, match=r"model\.sead"):
        server.regression("y ~ x", points, sead=1)
    with pytest.raises(TypeError, match="DataFrame"):
        server.probit(points.to_numpy())
    assert datasets(running) == before


def test_too_large_an_upload_is_refused_and_not_taken_for_an_outage(server):
    with pytest.raises(bayesd.RefusalError, match="BAYESD_MAX_UPLOAD_BYTES"):
        server.upload(pd.DataFrame({"x": np.random.default_rng(0).random(2_000_000)}))


def test_notes_are_warnings_at_the_users_line(server, points):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        fit = server.regression("y ~ x", points.assign(x=points.x.shift()))
    assert fit.notes
    assert [(each.category, str(each.message), each.filename) for each in caught] == [
        (bayesd.NoteWarning, f"{note['code']}: {note['message']}", __file__) for note in fit.notes
    ]


def test_an_unconverged_job_raises_unless_allowed_and_can_be_extended(server, points):
    with pytest.raises(bayesd.UnconvergedError) as raised:
        server.regression("y ~ x", points, draws=10)
    assert raised.value.fit.extend(target_ess=400).status == "succeeded"
    fit = server.regression("y ~ x", points, sampling={"draws": 10}, allow_unconverged=True)
    assert len(fit.table("draws")) == 40


def test_a_job_that_is_not_awaited_can_be_cancelled_and_deleted(server, points):
    fit = server.regression("y ~ x", points, wait=False, draws=10**6, thin=1000, max_seconds=60)
    server.job(fit.id).cancel()
    with pytest.raises(bayesd.JobError, match="cancelled"):
        fit.wait()
    fit.delete()
    with pytest.raises(bayesd.RefusalError):
        fit.refresh()


def test_progress_shows_in_a_notebook_but_not_in_a_log(server, points, capsys, monkeypatch):
    monkeypatch.delitem(sys.modules, "ipykernel", raising=False)
    server.regression("y ~ x", points)
    assert capsys.readouterr().err == ""
    monkeypatch.setitem(sys.modules, "ipykernel", sys)
    server.regression("y ~ x", points)
    assert "%|" in capsys.readouterr().err


def test_arviz_gets_the_draws(line):
    data = line.to_arviz(["log_likelihood"])
    slopes = data.posterior["beta"].sel(term="x").to_numpy()
    np.testing.assert_array_equal(slopes.ravel(), line.table("draws")["x"])
    assert data.log_likelihood["y"].shape == (*slopes.shape, 20)


def test_a_notebook_gets_the_report_in_a_frame_of_its_own(line):
    report = line.report()
    assert report.html.lower().startswith("<!doctype html>")
    assert html.unescape(report._repr_html_().split('srcdoc="')[1].split('"')[0]) == report.html


def test_a_refused_download_spares_the_earlier_file(line, tmp_path):
    path = tmp_path / "summary.csv"
    line.download("summary", path, format="csv")
    with pytest.raises(bayesd.RefusalError):
        line.download("summary", path, format="nope")
    assert len(pd.read_csv(path)) == 3
    assert list(tmp_path.iterdir()) == [path]
