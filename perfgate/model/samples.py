"""What a harness's result file holds, whichever its format."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

LARGEST = 1e100
"""No measurement is larger, and squares of such values still fit a float."""
Number = Annotated[float, Meta(gt=-LARGEST, lt=LARGEST)]


class Summary(Struct, frozen=True):
    """How a harness summed up the values that it did not keep."""

    statistic: Literal["mean", "median"] = "mean"
    deviation: float | None = None
    """The standard deviation of single values."""
    count: int = 1


class Sample(Struct, kw_only=True):
    """One metric of one benchmark, in base units and per operation."""

    unit: str
    runs: list[list[float]]
    """The values, by the process that they came from. A file that has only a summary gives one value."""
    higher_is_better: bool = False
    iterations: int = 0
    """The operations timed for all values together, or 0 if the file does not say."""
    summary: Summary | None = None
    """Set if the values are summaries. It describes the first."""
    means: "Sample | None" = None
    """Beside summaries that are medians: the means, for when the other side has nothing else."""
    exact: bool = False
    """The file declares that the metric has no noise."""
    erratic: bool = False
    """Each process compiles the code its own way, so that one can differ much from the next."""
    incidental: bool = False
    """A counter of which nobody knows whether more is worse. It gates only if the config names it."""

    @property
    def values(self) -> list[float]:
        return [value for run in self.runs for value in run]


class ResultSet(Struct, kw_only=True):
    format: str
    benchmarks: dict[str, dict[str, Sample]] = {}
    """By name, then by metric."""
    failed: dict[str, str] = {}
    """The benchmarks that have no result because they failed, with the harness's message."""
    skipped: dict[str, str] = {}
    commit: str | None = None
    date: float | None = None
    """Of the commit, in seconds since 1970."""
    machine: str | None = None
    environment: str | None = None
    versions: dict[str, str] = {}
    """By benchmark: a text that changes when the benchmark is edited."""
    unfinished: bool = False
    """The harness's closing line is missing, so benchmarks may be too."""
    warnings: list[str] = []
