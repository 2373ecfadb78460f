"""What is known of a benchmark's energy besides the joules of each window."""

from typing import Literal

from msgspec import Struct


class Draw(Struct):
    """One side's windows, summed up."""

    watts: float
    """The mean."""
    domains: dict[str, float]
    """The median joules for one operation. The domains overlap."""


class Power(Struct, kw_only=True):
    base: Draw
    head: Draw
    total: list[str]
    """The domains that add up to the metric."""
    idle_watts: float | None = None
    """Part of every reading; it is not subtracted."""
    window: float
    estimated: bool = False
    """The joules are the process's mean power times the harness's time for one operation."""


class Histogram(Struct, kw_only=True):
    """Both sides' samples, counted in the same equal bins."""

    low: float
    high: float
    base: list[int]
    head: list[int]


class EnergyDetail(Struct, kw_only=True):
    effect_size: float
    """Cliff's delta: 1 if every sample of head is above every one of base, 0 if they mingle."""
    histogram: Histogram
    power: Power | None = None


class EnergyStatus(Struct, kw_only=True):
    status: Literal["measured", "partial", "unavailable"]
    reason: str | None = None
    asked_for: bool = True
    """The config names it. Otherwise a verdict in words does not mention that it is unavailable."""
    disagrees_with_time: list[str] = []
    """The benchmarks in which only one of the two changed, or they went opposite ways."""
