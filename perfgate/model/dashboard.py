"""The selector's record, as the dashboard shows it."""

from msgspec import Struct


class Accumulation(Struct):
    """Skipped benchmarks, and the change since the commit on which they were last measured."""

    since: str | None
    commits: int | None
    indicators: dict[str, float]
    benchmarks: list[str]


class Miss(Struct, kw_only=True):
    """A regression in commits that the predictor skipped, which a full run found."""

    benchmark: str
    metric: str
    change: float | None
    since: str | None
    commit: str


class SkippedAlike(Struct, kw_only=True):
    """The benchmarks that one run skipped for the same reasons."""

    commit: str
    when: float
    reasons: list[str]
    benchmarks: list[str]


class SelectorRun(Struct, kw_only=True):
    when: float
    base: str
    commit: str
    full: bool
    measured: int
    failed: int
    """Benchmarks that regressed, or could not be measured."""
    skipped: int | None
    """None if the record does not tell."""
    accumulated: list[Accumulation]
    audited: int
    missed: list[str]
    miss_details: list[Miss] = []
    skips: list[SkippedAlike] = []
    seconds: float
    estimated_seconds_saved: float


class SelectorRecord(Struct, kw_only=True):
    runs: int
    """Those in which the selector chose. Full runs count only as its audit."""
    full_runs: int
    measured: int
    skipped: int
    audited: int
    misses: list[tuple[str, str]]
    """The commit of the full run that found it, and the benchmark."""
    miss_details: list[Miss] = []
    skips: list[SkippedAlike] = []
    """Of the latest runs."""
    seconds: float
    estimated_seconds_saved: float
    accumulated: list[Accumulation]
    """As of the last run."""
    by_run: list[tuple[str, int, int]]
    """The commit, and how many were measured and skipped."""
