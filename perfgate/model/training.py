"""The output of `train`."""

from msgspec import Struct

from perfgate.model.examples import Rates


class Evaluation(Rates, kw_only=True):
    """The rates are cross-validated by commit."""

    time_order: Rates
    """Each stretch of commits predicted from those before it."""
    thresholds: dict[str, float]
    """As fitted to all rows."""
    objection: str | None = None
    """Why the safe predictor should be kept instead."""
    remedy: str | None = None
    """For the greedy algorithm, which rows were left out of its training."""


class SweepPoint(Struct, array_like=True):
    threshold: float
    hit_rate: float
    dismiss_rate: float


class Training(Struct, kw_only=True):
    version: int = 1
    rows: int
    hits: int
    commits: int
    aim: float
    models: dict[str, Evaluation] = {}
    greedy_variants: dict[str, Evaluation] = {}
    sweeps: dict[str, list[SweepPoint]] = {}
    warnings: list[str] = []
    written: str | None = None
