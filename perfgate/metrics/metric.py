"""What perfgate asks of a metric.

Every config is read with the metrics at hand, so a metric imports its meters only when they are wanted.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from perfgate.model.config import BASE_UNITS

if TYPE_CHECKING:
    from perfgate.common.checks import Check
    from perfgate.model.config import Policy
    from perfgate.model.report import Comparison, Report, Row
    from perfgate.model.results import Measurement, Series
    from perfgate.model.samples import Sample
    from perfgate.sampling.experiment import Experiment, Meter
    from perfgate.sampling.paired import PairedExperiment
    from perfgate.sampling.scheduler import Scheduler


class Unmeasurable(Exception):
    """A metric cannot be read for a benchmark. The message says why."""


class Metering:
    """The meters of one metric in one check."""

    def __init__(self) -> None:
        self.warnings: list[str] = []
        """Those that are known before anything is measured."""

    def finish(self) -> list[str]:
        """Complete each benchmark's series. Returns the warnings that only show afterwards."""
        return []


class Metric:
    """As it stands, it suits any number that a harness reports."""

    noise_floor = 0.0
    """In its unit. Unless the config gives an amount, a smaller change in a check counts as none."""
    is_peak = False
    """A process has only one value, however many runs it makes."""
    requested_threshold: float | None = None
    """Replaces the usual one where 'metrics' names it."""
    accepted_with: tuple[str, ...] = ()
    """The metrics whose accepted slowdown covers the same slowdown in this one."""
    needs_meter = False
    """Harnesses do not report it as a rule, so perfgate reads it with a meter of its own."""
    is_optional = False
    """Many machines cannot read it, so its absence alone leaves no benchmark undecided."""
    usually_follows = ""
    """A metric beside which a verdict shows this one only where the two differ."""
    shown_with: tuple[str, ...] = ()
    """Wherever it is measured, a verdict shows it beside these."""

    def __init__(self, name: str, unit: str | None = None) -> None:
        self.name = name
        self.unit = BASE_UNITS.get(name, unit)
        """A base unit, "" for a count, or None if only the benchmark knows. With a unit, less is better."""

    def threshold_factor(self, baselines: Mapping[str, float]) -> float:
        """By how much its threshold grows, given base's typical value of each metric."""
        return 1

    def has_slow_tail(self, judged: Collection[str]) -> bool:
        """Whether it is the one among these that is tested for rare slow runs."""
        return False

    def may_lengthen_runs(self) -> bool:
        """Whether its meter may want runs that are longer than the config's `window`."""
        return False

    def start_metering(self, experiments: Sequence[PairedExperiment], scheduler: Scheduler) -> Metering:
        """Give a meter to each of a check's experiments that wants one."""
        return Metering()

    def meter(self, experiment: Experiment) -> Meter:
        """For an assertion that names it. Raises Unmeasurable."""
        raise Unmeasurable(f"{self.name} is not measured")

    def checks(self, is_required: bool) -> Iterable[Check]:
        """For `doctor`: whether this machine can measure it."""
        return ()

    def describe_row(self, row: Row, series: Series, policy: Policy) -> None:
        """Add what it has to say of a benchmark that a check has judged."""

    def describe_samples(self, comparison: Comparison, base: Sample, head: Sample) -> None:
        """The same for `compare`."""

    def describe_check(
        self, report: Report, measurements: Sequence[Measurement], named: Collection[str]
    ) -> None:
        """Add what it has to say of a whole check. `named` has the metrics that the config names."""

    def describe_verdict(self, report: Report) -> None:
        """Add what follows from the rows alone, in any command that gives a verdict."""
