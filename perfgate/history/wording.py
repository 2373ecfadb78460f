"""Events for a terminal, a job summary and an issue."""

import re
from collections.abc import Sequence

from perfgate.common.text import count, is_hash, short, some
from perfgate.history.times import as_date
from perfgate.model.history import Finding
from perfgate.model.triage import Changes, Event
from perfgate.report import wording
from perfgate.report.escaping import cell, code, one_line
from perfgate.report.page import Page

_FINDINGS_SHOWN = 5
_IN_A_SUMMARY = 20
_IN_AN_ISSUE = 50
_RANKED_BY = {"rule": "size and clarity", "model": "the trained model"}


def change(finding: Finding) -> str:
    return "from zero" if finding.before == 0 else wording.percent(finding.change)


def interval(finding: Finding) -> str:
    if finding.low is None or finding.high is None or finding.before == 0:
        return "unknown"
    return f"{wording.percent(finding.low)} to {wording.percent(finding.high)}"


def levels(finding: Finding) -> str:
    return " → ".join(wording.quantity(value, finding.unit) for value in (finding.before, finding.after))


def day(time: float | None) -> str:
    date = as_date(time)
    return f"{date:%Y-%m-%d}" if date else ""


def where(event: Event) -> str:
    if event.culprit:
        return f"bisected to {short(event.culprit)}"
    if not event.end:
        return f"at point {event.findings[0].index}"
    # That findings with wider ranges have one cause is an inference.
    lead = "in" if any(each.places == event.places for each in event.findings) else "probably in"
    if event.commits == 1:
        return f"{lead} {short(event.end)}"
    span = f"{short(event.start)}..{short(event.end)}"
    return f"{lead} the {count(event.commits, 'commit')} of {span}" if event.commits else f"{lead} {span}"


def origins(event: Event) -> list[str]:
    """For each finding its machine, if the event was seen on several."""
    named = [
        ", ".join(filter(None, (f.machine, f.environment))) if f.method == "series" else ""
        for f in event.findings
    ]
    return named if len(set(named)) > 1 else [""] * len(named)


def headline(event: Event) -> str:
    first = event.findings[0]
    others = len({each.benchmark for each in event.findings}) - 1
    more = f", and {count(others, 'more benchmark')}" if others else ""
    return f"{one_line(first.benchmark, 100)} {first.direction} ({first.metric} {change(first)}){more}"


def render_changes(changes: Changes, is_terminal: bool) -> str:
    page = Page(is_terminal)
    page.line(_tally(changes))
    for event in changes.events:
        about = [where(event), day(event.time), event.label, f"issue {event.issue}" if event.issue else ""]
        page.line(f"\nEvent {event.id}: {', '.join(filter(None, about))}", event.findings[0].direction)
        if event.subject and (event.culprit or event.commits == 1):
            page.line(f"  {one_line(event.subject, 100)}")
        rows = (
            (
                f.direction,
                f.benchmark,
                f.metric,
                levels(f),
                change(f),
                interval(f),
                f"point {f.index}  {origin}",
            )
            for f, origin in zip(event.findings[:_FINDINGS_SHOWN], origins(event), strict=False)
        )
        page.table(("",) * 7, rows)
        if len(event.findings) > _FINDINGS_SHOWN:
            page.line(f"and {len(event.findings) - _FINDINGS_SHOWN:,} more, which --json lists")
    breaks: dict[str, dict[str, None]] = {}
    for each in changes.breaks:
        at = short(each.commit) or f"point {each.index}"
        breaks.setdefault(f"At {at}, {each.reason}", {})[each.benchmark] = None
    if breaks:
        page.line("\nNothing is compared across these breaks:")
        for reason, names in list(breaks.items())[-_IN_A_SUMMARY:]:
            page.line(f"  {one_line(reason, 200)}: {one_line(some(names), 300)}")
        if len(breaks) > _IN_A_SUMMARY:
            page.line(f"  and {len(breaks) - _IN_A_SUMMARY:,} earlier ones")
    page.warn(changes.warnings)
    return str(page)


def render_ranking(changes: Changes, top: int, is_terminal: bool) -> str:
    page = Page(is_terminal)
    page.line(_tally(changes))
    if changes.events:
        page.line()
        page.table(
            ("Event", "Score", "Label", "Date", "Commits", "What"),
            (
                (e.id, f"{e.score:.2f}", e.label or "", day(e.time), f"{e.commits or '?'}", headline(e))
                for e in changes.events[:top]
            ),
        )
        if len(changes.events) > top:
            page.line(f"and {len(changes.events) - top:,} more; see --top")
        page.line("\nNext: `perfgate bisect EVENT`, or `perfgate triage label EVENT real|noise|accepted`.")
    page.warn(changes.warnings)
    return str(page)


def _tally(changes: Changes) -> str:
    looked_at = f"{changes.series:,} series of {count(changes.points, 'point')} in all"
    if not changes.series:
        return "There is nothing to look at."
    if not changes.events:
        return f"No change found in {looked_at}."
    found = f"{count(len(changes.changes), 'change')} in {count(len(changes.events), 'event')}"
    return f"{found}, ranked by {_RANKED_BY[changes.ranked_by]}, from {looked_at}."


def link(event: Event, site: str) -> str | None:
    """To the commit, or to the range. `site` is the repository's address."""
    ends = [event.culprit or event.end] if event.culprit or event.commits == 1 else [event.start, event.end]
    if not (site and all(map(is_hash, ends))):
        return None
    return f"{site}/{'commit' if len(ends) == 1 else 'compare'}/{'...'.join(map(str, ends))}"


def _linked(event: Event, site: str) -> str:
    address = link(event, site)
    return f"[{where(event)}]({address})" if address else code(where(event))


def summary(events: Sequence[Event], site: str) -> str:
    if not events:
        return "\n### perfgate history: no new change\n"
    lines = [
        f"\n### perfgate history: {count(len(events), 'new event')}\n",
        "| Event | Score | Largest change | Metric | Change | Interval | Findings | Cause |",
        "|:--|--:|:--|:--|--:|:--|--:|:--|",
    ]
    for event in events[:_IN_A_SUMMARY]:
        first = event.findings[0]
        name = code(event.id) + (f" (#{event.issue})" if event.issue else "")
        what = f"{code(first.benchmark)} {first.direction}" + (f" ({event.label})" if event.label else "")
        cells = (name, f"{event.score:.2f}", what, code(first.metric), change(first), interval(first))
        lines.append(_row(*cells, str(len(event.findings)), _linked(event, site)))
    if len(events) > _IN_A_SUMMARY:
        lines.append(f"\nAnd {len(events) - _IN_A_SUMMARY:,} more, which `perfgate triage` lists.")
    return "\n".join(lines) + "\n"


def issue(event: Event, site: str, pull_requests: Sequence[int] = ()) -> tuple[str, str]:
    """A title and a body."""
    cause = []
    if event.culprit or event.commits == 1:
        how = "Bisection found" if event.culprit else "The range holds only"
        subject = f", {code(one_line(event.subject, 200))}" if event.subject else ""
        merged = "".join(f" It came in with #{number}." for number in pull_requests)
        cause = [f"{how} the commit {code(short(event.culprit or event.end))}{subject}.{merged}\n"]
    lines = [
        f"perfgate found a lasting change {_linked(event, site)}, with a score of {event.score:.2f}.\n",
        *cause,
        "| Benchmark | Metric | Outcome | Level | Change | Interval | Its own range |",
        "|:--|:--|:--|:--|--:|:--|:--|",
    ]
    for each in event.findings[:_IN_AN_ISSUE]:
        span = code(f"{short(each.start)}..{short(each.end)}") if each.end else ""
        cells = (code(each.benchmark), code(each.metric), each.direction, code(levels(each)), change(each))
        lines.append(_row(*cells, interval(each), span))
    if len(event.findings) > _IN_AN_ISSUE:
        lines.append(f"\nAnd {len(event.findings) - _IN_AN_ISSUE:,} more.")
    name = event.id if re.fullmatch(r"\w[\w.-]*", event.id) else "EVENT"
    commands: tuple[str, ...] = (
        "history pull",
        f"bisect {name}",
        f"triage label {name} real  # or noise, or accepted",
    )
    commands = (commands[0], commands[2]) if event.culprit else commands
    lines += ["\nIn a clone:\n\n```sh", *(f"perfgate {each}" for each in (*commands, "history push")), "```"]
    return one_line(f"Performance: {headline(event)}, {where(event)}", 240), "\n".join(lines) + "\n"


def _row(*cells: str) -> str:
    return f"| {' | '.join(map(cell, cells))} |"
