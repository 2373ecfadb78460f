"""What a finished check leaves in the store."""

import time
from collections.abc import Sequence

from msgspec.structs import replace

from perfgate.git import GitError, Repository
from perfgate.model.examples import Example
from perfgate.model.predictor import INDICATORS
from perfgate.model.report import Report
from perfgate.model.results import Results
from perfgate.pipeline.verdict import audit_of
from perfgate.store.cache import Cache, Ledger, Measured
from perfgate.store.history import History, Record, Samples
from perfgate.store.refs import Change, StoreRef

_DECIDED = ("regressed", "improved", "unchanged")


def store_changes(
    repo: Repository, prefix: str, report: Report, results: Sequence[Results]
) -> list[tuple[StoreRef, Change]]:
    """The ledger entries and the history record of a report. Uncommitted work has no place in history."""
    now, base, head = time.time(), report.base, report.head
    decided = [row for row in report.benchmarks if row.outcome in _DECIDED]
    # What has accumulated is settled only once head has been paired with where it started.
    settled = {row.name for row in decided if row.accumulated in (None, *_DECIDED)}
    news = Ledger(
        benchmarks={
            each.name: [
                Measured(
                    revision.commit, revision.tree, part.machine.interpreter, each.seconds, now + order / 1000
                )
                for order, revision in enumerate((base, head))
                if not revision.uncommitted
            ]
            for part in results
            for each in part.benchmarks
            if each.name in settled
        },
        audit=audit_of(report.benchmarks),
    )
    first_levels = {row.name: base.commit for row in decided}
    if report.scheduled and not head.uncommitted:
        # If base no longer runs, later full runs must not go on comparing with it.
        news.benchmarks |= {
            each.name: [Measured(head.commit, head.tree, part.machine.interpreter, each.seconds, now)]
            for part in results
            for each in part.benchmarks
            if each.status == "new"
        }
        news.levels = {row.name: base.commit for row in decided if not row.level}
    if not head.uncommitted:
        moved = [row for row in decided if row.accepted or (report.scheduled and row.outcome == "improved")]
        news.levels |= {row.name: head.commit for row in moved}
        first_levels |= {row.name: head.commit for row in report.benchmarks if row.outcome == "new"}
    cache, history = Cache(repo, prefix), History(repo, prefix)
    changes = [(cache.ref, cache.noting(news, first_levels))] if first_levels else []
    looked_at = [row for row in report.benchmarks if row.outcome != "skipped"]
    if looked_at and not report.head.uncommitted:
        samples = [
            Samples(part.machine, {each.name: each.series for each in part.benchmarks if each.series})
            for part in results
        ]
        record = Record(when=now, report=replace(report, benchmarks=looked_at), samples=samples)
        changes.append((history.ref, history.adding(record)))
    return changes


def record_locally(repo: Repository, prefix: str, report: Report, results: Sequence[Results]) -> None:
    for ref, change in [] if report.problems else store_changes(repo, prefix, report, results):
        try:
            ref.update(change, f"Record {report.head.label}")
        except GitError as error:
            report.warnings.append(f"This check could not be recorded in {ref.ref}: {error}")


def examples(repo: Repository, prefix: str) -> list[Example]:
    """Rows to train on, from the stored full runs. Other runs measured only what a predictor chose."""
    return [
        Example(
            base=row.since.commit or "",
            head=record.report.head.commit,
            benchmark=row.name,
            indicators={name: row.indicators.get(name) or 0 for name in INDICATORS},
            hit=row.accumulated != "unchanged",
        )
        for record in History(repo, prefix).records()
        for row in record.report.benchmarks
        if record.report.scheduled
        and row.accumulated in _DECIDED
        and row.since.tree != record.report.head.tree
    ]
