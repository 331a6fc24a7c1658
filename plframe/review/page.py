"""The review page. The live one and the one in a file are the same, but for where answers go.

It is one file that fetches nothing. Its scripts are the modules in `scripts/`, as they are written,
and an import map holds each of them as a `data:` address.
"""

import base64
import hashlib
from functools import cache
from importlib import resources
from typing import Any

from jinja2 import Environment, PackageLoader
from jinja2.utils import htmlsafe_json_dumps


@cache
def _modules() -> dict[str, str]:
    files = sorted((resources.files("plframe.review") / "scripts").iterdir(), key=str)
    return {
        f"review/{file.name.removesuffix('.js')}": "data:text/javascript;base64,"
        + base64.b64encode(file.read_bytes()).decode()
        for file in files
        if file.name.endswith(".js")
    }


def render(content: dict[str, Any], live: bool) -> tuple[str, str]:
    """The page, and the content security policy that lets its own scripts run and nothing else."""
    templates = Environment(loader=PackageLoader("plframe.review"), autoescape=True)
    style, data = templates.get_template("review.css").render(), htmlsafe_json_dumps(content)
    style_hash = base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()
    # Imports inherit the nonce. No text in the data can hold it, as it is a hash of them all.
    nonce = hashlib.sha256(data.encode()).hexdigest()[:32]
    own, calls = ("'self' ", "'self'") if live else ("", "'none'")
    policy = (
        f"default-src 'none'; img-src {own}data:; media-src {own}data:; connect-src {calls}; "
        f"script-src 'nonce-{nonce}'; style-src 'sha256-{style_hash}'; base-uri 'none'; "
        "form-action 'none'"
    )
    page = templates.get_template("review.html").render(
        content=content,
        data=data,
        live=live,
        modules=_modules(),
        nonce=nonce,
        style=style,
        policy=policy,
    )
    return page, policy
