"""Schemathesis sends what the OpenAPI schema allows, and some of what it does not."""

import subprocess
import sys

import pytest

from tests.support.requests import line_job, small_probit_job
from tests.support.server import Server

CHECKS = (
    "not_a_server_error,status_code_conformance,content_type_conformance,"
    "response_schema_conformance"
)


@pytest.mark.slow
@pytest.mark.parametrize("make_job", [small_probit_job, line_job])
def test_no_server_error_and_no_answer_outside_the_schema(make_job, postgresql, tmp_path):
    # One kind on each database, since PostgreSQL refuses values that SQLite takes.
    database_url = postgresql.new_database() if make_job is line_job else ""
    with Server(data_dir=tmp_path, database_url=database_url) as server:
        job = server.client.fit(make_job("known", draws=200, target_ess=10))
        # Real ids, or all the results' routes would only ever answer 404.
        (tmp_path / "schemathesis.toml").write_text(
            f'[parameters]\n"path.job_id" = "{job["id"]}"\n"path.name" = "known"\n'
            f'"path.dataset_id" = "{job["dataset"]}"\n'
        )
        command = [
            *(sys.executable, "-m", "schemathesis.cli", "run", f"{server.url}/openapi.json"),
            *("--checks", CHECKS, "--phases", "examples,fuzzing", "--max-examples", "15"),
            *("--seed", "1"),
        ]
        # Deleting goes last, with extending, whose long runs would slow all the rest.
        last = "^(delete|extend)_"
        for selection in ("--exclude-operation-id-regex", "--include-operation-id-regex"):
            run = [*command, selection, last]
            done = subprocess.run(run, cwd=tmp_path, capture_output=True, text=True)
            assert done.returncode == 0, done.stdout[-8000:] + done.stderr
        assert "/summary 200" in server.log
        assert "DELETE /v1/jobs/{job_id} 204" in server.log
