"""The output of `report`: the verdict."""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from perfgate.model.assertion import AssertionOutcome
from perfgate.model.energy import EnergyDetail, EnergyStatus
from perfgate.model.explanation import Explanation
from perfgate.model.plan import Audit, Place, Revision, Since
from perfgate.model.results import Growth, Suspect

Outcome = Literal[
    "regressed", "error", "inconclusive", "improved", "removed", "new", "pending", "unchanged", "skipped"
]
"""Worst first."""
MOVED: tuple[Outcome, ...] = ("regressed", "improved")
DECIDED: tuple[Outcome, ...] = (*MOVED, "unchanged")
Verdict = Literal["pass", "fail", "inconclusive", "error", "pending"]


class Comparison(Struct, kw_only=True):
    """One metric, head against base. `change`, `low` and `high` are head / base - 1."""

    base: float
    head: float
    unit: str = ""
    change: float
    low: float | None = None
    high: float | None = None
    likely: tuple[float, float] | None = None
    """For a metric that moved, the 95% interval. `low` and `high` are the far stricter one that decided."""
    outcome: Outcome
    threshold: float
    pairs: int
    processes: int
    note: str | None = None
    higher_is_better: bool = False
    estimator: Literal["mean", "median"] = "median"
    """What `base` and `head` both are."""
    samples: tuple[int, int] | None = None
    """In `compare`, which has no pairs: the values at base and at head."""
    needed: int | None = None
    """In `compare`, if it is inconclusive: how many samples, or else processes, a side needs."""
    gates: bool = True
    """Whether it counts towards the benchmark's outcome."""
    detail: EnergyDetail | None = None
    quantiles: tuple[list[float], list[float]] | None = None
    """The values at base and at head, in order and evenly thinned, for drawing."""


class Row(Struct, kw_only=True):
    name: str
    outcome: Outcome
    metrics: dict[str, Comparison] = {}
    reasons: list[str] = []
    notes: list[str] = []
    output: str = ""
    report_only: bool = False
    accepted: bool = False
    edited: bool = False
    screened: bool = False
    """It is unchanged by the screen: the same work on both sides, and a few pairs that agree."""
    harness_skipped: bool = False
    unpaired: bool = False
    """It is new, and base seems to have it under another name. So nothing was compared."""
    suspects: list[Suspect] = []
    growth: list[Growth] = []
    explanation: Explanation | None = None
    since: Since = Since()
    indicators: dict[str, float | None] = {}
    """Accumulated since then."""
    accumulated: Outcome | None = None
    """Head against that commit, where the two were paired. It never fails a pull request."""
    audited: bool = False
    level: Since | None = None
    """In a scheduled run, the accepted commit that the metrics compare head with."""

    @property
    def gates(self) -> bool:
        """Whether it counts towards the verdict."""
        return not (self.report_only or self.accepted)


def audit_of(rows: Sequence[Row]) -> Audit:
    """How many skips these rows put to the test, and how many of those had hidden a regression."""
    checked = [row for row in rows if row.audited and row.accumulated in DECIDED]
    return Audit(len(checked), sum(row.accumulated == "regressed" for row in checked))


class Acceptance(Struct, kw_only=True):
    pull: int | None = None
    by: str | None = None
    slowdowns: dict[str, dict[str, float]] = {}
    """By benchmark and metric: how much worse it was when it was accepted."""


class Report(Struct, kw_only=True):
    version: int = 1
    verdict: Verdict
    exit_code: int
    base: Revision
    head: Revision
    notices: list[str] = []
    """What the change does to the gate itself."""
    problems: list[str] = []
    """Why the results are not whole. Any makes the verdict an error."""
    warnings: list[str] = []
    benchmarks: list[Row] = []
    assertions: list[AssertionOutcome] = []
    unreached: list[Place] = []
    seconds: float = 0.0
    estimated_seconds_saved: float = 0.0
    acceptances: list[Acceptance] = []
    thresholds: dict[str, float] = {}
    """The predictor's."""
    scheduled: bool = False
    audit: Audit = Audit()
    reused: bool = False
    """The numbers are those of an earlier run on the same two trees."""
    advice: str | None = None
    energy: EnergyStatus | None = None
    """None if no benchmark that gates energy was run."""

    def without_charts(self) -> "Report":
        """Less the call trees and the distributions, which are too large to keep."""
        rows = [
            replace(
                row,
                metrics={name: replace(each, quantiles=None) for name, each in row.metrics.items()},
                explanation=row.explanation and replace(row.explanation, tree=[]),
            )
            for row in self.benchmarks
        ]
        return replace(self, benchmarks=rows)

    @property
    def outcomes(self) -> set[str]:
        """Those of its benchmarks and its assertions."""
        return {row.outcome for row in self.benchmarks} | {each.outcome for each in self.assertions}
