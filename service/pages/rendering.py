"""From a template to a response that loads nothing and runs only our own script."""

import base64
import hashlib
import secrets
from contextvars import ContextVar
from datetime import UTC, datetime
from importlib.resources import files
from typing import Any

import jinja2
from fastapi.responses import HTMLResponse, RedirectResponse
from markupsafe import Markup

from models.registry import forms
from report.text import counted, with_code
from service import VERSION
from service.middleware.proxy import with_prefixed_links

# Both go inside each page, so that a page that refuses a key needs none to be styled.
_STYLE = (files(__package__) / "assets/page.css").read_text("utf-8")
_SCRIPT = (files(__package__) / "assets/page.js").read_text("utf-8")


# The state of the request that is being answered, in which a checked key is left.
request_state = ContextVar[dict[str, Any]]("request_state")


def _allowing(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"


_POLICY = (
    f"default-src 'none'; style-src {_allowing(_STYLE)}; script-src {_allowing(_SCRIPT)}; "
    "img-src data:; connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)


def _moment(seconds: float) -> str:
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%d %H:%M} UTC"


def _duration(seconds: float) -> str:
    unit, size = (
        ("hour", 3600) if seconds > 7200 else ("minute", 60) if seconds > 120 else ("second", 1)
    )
    return counted(max(1, round(seconds / size)), unit)


_templates = jinja2.Environment(
    loader=jinja2.ChoiceLoader(
        [jinja2.PackageLoader("service.pages"), jinja2.PackageLoader("models", "")]
    ),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters |= {
    "with_code": with_code,
    "counted": counted,
    "moment": _moment,
    "duration": _duration,
}
_templates.globals |= {"style": Markup(_STYLE), "script": Markup(_SCRIPT), "version": VERSION}
_templates.globals |= {"forms": forms, "zip": zip}


def render(template: str, **context: Any) -> HTMLResponse:
    shared = {
        "refusal": None,
        "key": request_state.get({}).get("key"),
        "token": secrets.token_hex(8),
    }
    html = _templates.get_template(template).render(shared | context)
    return HTMLResponse(
        with_prefixed_links(html).encode(errors="backslashreplace"),
        headers={"Content-Security-Policy": _POLICY},
    )


def go_to(address: str) -> RedirectResponse:
    """After a form, so that reloading the next page does not send it again."""
    return RedirectResponse(address, 303)
