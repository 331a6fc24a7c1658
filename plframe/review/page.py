"""The review page. The live one and the one in a file are the same, but for where answers go."""

import base64
import hashlib
from typing import Any

from jinja2 import Environment, PackageLoader


def render(content: dict[str, Any], live: bool) -> tuple[str, str]:
    """The page, and the content security policy that lets its own script run and nothing else."""
    templates = Environment(loader=PackageLoader("plframe.review"), autoescape=True)
    parts = "answers.js", "server.js" if live else "file.js", "card.js", "search.js", "review.js"
    script, style = (
        "\n".join(templates.get_template(name).render() for name in names)
        for names in (parts, ["review.css"])
    )
    script_hash, style_hash = (
        base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()
        for text in (script, style)
    )
    own, calls = ("'self' ", "'self'") if live else ("", "'none'")
    policy = (
        f"default-src 'none'; img-src {own}data:; media-src {own}data:; connect-src {calls}; "
        f"script-src 'sha256-{script_hash}'; style-src 'sha256-{style_hash}'; base-uri 'none'; "
        "form-action 'none'"
    )
    values = {"content": content, "live": live, "script": script, "style": style, "policy": policy}
    return templates.get_template("review.html").render(**values), policy
