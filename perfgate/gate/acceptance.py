"""Regressions that were accepted on purpose. Pure."""

import math
from collections.abc import Sequence

from msgspec.structs import replace

from perfgate.metrics import metric_named
from perfgate.model.report import Acceptance, Comparison, Report, Row

_LEEWAY = 0.2
"""The same slowdown measured again may come out larger by this part of itself, or by the threshold."""


def acceptance_of(report: Report | None, pull: int | None, by: str | None) -> Acceptance:
    slowdowns = {
        row.name: {metric: _size(each) for metric, each in row.metrics.items() if each.outcome == "regressed"}
        for row in (report.benchmarks if report else ())
        if row.outcome == "regressed"
    }
    return Acceptance(pull=pull, by=by, slowdowns=slowdowns)


def apply(report: Report, acceptances: Sequence[Acceptance]) -> Report:
    """A copy of the report, with the rows marked that are no worse than what was accepted."""
    rows = [_judged(row, acceptances) if row.outcome == "regressed" else row for row in report.benchmarks]
    used = [each for each in acceptances if any(row.accepted and row.name in each.slowdowns for row in rows)]
    return replace(report, benchmarks=rows, acceptances=used, warnings=list(report.warnings))


def _judged(row: Row, acceptances: Sequence[Acceptance]) -> Row:
    relevant = [each.slowdowns[row.name] for each in acceptances if row.name in each.slowdowns]
    beyond = []
    for metric, each in row.metrics.items():
        # Slowdowns accepted on several pull requests of one merge compound.
        accepted = (
            math.prod(1 + slowdowns.get(_accepted_as(metric, slowdowns), 0) for slowdowns in relevant) - 1
        )
        leeway = max(each.threshold * (1 + accepted), _LEEWAY * accepted) if accepted else 0
        if each.outcome == "regressed" and _size(each) > accepted + leeway:
            beyond.append(f"{metric} is worse than the {accepted:.0%} that was accepted")
    return replace(row, accepted=not beyond, notes=row.notes + beyond) if relevant else row


def _accepted_as(metric: str, slowdowns: dict[str, float]) -> str:
    return next((each for each in (metric, *metric_named(metric).accepted_with) if each in slowdowns), metric)


def _size(comparison: Comparison) -> float:
    """How much worse head is, whichever way is worse. From zero, the value itself."""
    if comparison.base == 0:
        return abs(comparison.head)
    return comparison.change if comparison.change > 0 else 1 / max(1 + comparison.change, 1e-9) - 1
