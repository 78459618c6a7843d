"""Every feature through each interface, on a small and a large input that nothing is tuned to."""

import io
import json
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from benchmarks.figure import Figure
from benchmarks.harness import MODES, download, seconds, timed
from tests.support.server import Server, ok, run_command


class Case(NamedTuple):
    name: str
    frame: pd.DataFrame
    model: dict[str, Any]
    new_rows: pd.DataFrame


def _people(rows: int) -> tuple[np.random.Generator, pd.DataFrame]:
    generator = np.random.default_rng(rows)
    region = generator.choice(["north", "east", "south", "west"], rows)
    return generator, pd.DataFrame({"age": generator.integers(18, 90, rows), "region": region})


def _survey(rows: int, items: int) -> Case:
    """Yes/No answers, a twentieth of them blank, with two covariates."""
    generator, people = _people(rows)
    tastes = generator.normal(size=(rows, 4)) @ generator.normal(0, 0.4, (4, items))
    tastes += np.outer(people["age"] - 50, generator.normal(0, 0.01, items))
    picks = tastes + generator.normal(size=(rows, items)) > generator.uniform(0, 1.8, items)
    answers = pd.DataFrame(np.where(picks, "Yes", "No")).add_prefix("brand")
    frame = people.join(answers.where(generator.random(picks.shape) > 0.05))
    model = {"kind": "probit", "covariates": "age + region"}
    return Case(f"probit {rows:,} × {items}", frame, model, frame.iloc[: rows // 20, : items // 2])


def _prices(rows: int, columns: int) -> Case:
    generator, people = _people(rows)
    frame = people.join(pd.DataFrame(generator.gamma(2, size=(rows, columns))).add_prefix("x"))
    frame["y"] = 0.1 * frame["age"] + frame["x0"] + generator.normal(size=rows)
    model = {"kind": "regression", "formula": "y ~ . + age:region", "priors": {"*": "cauchy(0, 2)"}}
    return Case(f"regression {rows:,} × {columns}", frame, model, frame[: rows // 5])


def run() -> Iterator[Figure]:
    cases = [_survey(400, 6), _survey(8_000, 36), _prices(200, 2), _prices(200_000, 30)]
    times: dict[str, list[float]] = {}
    for start in MODES.values():
        with start() as server:
            for case in cases:
                for feature, spent in _over_http(server, case):
                    times.setdefault(f"{case.name}: {feature}", []).append(1000 * spent)
    for what, (embedded, distributed) in times.items():
        yield Figure(what, embedded, "ms", detail=f"{distributed:,.0f} ms on PostgreSQL and Redis")
    for case in cases:
        yield Figure(f"{case.name}: `bayesd fit --out`", _command_seconds(case), "s")


def _files(frame: pd.DataFrame) -> Iterator[tuple[str, bytes]]:
    sheet, some_rows = io.BytesIO(), frame[:10_000]
    some_rows.to_excel(sheet, index=False)
    yield f"XLSX of {len(some_rows):,} rows", sheet.getvalue()
    yield f"JSON of {len(some_rows):,} rows", some_rows.to_json(orient="records").encode()
    yield "Parquet", frame.to_parquet()
    yield "CSV", frame.to_csv(index=False).encode()


def _over_http(server: Server, case: Case) -> Iterator[tuple[str, float]]:
    api = server.client
    for form, content in _files(case.frame):
        spent, dataset = timed(api.upload, content)
        yield f"upload {form}", spent
    spent, job = timed(api.fit, {"dataset": dataset, "model": case.model, "sampling": {"seed": 1}})
    assert job["status"] == "succeeded"
    yield "fit", spent
    address = f"/v1/jobs/{job['id']}"
    for name in [*(table["name"] for table in api.table(job, "tables")), "workbook", "report"]:
        yield f"`{name}`", seconds(download, server, f"{address}/{name}")
    for format in ("csv", "parquet", "netcdf"):
        yield f"`draws` as {format}", seconds(download, server, f"{address}/draws", format=format)
    rows = {"dataset": api.upload(case.new_rows.to_parquet())}
    questions = {"predict": rows, "simulate": rows}
    if case.model["kind"] == "probit":
        questions["probability"] = rows | {"all": list(case.frame)[-3:]}
    for name, body in questions.items():
        yield f"`{name}` {len(case.new_rows):,} rows", seconds(api.predict, job, body, name)
    longer = {"sampling": {"draws": job["progress"]["draws"] * 5 // 4}}
    yield (
        "extend by a quarter",
        seconds(lambda: api.finish(ok(api.post(f"{address}/extend", json=longer)))),
    )


def _command_seconds(case: Case) -> float:
    with tempfile.TemporaryDirectory() as folder:
        table, spec = Path(folder, "table.csv"), Path(folder, "job.json")
        case.frame.to_csv(table, index=False)
        spec.write_text(json.dumps({"model": case.model, "sampling": {"seed": 1}}))
        spent, done = timed(run_command, "fit", table, "--spec", spec, "--out", Path(folder, "out"))
    assert done.returncode == 0, done.stderr
    return spent
