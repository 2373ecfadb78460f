"""What the gate's own records say of each series, and of the selector."""

from collections.abc import Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from perfgate.model.dashboard import Accumulation, Miss, SelectorRecord, SelectorRun, SkippedAlike
from perfgate.model.history import Observation, Ratio
from perfgate.model.report import DECIDED, MOVED, Comparison, Report, Row, audit_of
from perfgate.model.results import Machine, Series
from perfgate.model.samples import LARGEST
from perfgate.store.history import Detail, Record, Skips

_RUNS_WITH_NAMES = 50


class _Nothing(Struct, gc=False):
    pass


class _Part(Struct):
    machine: Machine
    benchmarks: dict[str, _Nothing]


class StoredRun(Struct, kw_only=True):
    """A record without its raw samples, which are most of its size."""

    version: int = 1
    when: float
    committed: float | None = None
    report: Report
    samples: list[_Part]
    details: dict[str, Detail] = {}
    skips: list[Skips] | None = None


def observations(run: StoredRun | Record) -> Iterator[Observation]:
    """From a whole record, they hold head's samples."""
    report = run.report
    parts = {name: part for part in run.samples for name in part.benchmarks}
    for row in report.benchmarks:
        part, detail = parts.get(row.name), run.details.get(row.name) or Detail()
        common = Observation(
            benchmark=row.name,
            commit=report.head.commit,
            time=run.when if run.committed is None else run.committed,
            machine=f"{part.machine.cpu}, {part.machine.cores} cores" if part else "",
            environment=part.machine.interpreter if part else "",
            live=True,
        )
        if row.outcome == "error":
            yield replace(common, failure="; ".join(row.notes) or "it failed")
        raw = part.benchmarks[row.name] if part else None
        for metric, each in row.metrics.items():
            if not _is_plausible(each):
                yield replace(common, metric=metric, failure="its numbers are out of range")
                continue
            ratios = tuple(_ratios(report, row, each, detail.accumulated.get(metric)))
            if not (ratios or row.edited):
                yield replace(common, metric=metric, failure="too few pairs were measured")
                continue
            yield replace(
                common,
                metric=metric,
                unit=each.unit,
                higher_is_better=metric in detail.higher_is_better or _is_higher_better(each),
                value=each.head,
                samples=_of_head(raw.get(metric)) if isinstance(raw, dict) else (),
                version=detail.version or "",
                ratios=ratios,
                edit=("compared" if row.outcome in DECIDED else "incomparable") if row.edited else "",
                accepted=row.accepted,
            )


def _is_plausible(each: Comparison) -> bool:
    numbers = (each.base, each.head, each.change, each.low or 0, each.high or 0)
    return each.threshold >= 0 and max(map(abs, numbers)) < LARGEST


def _of_head(series: Series | None) -> tuple[float, ...]:
    return tuple(head for group in series.groups for _, head in group) if series else ()


def _is_higher_better(each: Comparison) -> bool:
    """Early records hold no direction, but an outcome shows it."""
    shown = each.outcome in MOVED and (each.change > 0) == (each.outcome == "improved")
    return each.higher_is_better or shown


def _ratios(report: Report, row: Row, own: Comparison, accumulated: Comparison | None) -> Iterator[Ratio]:
    pairings = {str(row.level.commit) if row.level else report.base.commit: own}
    if accumulated and row.since.commit:
        pairings.setdefault(row.since.commit, accumulated)
    for against, each in pairings.items():
        # Too few pairs give no interval, and then the ratio may be anything.
        if each.low is not None and each.high is not None and _is_plausible(each):
            yield Ratio(
                against=against,
                base=each.base,
                head=each.head,
                change=each.change,
                low=each.low,
                high=each.high,
                threshold=each.threshold,
                decided=each.outcome in MOVED,
            )


def selector_run(run: StoredRun) -> SelectorRun:
    rows = run.report.benchmarks
    missed = [row for row in rows if row.audited and audit_of([row]).missed]
    return SelectorRun(
        when=run.when,
        base=run.report.base.commit,
        commit=run.report.head.commit,
        full=run.report.scheduled,
        measured=sum(bool(row.metrics) for row in rows),
        failed=sum(row.outcome in ("regressed", "error") for row in rows),
        skipped=None if run.skips is None else sum(len(each.benchmarks) for each in run.skips),
        accumulated=[
            Accumulation(each.since.commit, each.since.commits, each.indicators, each.benchmarks)
            for each in run.skips or ()
            if each.since.commit and each.since.commits != 0
        ],
        audited=audit_of(rows).checked,
        missed=[row.name for row in missed],
        miss_details=[_miss(run, row) for row in missed],
        skips=_by_reason(run),
        seconds=run.report.seconds,
        estimated_seconds_saved=run.report.estimated_seconds_saved,
    )


def _miss(run: StoredRun, row: Row) -> Miss:
    paired = (run.details.get(row.name) or Detail()).accumulated or row.metrics
    metric = min(paired, key=lambda name: paired[name].outcome != "regressed", default="")
    change = paired[metric].change if metric in paired else None
    return Miss(
        benchmark=row.name,
        metric=metric,
        change=change,
        since=row.since.commit,
        commit=run.report.head.commit,
    )


def _by_reason(run: StoredRun) -> list[SkippedAlike]:
    names: dict[tuple[str, ...], list[str]] = {}
    for each in run.skips or ():
        names.setdefault(tuple(each.reasons), []).extend(each.benchmarks)
    return [
        SkippedAlike(
            commit=run.report.head.commit, when=run.when, reasons=list(reasons), benchmarks=benchmarks
        )
        for reasons, benchmarks in names.items()
    ]


def selector_record(runs: Sequence[SelectorRun]) -> SelectorRecord:
    """The runs come in their order. One that was repeated counts once."""
    unique = list({(run.base, run.commit, run.full, run.full and run.when): run for run in runs}.values())
    selective = [run for run in unique if not run.full and run.skipped is not None]
    return SelectorRecord(
        runs=len(selective),
        full_runs=sum(run.full for run in unique),
        measured=sum(run.measured for run in selective),
        skipped=sum(run.skipped or 0 for run in selective),
        audited=sum(run.audited for run in unique),
        misses=[(run.commit, name) for run in unique for name in run.missed],
        miss_details=[miss for run in unique for miss in run.miss_details],
        skips=[each for run in selective[-_RUNS_WITH_NAMES:] for each in run.skips],
        seconds=sum(run.seconds for run in selective),
        estimated_seconds_saved=sum(run.estimated_seconds_saved for run in selective),
        accumulated=unique[-1].accumulated if unique else [],
        by_run=[(run.commit, run.measured, run.skipped or 0) for run in selective],
    )
