"""The result of `bisect` for a terminal."""

from perfgate.common.text import count, short
from perfgate.model.bisection import Bisection, Probe
from perfgate.report import wording
from perfgate.report.page import Page


def render_bisection(found: Bisection, is_terminal: bool) -> str:
    page = Page(is_terminal)
    page.line(f"perfgate bisect: {found.conclusion}", "ok" if found.culprit else "inconclusive")
    for each in found.suspects:
        page.line(f"  {short(each.commit)} {each.subject}")
    if found.merges:
        page.line(f"  It came in with the merge {short(found.merges[0])}.")
    looked_at = f"{found.benchmark} ({found.metric})" if found.metric else found.benchmark
    span = f"{short(found.start)}..{short(found.end)}"
    page.line(f"\n{looked_at}, over the {count(found.commits, 'commit')} of {span}:\n")
    page.table(("Found", "Commit", "Against", "Change", "Interval", ""), map(_row, found.probes))
    for note in found.notes:
        page.line(f"\n{note}")
    return str(page)


def _row(probe: Probe) -> tuple[str, ...]:
    change = wording.change(probe.measured) if probe.measured else ""
    interval = wording.interval(probe.measured) if probe.measured else ""
    return probe.found, short(probe.commit), short(probe.against), change, interval, probe.note
