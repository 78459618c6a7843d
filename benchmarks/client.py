"""What the Python client adds to a fit, beside the fewest requests that plain HTTP needs."""

import statistics
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

import bayesd
from benchmarks.figure import Figure
from benchmarks.harness import embedded, seconds
from tests.support.requests import LINE, SCOTCH
from tests.support.server import Client

CASES = (
    ("The straight line", LINE, {"kind": "regression", "formula": "y ~ x"}, 21),
    ("Scotch", SCOTCH, {"kind": "probit"}, 7),
)


def run() -> Iterator[Figure]:
    with (
        embedded() as process,
        bayesd.connect(process.url, trust_env=False) as server,
        warnings.catch_warnings(action="ignore", category=bayesd.NoteWarning),
    ):
        for name, path, model, repeats in CASES:
            frame = pd.read_csv(path)
            # Each seed runs both ways in turn, and so does the same work. The first warms up.
            pairs = [
                (
                    seconds(_by_http, process.client, path, model, seed),
                    seconds(_by_client, server, frame, model, seed),
                )
                for seed in range(1 + repeats)
            ][1:]
            plain = 1000 * statistics.median(by_http for by_http, _ in pairs)
            added = 1000 * statistics.median(by_client - by_http for by_http, by_client in pairs)
            yield Figure(
                f"{name}: what the client adds, from upload to summary",
                added,
                "ms",
                at_most=round(max(50, plain / 10)),
                detail=f"to {plain:,.0f} ms; medians of {repeats} seeds",
            )


def _by_http(api: Client, path: Path, model: dict[str, Any], seed: int) -> None:
    job = api.fit({"dataset": api.upload(path), "model": model, "sampling": {"seed": seed}})
    api.table(job, "summary")


def _by_client(
    server: bayesd.Server, frame: pd.DataFrame, model: dict[str, Any], seed: int
) -> None:
    server.fit(data=frame, seed=seed, **model).table("summary")
