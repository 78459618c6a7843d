"""What FastAPI cannot see from the routes: the keys and the error bodies, set in middleware."""

from typing import Any

from service.errors import MEDIA_TYPE, ProblemDetails
from service.middleware.access import PUBLIC_PATHS

_PROBLEM = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/ProblemDetails"}}}
_SCHEMES = {
    "bearer": {"type": "http", "scheme": "bearer"},
    "basic": {"type": "http", "scheme": "basic", "description": "The key is the password"},
    "address": {"type": "apiKey", "in": "query", "name": "key", "description": "Read-only keys"},
}


def completed(schema: dict[str, Any]) -> dict[str, Any]:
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
