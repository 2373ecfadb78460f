"""The verdict as one page that needs no other file, and nothing from the network."""

import base64
import hashlib
from functools import cache
from importlib import resources

import jinja2
from msgspec import to_builtins

from perfgate.model.report import Report
from perfgate.report import distributions, folded, templating
from perfgate.report.escaping import printable
from perfgate.report.links import NO_LINKS, Links


def render(report: Report, links: Links = NO_LINKS) -> str:
    own = resources.files("perfgate.report") / "templates"
    script, style = ((own / name).read_text(encoding="utf-8") for name in ("flame_graph.js", "verdict.css"))
    explained = [row for row in report.benchmarks if row.explanation and row.explanation.tree]
    return _template().render(
        report=report,
        links=links,
        notable=[row for row in report.benchmarks if row.outcome not in ("skipped", "unchanged")],
        unchanged=[row for row in report.benchmarks if row.outcome == "unchanged"],
        graphs={
            row.name: {
                "tree": to_builtins(row.explanation.tree),
                "samples": row.explanation.samples,
                "folded": folded.of(row.explanation)._asdict(),
                "file": folded.file_stem(row.name),
            }
            for row in explained
            if row.explanation
        },
        script=script,
        script_digest=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        style=style,
    )


def _printable(value: object) -> object:
    return printable(value) if type(value) is str else value


@cache
def _template() -> jinja2.Template:
    environment = templating.environment(autoescape=True, finalize=_printable)
    return environment.get_template("verdict.html.jinja", globals={"plot": distributions.plot})
