"""Make the README's pictures from a fit of the Scotch survey: `python -m scripts.pictures`."""

import io
from pathlib import Path

import httpx
from PIL import Image

from service.server import temporary_service

ROOT = Path(__file__).parents[1]
PLOTS = ("heatmap", "map")


def fit_scotch(client: httpx.Client) -> str:
    """The finished job's address."""
    survey = (ROOT / "examples" / "scotch.csv").read_bytes()
    dataset = client.post("/v1/datasets", content=survey).raise_for_status().json()
    request = {"dataset": dataset["id"], "model": {"kind": "probit"}, "sampling": {"seed": 1}}
    job = client.post("/v1/jobs", json=request).raise_for_status().json()
    while job["finished_at"] is None:
        job = client.get(f"/v1/jobs/{job['id']}?wait=60").raise_for_status().json()
    return f"/v1/jobs/{job['id']}"


def main() -> None:
    folder = ROOT / "docs" / "pictures"
    folder.mkdir(exist_ok=True)
    with (
        temporary_service() as (url, key),
        httpx.Client(base_url=url, auth=("", key), timeout=None, trust_env=False) as client,
    ):
        address = fit_scotch(client)
        for plot in PLOTS:
            png = client.get(f"{address}/plots/{plot}.png").raise_for_status().content
            # A palette makes the file much smaller.
            picture = Image.open(io.BytesIO(png)).convert("RGB")
            picture = picture.quantize(method=Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE)
            picture.save(folder / f"{plot}.png", optimize=True)


if __name__ == "__main__":
    main()
