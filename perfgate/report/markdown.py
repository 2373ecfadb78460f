"""The verdict as Markdown."""

from functools import cache

import jinja2

from perfgate.model.report import Report
from perfgate.report import causes, escaping, templating, wording
from perfgate.report.links import NO_LINKS, Links

_ROW_LIMITS = (1_000_000, 2000, 1000, 400, 200, 100, 50, 20, 10, 5, 2, 1, 0)
_DETAILS_SHOWN = 10


def render(report: Report, byte_limit: int | None = None, links: Links = NO_LINKS) -> str:
    """Under a limit, every list is cut by whole rows, and the worst rows stay."""
    notable = [row for row in report.benchmarks if row.outcome not in ("skipped", "unchanged")]
    unchanged = [row for row in report.benchmarks if row.outcome == "unchanged"]
    groups = causes.by_benchmark(notable)
    explained = causes.grouped(notable + [row for row in unchanged if row.notes or row.output])
    for most in _ROW_LIMITS:
        text = _template().render(
            report=report,
            links=links,
            notable=groups,
            folded=[[row] for cases in groups if len(cases) > 1 for row in cases],
            unchanged=unchanged,
            causes=explained[: min(most, _DETAILS_SHOWN) if byte_limit else most],
            skips=wording.skips_by_reason(report),
            most=most,
        )
        if byte_limit is None or len(text.encode()) <= byte_limit:
            break
    return text


@cache
def _template() -> jinja2.Template:
    environment = templating.environment(keep_trailing_newline=True)
    environment.filters |= {name: getattr(escaping, name) for name in ("code", "cell", "block", "prose")}
    return environment.get_template("verdict.md.jinja")
