import json
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest

from service.cli.fit import job_request
from service.cli.startup import CommandError
from tests.support.programs import eventually
from tests.support.requests import LINE, SCOTCH, line_job
from tests.support.server import Server, run_command


def test_fit_runs_its_own_service_and_saves_the_results(tmp_path):
    out, untouched = tmp_path / "out", tmp_path / "data"
    priors = ["--prior", "center(x)=uniform(0, 0.3)", "--prior", "sigma=jeffreys"]
    options = ["--formula", "y ~ center(x)", *priors, "--seed", 1, "--out", out]
    done = run_command("fit", LINE, *options, data_dir=untouched)
    assert done.returncode == 0, done.stderr
    assert "succeeded" in done.stdout
    slope = pd.read_csv(out / "summary.csv", index_col="term").loc["center(x)"]
    assert abs(slope["mean"] - 0.2619) < 4 * slope["mcse"]
    assert not untouched.exists()


def test_fit_uses_a_server_and_fails_unless_converged(embedded, tmp_path):
    spec = tmp_path / "job.json"
    spec.write_text(json.dumps({"name": "from-a-file", "sampling": {"draws": 10}}))
    options = ["--items", "Glenlivet, Macallan", "--spec", spec, "--url", embedded.url]
    done = run_command("fit", SCOTCH, *options)
    assert (done.returncode, "unconverged" in done.stdout) == (1, True)
    [job] = embedded.client.read("/v1/jobs", name="from-a-file")
    assert job["model"]["items"] == ["Glenlivet", "Macallan"]
    assert job["id"] in done.stdout


@pytest.mark.slow
def test_fit_follows_its_job_through_a_restart_of_the_server(tmp_path):
    spec = tmp_path / "job.json"
    spec.write_text(json.dumps({"sampling": {"draws": 2000}}))
    with Server(data_dir=tmp_path) as server, ThreadPoolExecutor() as pool:
        done = pool.submit(run_command, "fit", SCOTCH, "--spec", spec, "--url", server.url)
        eventually(lambda: server.client.read("/v1/jobs", status="running"))
        time.sleep(0.3)  # for the answer to the submission to arrive
        server.signal_all(signal.SIGTERM)
        server.process.wait()
        server.start()
        assert "4 chains of 2,000 draws" in done.result().stdout, done.result().stderr


def test_compare_ranks_jobs(embedded):
    api = embedded.client
    flat, sloped = (
        api.fit(line_job() | {"model": {"kind": "regression", "formula": formula}})["id"]
        for formula in ("y ~ 1", "y ~ x")
    )
    done = run_command("compare", flat, sloped, "--url", embedded.url)
    assert done.stdout.index(sloped) < done.stdout.index(flat), done.stderr
    assert f"{api.read('/v1/compare', job=[flat, sloped])[1]['elpd_diff']:.3f}" in done.stdout


def test_names_stay_text_in_the_terminal(embedded, tmp_path):
    file = tmp_path / "picks.json"
    file.write_text(json.dumps({"[red]a": [0, 1, 1, 0, 1], "\x1b[2Jb": [0, 0, 1, 1, 1]}))
    done = run_command("fit", file, "--url", embedded.url)
    assert "[red]a" in done.stdout
    assert "\\x1b[2Jb" in done.stdout
    assert "\x1b" not in done.stdout


def test_failures_are_one_plain_line(embedded):
    failures = {
        "'nope'": run_command("fit", SCOTCH, "--items", "nope", "--url", embedded.url),
        "NAME=VALUE": run_command("fit", LINE, "--prior", "normal(0, 1)"),
        "BAYESD_MAX_ROWS": run_command("migrate", max_rows="many"),
    }
    for cause, done in failures.items():
        assert done.returncode == 1
        [line] = done.stderr.splitlines()
        assert cause in line


@pytest.mark.parametrize(
    ("option", "expected"),
    [
        ("x = normal(0, 1)", {"x": "normal(0, 1)"}),
        ("poly(x, degree=2)=normal(mean=0, sd=1)", {"poly(x, degree=2)": "normal(mean=0, sd=1)"}),
        ('*={"dist": "flat", "lower": 0}', {"*": {"dist": "flat", "lower": 0}}),
    ],
)
def test_priors_are_split_outside_brackets(option, expected):
    assert job_request(None, {"formula": "y ~ x"}, [option], None)["model"]["priors"] == expected


def test_a_bare_log_density_is_shown_how_to_be_written():
    with pytest.raises(CommandError, match=r'\{"log_density": "-abs\(value\)"\}'):
        job_request(None, {"formula": "y ~ x"}, ["x=-abs(value)"], None)
