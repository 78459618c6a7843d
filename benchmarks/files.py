"""Large files in and out."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from analysis.limits import Limits
from analysis.reading.files import read_file
from analysis.reading.options import ReadOptions
from benchmarks import datasets
from benchmarks.figure import Figure
from benchmarks.harness import MB, download, embedded, median_seconds, timed, watching_memory
from benchmarks.regression import simulated

TABLES = {
    "long decimals": lambda megabytes: simulated(2_450 * megabytes, 20),
    "short decimals": lambda megabytes: simulated(6_400 * megabytes, 20).round(4),
    "0/1 answers": lambda megabytes: datasets.market(10_000 * megabytes, 50).frame(),
}


def run() -> Iterator[Figure]:
    for kind in TABLES:
        yield from _intake(kind)
    yield from _export()


def _intake(kind: str) -> Iterator[Figure]:
    costs = []
    with tempfile.TemporaryDirectory() as folder:
        header, _, body = TABLES[kind](10).to_csv(index=False).partition("\n")
        for copies in (1, 10):
            path = Path(folder, "table.csv")
            path.write_text(f"{header}\n{body * copies}")
            with embedded() as server:
                server.client.upload(b"a,b\n1,2\n")
                with watching_memory(server) as memory:
                    server.client.upload(path)
                costs.append((median_seconds(server.client.upload, path), memory))
        library, size = median_seconds(pd.read_csv, path), path.stat().st_size
        reading = median_seconds(read_file, path, ReadOptions(), Limits())
    (small_seconds, small_memory), (large_seconds, large_memory) = costs
    yield Figure(
        f"Reading {size / MB:.0f} MB of {kind}, over `pandas.read_csv`",
        reading / library,
        "×",
        at_most=3,
        detail=f"{reading:.2f} s against {library:.2f} s",
    )
    yield Figure(
        "… with the upload and the commit to disk",
        large_seconds / library,
        "×",
        at_most=3,
        detail=f"{large_seconds:.2f} s",
    )
    yield Figure(
        "… its time over a tenth of the file's", large_seconds / small_seconds, "×", at_most=10
    )
    yield Figure(
        "… its memory over a tenth of the file's",
        large_memory.added / small_memory.added,
        "×",
        at_most=10,
        detail=f"{large_memory.added / MB:.0f} MB added",
    )


def _export() -> Iterator[Figure]:
    request = {
        "data": simulated(500, 48).to_dict("list"),
        "model": {"kind": "regression", "formula": "y ~ ."},
        "sampling": {"draws": 500 * MB // (4 * 50 * 8)},
    }
    with embedded() as server:
        job = server.client.fit(request)
        for format in ("csv", "json", "parquet", "netcdf"):
            server.kill()  # memory left over from the last step would hide this one's
            server.start()
            server.wait_until_ready()
            with watching_memory(server) as memory:
                spent, size = timed(download, server, f"/v1/jobs/{job['id']}/draws", format=format)
            yield Figure(
                f"Memory added by exporting 500 MB of draws as {format}",
                memory.added / MB,
                "MB",
                at_most=150,
                detail=f"{size / MB:,.0f} MB in {spent:.0f} s",
            )
