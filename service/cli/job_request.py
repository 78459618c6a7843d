"""From the options of `bayesd fit` to the body of a job."""

import csv
import json
import re
from pathlib import Path
from typing import Any

from service.cli.startup import CommandError

# The last "=" that is outside brackets: terms and priors may both hold one inside theirs.
_TERM_AND_PRIOR = re.compile(r"(.+)=(?![^(]*\))(?![^{]*\})(.+)", re.DOTALL)


def name_value_pairs(option: str, texts: list[str]) -> list[tuple[str, str]]:
    pairs = []
    for text in texts:
        if (match := _TERM_AND_PRIOR.fullmatch(text)) is None:
            raise CommandError(f"{option} takes NAME=VALUE, not {text!r}.")
        pairs.append((match[1].strip(), match[2]))
    return pairs


def job_request(
    spec: Path | None,
    formula: str | None,
    items: str | None,
    covariates: str | None,
    priors: list[str],
    seed: int | None,
) -> dict[str, Any]:
    request = _read_spec(spec) if spec else {}
    model = request.setdefault("model", {})
    given = {
        "formula": formula,
        "items": items and next(csv.reader([items], skipinitialspace=True)),
        "covariates": covariates,
    }
    model |= {name: value for name, value in given.items() if value is not None}
    is_regression = (
        model.setdefault("kind", "regression" if "formula" in model else "probit") != "probit"
    )
    for name, text in name_value_pairs("--prior", priors):
        model.setdefault("priors" if is_regression else "prior", {})[name] = _prior(text.strip())
    if seed is not None:
        request.setdefault("sampling", {})["seed"] = seed
    return request


def _read_spec(path: Path) -> dict[str, Any]:
    request = _parse(path.read_bytes(), str(path))
    if not isinstance(request, dict) or not all(
        isinstance(request.get(part, {}), dict) for part in ("model", "sampling")
    ):
        raise CommandError(f'{path} should hold a job, such as {{"model": {{"kind": "probit"}}}}.')
    return {name: value for name, value in request.items() if name not in ("data", "dataset")}


def _prior(text: str) -> Any:
    """A family is text. Objects, arrays and numbers are JSON."""
    if text[:1].isalpha():
        return text
    if "value" in text and not text.startswith("{"):
        raise CommandError(f"Write a log-density as JSON: {json.dumps({'log_density': text})}.")
    return _parse(text, f"The prior {text!r}")


def _parse(text: str | bytes, source: str) -> Any:
    try:
        return json.loads(text)
    except ValueError as error:
        raise CommandError(f"{source} is not JSON: {error}.") from error
