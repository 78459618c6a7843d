"""The request bodies that /docs offers. Each runs as it stands."""

from typing import Any

from fastapi.openapi.models import Example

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
