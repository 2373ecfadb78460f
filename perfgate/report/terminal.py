"""Verdicts, plans and profiles for a terminal or a log."""

from collections.abc import Iterator

from perfgate.common.text import count, some
from perfgate.model.assertion import AssertionOutcome, AssertionReport
from perfgate.model.overview import Profiled, ProfileSummary
from perfgate.model.plan import Decision, Plan
from perfgate.model.report import Report, Row
from perfgate.report import assertions, causes, energy, wording
from perfgate.report.escaping import one_line, printable
from perfgate.report.links import NO_LINKS, Links
from perfgate.report.page import Page

_SHOWN = 10
_ROWS_OF_A_KIND = 200


def render_report(report: Report, is_terminal: bool, links: Links = NO_LINKS) -> str:
    page = Page(is_terminal)
    page.line(f"perfgate {wording.headline(report)}", report.verdict)
    for notice in wording.first_lines(report):
        page.line(notice, "inconclusive")
    page.line(f"Base {report.base.label}, head {report.head.label}: {wording.summary(report)}.")
    _show_rows(page, [row for row in report.benchmarks if row.outcome != "skipped"], links)
    if report.assertions:
        page.line("\nAssertions:")
    for outcome in assertions.worst_first(report.assertions):
        _show_assertion(page, outcome)
    if said := energy.footnote(report) or energy.why_unavailable(report):
        page.line(f"\n{said}")
    if skips := wording.skips_by_reason(report):
        savings = wording.savings(report)
        page.line(f"\nSkipped, with {savings}:" if savings else "\nSkipped:")
        for reason, names in skips.items():
            page.line(f"  {some(names)}\n    {reason}")
    for said in filter(None, (wording.accumulation(report), wording.audit(report))):
        page.line(f"\n{said}")
    if report.unreached:
        page.line("\nChanged code that no benchmark reaches:")
        page.line("  " + some(map(str, report.unreached), _SHOWN))
    page.warn(report.warnings)
    return str(page)


def render_rows(rows: list[Row], is_terminal: bool) -> str:
    """Those of a check that did not reach its verdict."""
    page = Page(is_terminal)
    _show_rows(page, rows, NO_LINKS)
    return str(page)


def _show_rows(page: Page, rows: list[Row], links: Links) -> None:
    by_outcome: dict[str, list[Row]] = {}
    for row in rows:
        by_outcome.setdefault(row.outcome, []).append(row)
    shown = [row for group in by_outcome.values() for row in group[:_ROWS_OF_A_KIND]]
    if shown:
        page.line()
        titles = ("Outcome", "Benchmark", "Metric", "Base", "Head", "Change", "Interval")
        page.table(titles, (cells for row in shown for cells in _cells(row)))
    for outcome, group in by_outcome.items():
        if len(group) > _ROWS_OF_A_KIND:
            page.line(
                f"… and {len(group) - _ROWS_OF_A_KIND:,} more {outcome}, which --json and --markdown list."
            )
    for cause in causes.grouped(shown):
        names = [
            one_line(name, 300) + (f" ({cases:,} cases)" if cases > 1 else "") for name, cases in cause.names
        ]
        page.line(f"\n{some(names, _SHOWN)}", cause.example.outcome)
        page.line("\n".join(f"  {line}" for line in _explanation(cause, links)))
        _show_call_path(page, cause)
    for row in shown:
        if lines := energy.lines(row):
            page.line(f"\n{one_line(row.name, 300)}", row.outcome)
            page.line("\n".join(f"  {line}" for line in lines))


def _cells(row: Row) -> list[tuple[str, ...]]:
    lines = [
        (
            metric,
            wording.quantity(each.base, each.unit),
            wording.quantity(each.head, each.unit),
            wording.change(each),
            wording.interval(each),
        )
        for metric, each in wording.leading_metrics(row)
    ] or [("",) * 5]
    return [(wording.outcome(row), row.name, *lines[0]), *(("", "", *line) for line in lines[1:])]


def _explanation(cause: causes.Cause, links: Links) -> Iterator[str]:
    row = cause.example
    yield from (f"{one_line(name, 300)}: {remark}" if name else remark for name, remark in cause.remarks)
    for rank, suspect in enumerate(row.suspects):
        yield f"suspect: {suspect.place} {causes.finding(suspect, row)}"
        if not rank:
            yield from (
                f"    {each}" for each in (suspect.text, links.to(suspect.place, suspect.is_gone)) if each
            )
    if not cause.steps:
        yield from (f"work grew: {each.place} {each.base:,} → {each.head:,}" for each in row.growth)
    yield from (f"| {line}" for line in printable(row.output).splitlines())


def _show_call_path(page: Page, cause: causes.Cause) -> None:
    lines = []
    for depth, step in enumerate(cause.steps):
        start = f"  {' ' * depth}{'↳ ' if depth else ''}"
        if step:
            times = (wording.quantity(each, "s") if each else "–" for each in (step.base, step.head))
            lines.append((f"{start}{step.place}", *times, causes.remark_on(step)))
        else:
            lines.append((f"{start}…", "", "", ""))
    if lines:
        where = f" in {one_line(cause.example.name, 60)}" if len(cause.rows) > 1 else ""
        page.line()
        page.table((f"  Call path{where}", "Base", "Head", ""), lines)


def _show_assertion(page: Page, outcome: AssertionOutcome) -> None:
    first, *rest = assertions.lines(outcome)
    page.line(first, outcome.outcome)
    for line in rest:
        page.line(line)


def render_assertions(report: AssertionReport, is_terminal: bool) -> str:
    page = Page(is_terminal)
    for outcome in report.assertions:
        _show_assertion(page, outcome)
        if outcome.alpha:
            tests = "" if outcome.interpretation == "mean" else f", one-sided tests at {outcome.alpha:.2g}"
            page.line(f"Interpretation {outcome.interpretation}{tests}.")
    return str(page)


def render_plan(plan: Plan, is_terminal: bool) -> str:
    page = Page(is_terminal)
    due = sum(decision.run for decision in plan.benchmarks)
    page.line(f"perfgate plan: {count(due, 'benchmark')} to run, {len(plan.benchmarks) - due:,} to skip")
    for notice in plan.setup.notices:
        page.line(notice, "inconclusive")
    page.line(f"Base {plan.base.label}, head {plan.head.label}.\n")
    decisions = sorted(plan.benchmarks, key=lambda decision: not decision.run)
    page.table(("", "", ""), (cells for each in decisions for cells in _decision_cells(each)))
    if plan.assertions:
        page.line("\nAssertions:")
        rows = (("run" if a.run else "skip", a.formula, "; ".join(a.reasons)) for a in plan.assertions)
        page.table(("", "", ""), rows)
    page.warn(plan.warnings)
    return str(page)


def _decision_cells(decision: Decision) -> list[tuple[str, str, str]]:
    """A line for each reason. Only the first names the benchmark."""
    action = "run" if decision.path == "measure" else str(decision.path)
    name = f"{decision.name}/*" if decision.undiscovered else decision.name
    first = [(action, name, reason) for reason in decision.reasons[:1]]
    return first + [("", "", reason) for reason in decision.reasons[1:]]


def render_profiles(profiled: Profiled, is_terminal: bool) -> str:
    page = Page(is_terminal)
    failed = [each for each in profiled.benchmarks if each.error]
    done = count(len(profiled.benchmarks) - len(failed), "benchmark")
    page.line(f"Profiled {done} at {profiled.revision.label} with {profiled.interpreter}.\n")
    rows = (
        (each.name, str(len(each.functions)), f"{each.work:,}", _remark(each)) for each in profiled.benchmarks
    )
    page.table(("Benchmark", "Functions", "Work", "Most time in"), rows)
    for each in failed:
        page.line(f"\n{each.name}: {each.error}", "error")
    page.warn(profiled.warnings)
    return str(page)


def _remark(summary: ProfileSummary) -> str:
    if summary.error or summary.skip is not None:
        return "failed" if summary.error else f"skipped by its harness: {summary.skip}"
    top = [f"{each.name} ({each.path}) {each.share:.0%}" for each in summary.functions[:1] if each.share]
    return "; ".join(top + summary.gaps)
