"""What a finished check leaves in the store."""

import time
from collections.abc import Sequence

from msgspec.structs import replace

from perfgate.git import GitError, Repository
from perfgate.model.report import Report
from perfgate.model.results import Results
from perfgate.store.cache import Cache, Measured
from perfgate.store.history import History, Record, Samples
from perfgate.store.refs import Change, StoreRef

_DECIDED = ("regressed", "improved", "unchanged")


def store_changes(
    repo: Repository, prefix: str, report: Report, results: Sequence[Results], is_baseline: bool = False
) -> list[tuple[StoreRef, Change]]:
    """The ledger entries and the history record of a report. Uncommitted work has no place in history."""
    now = time.time()
    decided = {row.name for row in report.benchmarks if row.outcome in _DECIDED}
    commits = [revision.commit for revision in (report.base, report.head) if not revision.uncommitted]
    measured = {
        each.name: [Measured(commit, part.machine.interpreter, each.seconds, now) for commit in commits]
        for part in results
        for each in part.benchmarks
        if each.name in decided
    }
    cache, history = Cache(repo, prefix), History(repo, prefix)
    changes = (
        [(cache.ref, cache.noting(measured, report.head.commit if is_baseline else None))] if measured else []
    )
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
