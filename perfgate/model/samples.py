"""What a harness's result file holds, whichever its format."""

from msgspec import Struct


class Sample(Struct, kw_only=True):
    """One metric of one benchmark, in base units and per operation."""

    unit: str
    runs: list[list[float]]
    """The values, by the process that they came from. A file that has only a summary gives one value."""
    higher_is_better: bool = False


class ResultSet(Struct, kw_only=True):
    format: str
    benchmarks: dict[str, dict[str, Sample]] = {}
    """By name, then by metric."""
    failed: dict[str, str] = {}
    """The benchmarks that have no result because they failed, with the harness's message."""
    skipped: dict[str, str] = {}
