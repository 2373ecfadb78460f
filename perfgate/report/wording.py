"""The words and numbers that every format of the report shares."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence

from perfgate.common.numbers import percent as percent
from perfgate.common.text import count, some
from perfgate.metrics import PRIMARY, metric_named
from perfgate.model.plan import Since
from perfgate.model.report import MOVED, Comparison, Report, Row

_SCALES = {
    "s": ((1, "s"), (1e-3, "ms"), (1e-6, "µs"), (1e-9, "ns")),
    "B": ((1e9, "GB"), (1e6, "MB"), (1e3, "kB"), (1, "B")),
    "B/s": ((1e9, "GB/s"), (1e6, "MB/s"), (1e3, "kB/s"), (1, "B/s")),
    "J": ((1e3, "kJ"), (1, "J"), (1e-3, "mJ"), (1e-6, "µJ"), (1e-9, "nJ")),
    "W": ((1, "W"), (1e-3, "mW")),
}


def quantity(value: float, unit: str) -> str:
    if unit not in _SCALES:
        return f"{value:{',.0f' if 1e5 <= abs(value) < 1e15 else '.6g'}} {unit}".strip()
    size, name = next(
        (scale for scale in _SCALES[unit] if abs(value) >= scale[0] * 0.9995), _SCALES[unit][-1]
    )
    return f"{value / size:.3g} {name}" if abs(value / size) < 999.5 else f"{value / size:,.0f} {name}"


def duration(seconds: float) -> str:
    if seconds >= 120:
        return f"{seconds / 60:.0f} min"
    return f"{seconds:.0f} s" if seconds >= 10 else f"{seconds:.1f} s"


def change(comparison: Comparison) -> str:
    return (
        "from zero" if comparison.base == 0 and comparison.head != 0 else _like(comparison, comparison.change)
    )


def interval(comparison: Comparison) -> str:
    low, high = comparison.likely or (comparison.low, comparison.high)
    if low is None or high is None or comparison.base == 0:
        return "unknown"
    return f"{_like(comparison, low)} to {_like(comparison, high)}"


def _like(comparison: Comparison, change: float) -> str:
    """A change of tenfold or more is easier to read as a factor, and its interval is written likewise."""
    if comparison.change < 9:
        return percent(change)
    return f"{1 + change:,.0f}×" if change >= 99 else f"{1 + change:.3g}×"


def other_cases(cases: Sequence[Row]) -> str:
    """For a table that shows only the first of a benchmark's cases."""
    others = count(len(cases) - 1, "more case")
    leading = [each for row in cases[1:] for _, each in leading_metrics(row)[:1]]
    ends = [change(pick(leading, key=lambda each: each.change)) for pick in (min, max) if leading]
    return f"{others}, at {' to '.join(dict.fromkeys(ends))}" if ends else others


def outcome(row: Row) -> str:
    marks = {
        "accepted": row.accepted,
        "report only": row.report_only,
        "edited": row.edited,
        "screened": row.screened,
    }
    flags = [word for word, applies in marks.items() if applies]
    return row.outcome + (f" ({', '.join(flags)})" if flags else "")


def leading_metrics(row: Row) -> list[tuple[str, Comparison]]:
    """The metrics that gave a row its outcome. For an unchanged row, just the first.

    Metrics that are read together, as energy is with time, are shown together.
    """
    metrics = sorted(row.metrics.items(), key=lambda item: item[0] != PRIMARY.name)
    leading = [
        (name, each) for name, each in metrics if each.outcome == row.outcome and each.gates
    ] or metrics
    leading = leading[:1] if row.outcome == "unchanged" else leading
    together = [{name, *others} for name in row.metrics if (others := metric_named(name).shown_with)]
    beside = set().union(*together)
    for name, each in metrics:
        usual = dict(leading).get(metric_named(name).usually_follows)
        if usual and row.outcome in MOVED and _differs(each, usual):
            beside.add(name)
        elif usual:
            leading = [other for other in leading if other[0] != name]
    return leading + [(name, each) for name, each in metrics if name in beside - dict(leading).keys()]


def _differs(one: Comparison, other: Comparison) -> bool:
    """By more than the threshold, and by more than a quarter of the other's change."""
    first, second = (math.log1p(max(each.change, -0.999)) for each in (one, other))
    return abs(first - second) > max(other.threshold, abs(second) / 4)


def remarks(row: Row) -> list[str]:
    why = row.reasons if row.outcome == "pending" else []
    if row.level and row.outcome != "unchanged":
        why = [f"head is compared with its baseline, so the cause lies in {span(row.level)}"]
    metrics_by_note: dict[str, list[str]] = {}
    for name, each in leading_metrics(row):
        if each.note:
            metrics_by_note.setdefault(each.note, []).append(name)
    return why + row.notes + [f"{', '.join(names)}: {note}" for note, names in metrics_by_note.items()]


def span(since: Since) -> str:
    commits = "the commits" if since.commits is None else f"the {count(since.commits, 'commit')}"
    return f"{commits} since {str(since.commit)[:10]}"


def accumulation(report: Report) -> str:
    """What has built up since the skipped benchmarks were last measured."""
    rows = [
        row
        for row in report.benchmarks
        if row.outcome == "skipped" and row.since.commit and row.since.commits != 0
    ]
    if not rows:
        return ""

    def most(indicator: str) -> float:
        return max(row.indicators.get(indicator) or 0 for row in rows)

    ages = {row.since.commits for row in rows}
    up_to = "up to " if len({row.since.commit for row in rows}) > 1 else ""
    ago = "many commits" if None in ages else up_to + count(max(filter(None, ages)), "commit")
    start = "last measured" if any(row.since.benchmarked for row in rows) else "first profiled"
    touched = sum(bool(row.indicators.get("touched")) for row in rows)
    reach = "none of it in code that " + ("it uses" if len(rows) == 1 else "they use")
    if touched:
        reach = "some of it in code that " + (
            "it uses" if len(rows) == 1 else f"{touched:,} of them {'uses' if touched == 1 else 'use'}"
        )
    changed = f"{up_to}{count(round(most('flux')), 'line')} changed"
    since = f"{changed}, {reach}" if touched or most("flux") else "no code changed"
    was = "was" if len(rows) == 1 else "were"
    return (
        f"{count(len(rows), 'skipped benchmark')} {was} {start} {ago} ago. Since then {since}."
        + _nearest_to_running(rows, report.thresholds)
    )


def _nearest_to_running(rows: list[Row], thresholds: Mapping[str, float]) -> str:
    """For a predictor with thresholds of its own. The safe one runs a benchmark at its first touch."""
    filled = [
        (value / limit, row.name, name, value, limit)
        for row in rows
        for name, limit in thresholds.items()
        if limit and (value := row.indicators.get(name)) and (name, limit) != ("touched", 1)
    ]
    if not filled:
        return ""
    _, benchmark, name, value, limit = max(filled)
    return (
        f" The nearest to being run is {benchmark}: its {name} is {value:,.4g}, and it runs at {limit:,.4g}."
    )


def audit(report: Report) -> str:
    checked, missed = report.audit.checked, report.audit.missed
    if not checked:
        return ""
    found = f"{missed:,} hid a regression, a miss rate of {missed / checked:.1%}"
    return f"Full runs have checked {count(checked, 'skip')}: {found}."


def headline(report: Report) -> str:
    """The verdict in one line. It holds no text from users."""
    rows = report.benchmarks
    tally = Counter(row.outcome for row in rows if row.gates)
    done, job = ("compared", "comparison") if report.base.file else ("measured", "check")
    claims = Counter(each.outcome for each in report.assertions)

    def both(
        benchmarks: int, of_benchmarks: str, assertions: int, of_assertions: str, otherwise: str = ""
    ) -> str:
        counts = ((benchmarks, "benchmark", of_benchmarks), (assertions, "assertion", of_assertions))
        parts = [f"{count(number, noun)} {text}" for number, noun, text in counts if number]
        return f"{report.verdict}: {', '.join(parts) or otherwise}"

    if report.verdict == "pending":
        waiting = sum(row.outcome == "pending" for row in rows)
        return both(waiting, "to measure", claims["pending"], "to evaluate", "0 benchmarks to measure")
    if report.verdict == "fail":
        return both(tally["regressed"], "regressed", claims["fails"], "failed")
    if report.verdict == "error":
        lost = f"could not be {done}"
        return both(tally["error"], lost, claims["error"], lost, f"the {job} is incomplete")
    if report.verdict == "inconclusive":
        undecided, is_unpaired = "could not be decided", any(row.unpaired for row in rows if row.gates)
        why = (
            "the names of the two sides did not pair"
            if is_unpaired
            else "the harness skipped all that was due"
        )
        return both(tally["inconclusive"], undecided, claims["undecided"], undecided, why)
    # In a result file, a benchmark that is missing may have failed.
    missing = sum(row.outcome == "removed" for row in rows) if report.base.file else 0
    passed = f"pass: {_why_it_passed(report, done)}"
    return f"{passed}; {missing:,} missing" if missing else passed


def _why_it_passed(report: Report, done: str) -> str:
    rows = report.benchmarks
    if accepted := sum(row.accepted for row in rows):
        return f"{count(accepted, 'regression')} accepted"
    if waived := sum(not row.gates and row.outcome in ("regressed", "error", "inconclusive") for row in rows):
        return f"but see {count(waived, 'report-only benchmark')}"
    if measured := sum(bool(row.metrics) for row in rows):
        return f"no regression in {count(measured, 'benchmark')} {done}"
    if report.reused:
        return "no regression in the earlier run"
    if held := sum(each.outcome == "holds" for each in report.assertions):
        return f"{count(held, 'assertion')} held"
    if all(row.outcome == "skipped" for row in rows):
        return "no gated benchmark is affected by this change"
    return "there was nothing to compare"


def first_lines(report: Report) -> list[str]:
    """What a reviewer must see before the numbers."""
    accepted = [
        "The slowdown was accepted"
        + (f" with a label on pull request {each.pull}" if each.pull else "")
        + (f", by {each.by}." if each.by else ".")
        for each in report.acceptances
    ]
    lines = report.problems + report.notices + accepted
    if report.reused:
        lines.append("These two trees were measured by an earlier run.")
    if report.energy and (names := report.energy.disagrees_with_time):
        lines.append(f"Energy and time disagree in {count(len(names), 'benchmark')}: {some(names)}.")
    return lines


def summary(report: Report) -> str:
    tally = Counter(row.outcome for row in report.benchmarks)
    parts = {name: f"{number:,} {name}" for name, number in tally.items()}
    if screened := sum(row.screened for row in report.benchmarks):
        parts["unchanged"] += f" ({screened:,} by a screen)"
    return ", ".join(parts.values())


def savings(report: Report) -> str:
    saved = report.estimated_seconds_saved
    return f"an estimated {duration(saved)} saved" if saved else ""


def skips_by_reason(report: Report) -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    for row in report.benchmarks:
        if row.outcome == "skipped":
            groups.setdefault("; ".join(row.notes or row.reasons), []).append(row.name)
    return groups
