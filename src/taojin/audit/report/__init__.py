"""`report.html`: one page that needs no network. Its script builds it from data, and sets users' text only as text."""

import base64
import hashlib
from pathlib import Path
from string import Template

import msgspec

from taojin.audit.findings import Findings
from taojin.audit.summary import Summary


def render_report(summary: Summary, findings: Findings, is_estimate: bool = False) -> bytes:
    page, style, *scripts = (
        Path(__file__).with_name(name).read_text(encoding="utf-8")
        for name in ("page.html", "style.css", "words.js", "elements.js", "tuning.js", "page.js")
    )
    script, summary = "\n".join(scripts), msgspec.structs.replace(summary, files={})
    data = msgspec.json.encode({"summary": summary, "findings": findings, "is_estimate": is_estimate}).decode()
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    # Without `<`, no text can end the element that holds the data.
    return (
        Template(page).substitute(style=style, script=script, digest=digest, data=data.replace("<", "\\u003c")).encode()
    )
