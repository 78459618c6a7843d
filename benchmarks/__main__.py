"""`scripts/benchmark [NAME ...]` runs these benchmarks, or all, and prints a Markdown table."""

import importlib
import sys

from threadpoolctl import threadpool_limits

NAMES = (
    "features",
    "probit",
    "scotch_service",
    "probit_surveys",
    "probit_recovery",
    "tetrachoric",
    "regression",
    "regression_service",
    "client",
    "checks",
    "families",
    "comparison",
    "families_service",
    "files",
    "load",
    "sharing",
    "flood",
    "large_jobs",
)


def main(names: list[str]) -> None:
    if unknown := set(names) - set(NAMES):
        sys.exit(f"No benchmark {', '.join(unknown)}. Choose from {', '.join(NAMES)}.")
    threadpool_limits(1)
    for name in names or NAMES:
        print(f"\n### {name}\n\n| Measure | Result | Target | Detail |\n|---|---|---|---|")
        for figure in importlib.import_module(f"benchmarks.{name}").run():
            value = f"{figure.value:,.0f}" if figure.value >= 100 else f"{figure.value:.3g}"
            cells = figure.what, f"{value} {figure.unit}".strip(), figure.target, figure.detail
            print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
