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
            },
            "model": {"kind": "probit"},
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
            if path not in PUBLIC_PATHS:
                operation["security"] = [{name: []} for name in _SCHEMES]
    return schema
