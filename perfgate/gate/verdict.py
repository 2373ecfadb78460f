"""The `report` stage: from a plan and its results to a verdict. Pure."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import cast, get_args

from perfgate.common.quantities import seconds
from perfgate.common.text import count, some
from perfgate.config.metrics import named_metrics
from perfgate.config.policy import idle_patterns, policy_for
from perfgate.metrics import METRICS, metric_named
from perfgate.metrics.judging import accept_screen, gated, judge
from perfgate.model.assertion import AssertionOutcome
from perfgate.model.config import Config, Policy
from perfgate.model.plan import Audit, Plan
from perfgate.model.report import Outcome, Report, Row, Verdict, audit_of
from perfgate.model.results import Measurement, Results, Series
from perfgate.stats.estimates import thinned

WORST_FIRST: tuple[Outcome, ...] = get_args(Outcome)
_NO_RESULT = "it was due, but no result arrived"
_OF_ASSERTION: dict[str, Outcome] = {"fails": "regressed", "error": "error", "undecided": "inconclusive"}
_OUTCOME_OF: dict[str, Outcome] = {"harness-skipped": "skipped", "incomparable": "inconclusive"}


def make_report(plan: Plan, results: Sequence[Results], problems: Sequence[str] = ()) -> Report:
    usable = [each for each in results if each.plan.id == plan.id]
    problems = [*problems, *_coverage_problems(plan, results, usable)]
    measurements = {each.name: each for part in usable for each in part.benchmarks}
    listed = {name for part in usable for name in part.listed}
    for each in _unmeasured(plan):
        is_replaced = usable and each.name not in listed and not problems
        if each.name not in measurements and not is_replaced:
            measurements[each.name] = each
    rows = [row_of(each, plan.setup.policy) for each in measurements.values()]
    unreached = set.intersection(*(set(part.unreached) for part in usable)) if usable else set(plan.unreached)
    warnings = [*plan.warnings, *(warning for part in usable for warning in part.warnings)]
    if not (problems or plan.keywords) and (idle := idle_patterns(plan.setup.policy, list(measurements))):
        warnings.append(f"No benchmark matches {some(idle)} in the config. Check the spelling.")
    if not (problems or plan.keywords):
        warnings += _idle_metrics(plan.setup.policy, list(measurements.values()))
    found = audit_of(rows)
    report = Report(
        verdict="error",
        exit_code=2,
        base=plan.base,
        head=plan.head,
        notices=plan.setup.notices + _notices(rows) + _unmeasured_earlier(rows, plan),
        warnings=list(dict.fromkeys(warnings)),
        benchmarks=rows,
        assertions=_assertions(plan, usable),
        unreached=sorted(unreached, key=lambda place: (place.path, place.line)),
        seconds=round(max((part.seconds for part in usable), default=0), 3),
        estimated_seconds_saved=_seconds_saved(plan, measurements.values()),
        problems=problems,
        thresholds=plan.setup.predictor.thresholds,
        scheduled=plan.scheduled,
        audit=Audit(plan.audit.checked + found.checked, plan.audit.missed + found.missed),
    )
    for metric in METRICS.values():
        metric.describe_check(report, list(measurements.values()), named_metrics(plan.setup.policy))
    return conclude(report, plan.setup.policy)


def _seconds_saved(plan: Plan, measurements: Iterable[Measurement]) -> float:
    """Measuring would have stopped at the budget, so no more than that was saved."""
    skipped = sum(each.seconds for each in measurements if each.status == "skipped")
    return round(min(skipped, seconds(plan.setup.policy.budget) * max(plan.shards, 1)), 1)


def _assertions(plan: Plan, results: list[Results]) -> list[AssertionOutcome]:
    """One that was due is an error until its outcome comes."""
    found = {each.formula: each for part in results for each in part.assertions}
    return [
        found.get(each.formula)
        or AssertionOutcome(
            formula=each.formula,
            outcome="error" if each.run else "skipped",
            reasons=each.reasons,
            notes=[_NO_RESULT] if each.run else [],
        )
        for each in plan.assertions
    ]


def _idle_metrics(config: Config, measurements: list[Measurement]) -> list[str]:
    """A metric with a name of its own is known to be a mistake only once everything has been measured."""
    present = {metric for each in measurements for metric in each.series}
    idle = sorted(named_metrics(config) - present - set(METRICS))
    if not idle or not all(each.series for each in measurements):
        return []
    return [f"No benchmark has the metric {some(idle)} that the config names. Check the spelling."]


def pending_report(plan: Plan) -> Report:
    """The decision of a plan whose benchmarks are still to be measured."""
    report = make_report(plan, [])
    for row in report.benchmarks:
        if row.outcome == "error":
            row.outcome, row.notes = "pending", []
    for assertion in report.assertions:
        if assertion.outcome == "error":
            assertion.outcome, assertion.notes = "pending", []
    report.verdict, report.exit_code, report.problems = "pending", 0, []
    return report


def conclude(report: Report, policy: Config) -> Report:
    """Set the verdict from the rows, and put the worst of them first."""
    report.benchmarks.sort(key=_severity)
    for metric in METRICS.values():
        metric.describe_verdict(report)
    gating = [row for row in report.benchmarks if row.gates]
    outcomes = {row.outcome for row in gating} | {
        _OF_ASSERTION.get(each.outcome) for each in report.assertions
    }
    # Benchmarks were due and the harness skipped them all: nobody has looked.
    is_blind = any(row.harness_skipped for row in gating) and not any(
        row.metrics for row in report.benchmarks
    )
    verdict: Verdict = "pass"
    if "regressed" in outcomes:
        verdict = "fail"
    elif "error" in outcomes or report.problems:
        verdict = "error"
    elif "inconclusive" in outcomes or is_blind or any(row.unpaired for row in gating):
        verdict = "inconclusive"
    strict = policy.inconclusive == "fail"
    report.verdict, report.exit_code = (
        verdict,
        {"fail": 1, "error": 2, "inconclusive": int(strict)}.get(verdict, 0),
    )
    return report


def _unmeasured(plan: Plan) -> list[Measurement]:
    """What the plan alone says of each benchmark. One that was due is an error until results come."""
    return [
        Measurement(
            name=each.name,
            suite=each.suite,
            status="error" if each.run else "removed" if each.removed else "skipped",
            reasons=each.reasons,
            notes=[_NO_RESULT] if each.run else [],
            seconds=each.seconds or 0.0,
            since=each.since,
            indicators=each.indicators,
        )
        for each in plan.benchmarks
    ]


def _coverage_problems(plan: Plan, results: Sequence[Results], usable: list[Results]) -> list[str]:
    """Why the results do not add up to the whole plan, once each."""
    problems = [
        f"Results for another plan were found (base {each.plan.base.label}, head {each.plan.head.label}). "
        "Run every stage again."
        for each in results
        if each.plan.id != plan.id
    ]
    indexes = [each.shard for each in usable]
    if len(set(indexes)) < len(indexes) or (None in indexes and len(indexes) > 1):
        problems.append("Some benchmarks have two sets of results. Give each shard's file once.")
    missing = [] if None in indexes else [str(index) for index in range(plan.shards) if index not in indexes]
    if missing:
        problems.append(f"No results arrived from shard {some(missing)} of {plan.shards}. Run it again.")
    elif usable:
        owned = {each.name for part in usable for each in part.benchmarks}
        if lost := sorted({name for part in usable for name in part.listed} - owned):
            problems.append(f"The shards disagree on what the suites hold, and none ran {some(lost)}.")
    return problems


def row_of(measurement: Measurement, config: Config) -> Row:
    policy = policy_for(config, measurement.suite, measurement.name)
    drift = measurement.drift if measurement.drift and measurement.drift.series else None
    findings = judge((drift or measurement).series, policy, measurement.alpha)
    row = Row(
        name=measurement.name,
        outcome="inconclusive",
        metrics={metric: finding.comparison for metric, finding in findings.items()},
        reasons=measurement.reasons,
        notes=list(measurement.notes),
        output=measurement.output,
        report_only=policy.report_only,
        edited=measurement.edited,
        harness_skipped=measurement.status == "harness-skipped",
        unpaired=measurement.unpaired,
        since=measurement.since,
        indicators=measurement.indicators,
        audited=measurement.audited,
    )
    if measurement.status != "measured":
        row.outcome = _OUTCOME_OF.get(measurement.status) or cast(Outcome, measurement.status)
        for comparison in row.metrics.values():
            comparison.outcome = "inconclusive"
    else:
        if measurement.screened and not drift:
            for metric, comparison in row.metrics.items():
                accept_screen(comparison, measurement.series[metric])
        _judge_measured(row, (drift or measurement).series, measurement.caveat, policy)
    for metric, series in (drift or measurement).series.items():
        metric_named(metric).describe_row(row, series, policy)
        if found := row.metrics.get(metric):
            pairs = [pair for group in series.groups[: found.processes] for pair in group]
            found.quantiles = thinned(base for base, _ in pairs), thinned(head for _, head in pairs)
    row.screened = measurement.screened and row.outcome == "unchanged"
    if row.outcome in ("regressed", "inconclusive"):
        row.suspects, row.growth = (drift or measurement).suspects, [] if drift else measurement.growth
        row.explanation = (drift or measurement).explanation
    _add_earlier_commits(row, measurement, policy)
    return row


def _judge_measured(row: Row, series: Mapping[str, Series], caveat: str | None, policy: Policy) -> None:
    if caveat:
        row.notes.append(caveat)
        for comparison in row.metrics.values():
            comparison.outcome = "regressed" if comparison.outcome == "regressed" else "inconclusive"
    optional = [name for name in series if metric_named(name).is_optional]
    lost = [name for name in gated(series, policy) if name not in optional and name not in row.metrics]
    if not row.metrics and not any(series[name].missing for name in lost):
        if lost or not optional:
            row.notes.append("the budget ran out before it was measured")
    else:
        row.notes += [f"{name} was not compared: {series[name].missing or 'no run gave it'}" for name in lost]
    outcomes = [each.outcome for each in row.metrics.values()]
    if lost or not outcomes:
        outcomes.append("inconclusive")
    row.outcome = min(outcomes, key=WORST_FIRST.index)


def _add_earlier_commits(row: Row, measurement: Measurement, policy: Policy) -> None:
    if measurement.drift and measurement.drift.series:
        row.level = measurement.drift.since
    elif measurement.drift:
        row.notes.append(
            f"base replaces its baseline, {str(measurement.drift.since.commit)[:10]}, which no longer runs"
        )
    if (pairing := measurement.accumulated) and pairing.series:
        found = [each.comparison for each in judge(pairing.series, policy, measurement.alpha).values()]
        row.accumulated = min((each.outcome for each in found), key=WORST_FIRST.index, default="inconclusive")
        worst = max((each.change for each in found if each.outcome == "regressed"), default=None, key=abs)
        start = str(pairing.since.commit)[:10]
        if worst is not None and row.audited:
            row.notes.append(f"the predictor missed this: it skipped a change of {worst:+.1%} since {start}")
        elif worst is not None and row.outcome != "regressed" and not measurement.drift:
            row.notes.append(
                f"it has drifted by {worst:+.1%} since {start}, which this change is not blamed for"
            )
        if worst is not None and pairing.culprit:
            where = f", where {pairing.suspects[0].place} changed" if pairing.suspects else ""
            row.notes.append(f"the commit {pairing.culprit[:10]} caused that{where}")


def _notices(rows: list[Row]) -> list[str]:
    kinds = {
        "This change removes {}: {}.": [row.name for row in rows if row.outcome == "removed"],
        "This change edits {}: {}.": [row.name for row in rows if row.edited],
        "The harness skips {}, so nothing is known of: {}.": [
            row.name for row in rows if row.harness_skipped
        ],
    }
    return [
        text.format(count(len(names), "benchmark"), some(names)) for text, names in kinds.items() if names
    ]


def _unmeasured_earlier(rows: list[Row], plan: Plan) -> list[str]:
    """What earlier commits did to benchmarks that this change leaves alone."""
    limit = plan.setup.predictor.thresholds.get("touched", math.inf)
    waiting = [
        row.name
        for row in rows
        if row.outcome == "skipped"
        and not row.harness_skipped
        and (row.indicators.get("touched") or 0) >= limit
        and "the config excludes it" not in row.reasons
    ]
    drifted = [row.name for row in rows if row.accumulated == "regressed" and row.outcome != "regressed"]
    notices = {
        "Earlier commits affected {} that no run has measured since: {}. The next run on the default branch "
        "will, and this change is not blamed.": waiting,
        "Earlier commits made {} slower: {}. This change is not blamed.": drifted,
    }
    return [
        text.format(count(len(names), "benchmark"), some(names)) for text, names in notices.items() if names
    ]


def _severity(row: Row) -> tuple[int, bool, float, str]:
    changes = [abs(each.change) for each in row.metrics.values() if each.outcome == row.outcome]
    return WORST_FIRST.index(row.outcome), not row.gates, -max(changes, default=0), row.name
