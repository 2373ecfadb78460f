"""The output of `replay`."""

from msgspec import Struct

from perfgate.model.examples import Example, Rates


class ReplayRow(Example, kw_only=True):
    change: float | None
    seconds: float
    """An estimate of what measuring it costs."""
    selected: dict[str, bool]
    """By predictor."""
    reason: str


class Miss(Struct):
    commit: str
    benchmark: str
    change: float | None


class Record(Rates, kw_only=True):
    estimated_seconds_saved: float
    time_saved: float
    """As a share of measuring everything. An estimate."""
    misses: list[Miss]


class Trouble(Struct):
    commit: str
    benchmarks: int
    cause: str


class Replay(Record, kw_only=True):
    """At the top, the record of the project's own predictor."""

    version: int = 1
    label: str
    commits: int
    rows: int
    predictors: dict[str, Record]
    unlabelled: list[Trouble]
