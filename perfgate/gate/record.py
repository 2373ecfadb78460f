"""What a finished check leaves in the store."""

import time
from collections.abc import Sequence

from msgspec.structs import replace

from perfgate.config.policy import policy_for
from perfgate.errors import PerfgateError
from perfgate.git import Repository
from perfgate.metrics import TRACKED_VALUE
from perfgate.metrics.judging import judge
from perfgate.model.config import Setup
from perfgate.model.examples import Example
from perfgate.model.predictor import INDICATORS
from perfgate.model.report import DECIDED, Report, Row, audit_of
from perfgate.model.results import Measurement, Results, Series
from perfgate.store.cache import Cache, Ledger, Measured
from perfgate.store.history import Detail, HistoryStore, Record, Samples, Skips
from perfgate.store.refs import Change, StoreRef


def store_changes(
    repo: Repository, prefix: str, report: Report, results: Sequence[Results]
) -> list[tuple[StoreRef, Change]]:
    """The ledger entries and the history record of a report. Uncommitted work has no place in history."""
    now, cache, history = time.time(), Cache(repo, prefix), HistoryStore(repo, prefix)
    changes = []
    # Profiles are replaced in time, and with them would go the start of what has accumulated.
    first_skipped = {
        row.name: (row.since.commit, row.since.tree)
        for row in report.benchmarks
        if row.outcome == "skipped"
        and row.since.commit
        and not row.since.benchmarked
        and row.indicators.get("touched")
    }
    if (first_levels := _first_levels(report)) or first_skipped:
        news = Ledger(
            first_skipped=first_skipped,
            benchmarks=_measured(report, results, now),
            levels=_moved_levels(report),
            audit=audit_of(report.benchmarks),
        )
        changes.append((cache.ref, cache.noting(news, first_levels)))
    if report.benchmarks and not report.head.uncommitted:
        changes.append((history.ref, history.adding(_record(repo, report, results, now))))
    return changes


def _decided(report: Report) -> list[Row]:
    return [row for row in report.benchmarks if row.outcome in DECIDED]


def _measured(report: Report, results: Sequence[Results], now: float) -> dict[str, list[Measured]]:
    # What has accumulated is settled only once head has been paired with where it started.
    settled = {row.name for row in _decided(report) if row.accumulated in (None, *DECIDED)}
    is_full_run = report.scheduled and not report.head.uncommitted
    measured = {}
    for part in results:
        for each in part.benchmarks:
            # If base no longer runs, later full runs must not go on comparing with it.
            is_head_alone = is_full_run and each.status == "new"
            if is_head_alone or each.name in settled:
                revisions = (report.head,) if is_head_alone else (report.base, report.head)
                measured[each.name] = [
                    Measured(at.commit, at.tree, part.machine.interpreter, each.seconds, now + order / 1000)
                    for order, at in enumerate(revisions)
                    if not at.uncommitted
                ]
    return measured


def _first_levels(report: Report) -> dict[str, str]:
    """These hold only for benchmarks that have no level yet."""
    levels = {row.name: report.base.commit for row in _decided(report)}
    if not report.head.uncommitted:
        levels |= {row.name: report.head.commit for row in report.benchmarks if row.outcome == "new"}
    return levels


def _moved_levels(report: Report) -> dict[str, str]:
    if report.head.uncommitted:
        return {}
    levels = {}
    for row in _decided(report):
        if row.accepted or (report.scheduled and row.outcome == "improved"):
            levels[row.name] = report.head.commit
        elif report.scheduled and not row.level:
            levels[row.name] = report.base.commit
    return levels


def _record(repo: Repository, report: Report, results: Sequence[Results], now: float) -> Record:
    committed = repo.commit_at(report.head.commit)
    details = {
        each.name: _detail(each, part.plan.setup)
        for part in results
        for each in part.benchmarks
        if each.series
    }
    return Record(
        when=now,
        committed=float(committed.time) if committed else None,
        report=replace(
            report, benchmarks=[row for row in report.benchmarks if row.outcome != "skipped"]
        ).without_charts(),
        samples=[_samples(part) for part in results],
        details={name: detail for name, detail in details.items() if detail != Detail()},
        skips=_skips(report),
    )


def _samples(part: Results) -> Samples:
    earlier: dict[str, dict[str, dict[str, Series]]] = {}
    for each in part.benchmarks:
        for pairing in (each.accumulated, each.drift):
            if pairing and pairing.series and pairing.since.tree != part.plan.base.tree:
                earlier.setdefault(each.name, {})[str(pairing.since.commit)] = pairing.series
    return Samples(part.machine, {each.name: each.series for each in part.benchmarks if each.series}, earlier)


def _detail(measured: Measurement, setup: Setup) -> Detail:
    policy = policy_for(setup.policy, measured.suite, measured.name)
    accumulated = judge(measured.accumulated.series, policy, measured.alpha) if measured.accumulated else {}
    return Detail(
        # Head's own, so that a version and the edit that it covers can land together.
        version=policy_for(setup.head, measured.suite, measured.name).version,
        higher_is_better=[
            metric
            for metric, series in measured.series.items()
            if series.higher_is_better or (metric == TRACKED_VALUE.name and policy.higher_is_better)
        ],
        accumulated={metric: finding.comparison for metric, finding in accumulated.items()},
    )


def _skips(report: Report) -> list[Skips]:
    groups: dict[object, Skips] = {}
    for row in report.benchmarks:
        if row.outcome == "skipped" and not row.harness_skipped:
            indicators = {name: value for name, value in row.indicators.items() if value}
            key = row.since, tuple(indicators.items()), *row.reasons
            groups.setdefault(key, Skips(row.since, indicators, [], row.reasons)).benchmarks.append(row.name)
    return list(groups.values())


def record_locally(repo: Repository, prefix: str, report: Report, results: Sequence[Results]) -> None:
    if report.problems:
        return
    for ref, change in store_changes(repo, prefix, report, results):
        try:
            ref.update(change, f"Record {report.head.label}")
        except PerfgateError as error:
            report.warnings.append(f"This check could not be recorded in {ref.ref}: {error}")


def examples(repo: Repository, prefix: str) -> list[Example]:
    """Rows to train on: each stretch of history over which a benchmark was measured, once.

    Full runs give the stretches that the predictor skipped, and other runs those that it chose.
    """
    found = {}
    for report in (record.report for record in HistoryStore(repo, prefix).records()):
        for row in report.benchmarks:
            # Without a pairing of its own, base stood for the last benchmarked commit.
            outcome = row.accumulated or (None if report.scheduled else row.outcome)
            start = row.since if row.since.commit else report.base
            if outcome in DECIDED and start.tree != report.head.tree and not row.edited:
                found[start.tree, report.head.tree, row.name] = Example(
                    base=start.commit or "",
                    head=report.head.commit,
                    benchmark=row.name,
                    indicators={name: row.indicators.get(name) or 0 for name in INDICATORS},
                    hit=outcome != "unchanged",
                )
    return list(found.values())
