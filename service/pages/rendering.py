"""From a template to a response that loads nothing and runs only our own script."""

import base64
import hashlib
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


def _allowing(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"


_POLICY = (
    f"default-src 'none'; style-src {_allowing(_STYLE)}; script-src {_allowing(_SCRIPT)}; "
    "img-src data:; connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)


def _moment(seconds: float) -> str:
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%d %H:%M} UTC"


_templates = jinja2.Environment(
    loader=jinja2.ChoiceLoader(
        [jinja2.PackageLoader("service.pages"), jinja2.PackageLoader("models", "")]
    ),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters |= {"with_code": with_code, "counted": counted, "moment": _moment}
_templates.globals |= {"style": Markup(_STYLE), "script": Markup(_SCRIPT), "version": VERSION}
_templates.globals["forms"] = forms


def render(template: str, **context: Any) -> HTMLResponse:
    html = _templates.get_template(template).render({"refusal": None} | context)
    return HTMLResponse(
        with_prefixed_links(html).encode(errors="backslashreplace"),
        headers={"Content-Security-Policy": _POLICY},
    )


def go_to(address: str) -> RedirectResponse:
    """After a form, so that reloading the next page does not send it again."""
    return RedirectResponse(address, 303)
