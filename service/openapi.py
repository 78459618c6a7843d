"""What /docs shows beyond the routes' own types: examples, keys and error bodies.

Each example runs as it stands.
"""

from typing import Any

from fastapi.openapi.models import Example

from service.errors import MEDIA_TYPE, ProblemDetails
from service.middleware.access import PUBLIC_PATHS

_FILE = {"type": "string", "format": "binary"}

UPLOAD_BODY: dict[str, Any] = {
    "requestBody": {
        "required": True,
        "content": {
            "multipart/form-data": {
                "schema": {"type": "object", "properties": {"file": _FILE}, "required": ["file"]}
            },
            "text/csv": {"schema": {"type": "string"}, "example": "x,y\n1,2.1\n2,3.9\n3,6.2\n"},
            "application/octet-stream": {"schema": _FILE},
        },
    }
}

JOBS = {
    "probit": Example(
        summary="Which drinks go together",
        value={
            "name": "drinks",
            "data": {
                "tea": [1, 1, 0, 0, 1, 0, 1, 0, 0, 1, 0, 1],
                "coffee": [0, 1, 1, 1, 0, 1, 0, 0, 1, 1, 1, 0],
                "cocoa": [1, 0, 0, 0, 1, 1, 1, 0, 0, 0, 0, 0],
                "age": [61, 45, 33, 24, 52, 38, 67, 29, 41, 56, 35, 48],
            },
            "model": {"kind": "probit", "covariates": "age"},
        },
    ),
    "regression": Example(
        summary="A straight line with a symmetric prior on its slope",
        value={
            "name": "line",
            "data": {
                "x": [1, 2, 3, 4, 5, 6, 7, 8],
                "y": [2.1, 3.9, 6.2, 7.7, 10.4, 12, 13.6, 16.3],
            },
            "model": {
                "kind": "regression",
                "formula": "y ~ center(x)",
                "priors": {"center(x)": "symmetric_slope", "sigma": "jeffreys"},
            },
        },
    ),
}

EXTENSIONS = {"longer": Example(summary="More precision", value={"sampling": {"target_ess": 2000}})}


# For each prediction and example job: the body of a POST, and the same as a query.
PREDICTIONS: dict[str, dict[str, tuple[dict[str, Any], dict[str, Any]]]] = {
    "predict": {
        "drinks": ({"data": [{"age": 30, "tea": 1}]}, {"age": 30, "tea": 1}),
        "line": ({"data": [{"x": 10}]}, {"x": 10}),
    },
    "probability": {
        "drinks": (
            {"all": ["tea"], "given": {"coffee": 0}},
            {"all": "tea", "given.coffee": 0},
        )
    },
    "contrast": {
        "drinks": (
            {"data": [{"age": 60}], "versus": [{"age": 30}]},
            {"age": 60, "versus.age": 30},
        )
    },
    "simulate": {
        "drinks": ({"data": [{"age": 30}], "samples": 5}, {"age": 30, "samples": 5}),
        "line": ({"data": [{"x": 10}], "samples": 5}, {"x": 10, "samples": 5}),
    },
}

_PROBLEM = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/ProblemDetails"}}}
_SCHEMES = {
    "bearer": {"type": "http", "scheme": "bearer"},
    "basic": {"type": "http", "scheme": "basic", "description": "The key is the password"},
    "address": {"type": "apiKey", "in": "query", "name": "key", "description": "Read-only keys"},
}


def completed(schema: dict[str, Any]) -> dict[str, Any]:
    """Add what is set in middleware, which FastAPI cannot see."""
    components = schema["components"]
    components["securitySchemes"] = _SCHEMES
    components["schemas"]["ProblemDetails"] = ProblemDetails.model_json_schema()
    for unused in ("HTTPValidationError", "ValidationError"):
        components["schemas"].pop(unused, None)
    for path, operations in schema["paths"].items():
        for operation in operations.values():
            operation["responses"].pop("422", None)
            operation["responses"] |= {
                "4XX": {"description": "Refused: `detail` says why", "content": _PROBLEM},
                "503": {"description": "Not available for the moment", "content": _PROBLEM},
            }
            _add_examples(path, operation)
            if path not in PUBLIC_PATHS:
                operation["security"] = [{name: []} for name in _SCHEMES]
    return schema


def _add_examples(path: str, operation: dict[str, Any]) -> None:
    """They are for the jobs that the examples of POST /v1/jobs make."""
    for parameter in operation.get("parameters", []):
        if (parameter["in"], parameter["name"]) == ("path", "name"):
            parameter["example"] = "drinks"
    examples = PREDICTIONS.get(path.rpartition("/")[2], {})
    bodies, queries = (
        {
            name: {"summary": f"For the job {name}", "value": sent[at]}
            for name, sent in examples.items()
        }
        for at in (0, 1)
    )
    if examples and "requestBody" in operation:
        operation["requestBody"]["content"]["application/json"]["examples"] = bodies
    elif examples:
        described = "The row's columns and the body's other fields, each as a parameter of its own"
        operation["parameters"].append(
            {"name": "fields", "in": "query", "description": described, "examples": queries}
            | {"schema": {"type": "object"}, "style": "form", "explode": True}
        )
