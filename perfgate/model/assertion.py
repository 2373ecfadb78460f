"""What becomes of a performance assertion."""

from typing import Literal

from msgspec import Struct

Interpretation = Literal["runs-t", "runs", "bootstrap", "welch", "mean"]
DEFAULT_INTERPRETATION: Interpretation = "runs-t"
USUAL_ALPHA = 0.05
MOST_ALPHA = 0.35
"""Past this, the axioms of the logic need not hold."""

Evidence = Literal["refuted", "not shown", "undecided", "not contradicted", "shown"]
"""From false to true. The first two fail, and the last two hold."""
AssertionStatus = Literal["fails", "error", "undecided", "pending", "removed", "holds", "skipped"]
"""Worst first."""


class AssertionDecision(Struct, kw_only=True):
    """Whether a check evaluates an assertion, and why."""

    formula: str
    run: bool
    reasons: list[str]
    dropped: bool = False
    """Head's config no longer has it, so head may remove its benchmarks too."""


class OperandSummary(Struct, kw_only=True):
    benchmark: str
    revision: str | None = None
    metric: str
    unit: str
    mean: float
    runs: int
    observations: int


class Claim(Struct, kw_only=True):
    """One comparison of a formula, for one binding of its variables."""

    text: str
    binding: dict[str, float | str] = {}
    relation: str
    left: float | None = None
    right: float | None = None
    """Each side's mean, scaled and shifted as the formula says."""
    unit: str = ""
    evidence: Evidence
    p: float | None = None
    """One-sided: how often chance alone would set the sides this far apart, in the direction seen."""
    decisive: bool = False
    """The formula's outcome rests on it."""
    note: str | None = None
    operands: list[OperandSummary] = []


class AssertionOutcome(Struct, kw_only=True):
    formula: str
    outcome: AssertionStatus
    evidence: Evidence = "undecided"
    interpretation: Interpretation = DEFAULT_INTERPRETATION
    alpha: float | None = None
    """The level of each one-sided test."""
    comparisons: list[Claim] = []
    reasons: list[str] = []
    """Why it was evaluated, or was not."""
    notes: list[str] = []
    output: str = ""
    seconds: float = 0.0


class AssertionReport(Struct, kw_only=True):
    """The output of `assert`."""

    version: int = 1
    verdict: Literal["pass", "fail", "inconclusive", "error"]
    exit_code: int
    assertions: list[AssertionOutcome]
    warnings: list[str] = []
