"""Energy, from RAPL counters."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from typing import TYPE_CHECKING

from perfgate.common.checks import Check
from perfgate.metrics.metric import Metering, Metric

if TYPE_CHECKING:
    from perfgate.model.config import Policy
    from perfgate.model.report import Comparison, Report, Row
    from perfgate.model.results import Measurement, Series
    from perfgate.model.samples import Sample
    from perfgate.sampling.experiment import Experiment, Meter
    from perfgate.sampling.paired import PairedExperiment
    from perfgate.sampling.scheduler import Scheduler


class Energy(Metric):
    accepted_with = ("time", "cpu")
    """A slowdown costs energy in proportion, which a runner without counters could not have shown."""
    needs_meter = True
    is_optional = True
    shown_with = ("time",)

    def may_lengthen_runs(self) -> bool:
        from perfgate.metrics.energy.rapl import may_be_present

        return may_be_present()

    def start_metering(self, experiments: Sequence[PairedExperiment], scheduler: Scheduler) -> Metering:
        from perfgate.metrics.energy.budget import EnergyBudget

        return EnergyBudget(experiments, scheduler)

    def meter(self, experiment: Experiment) -> Meter:
        from perfgate.metrics.energy.meter import SingleMeter

        return SingleMeter(experiment)

    def checks(self, is_required: bool) -> Iterator[Check]:
        from perfgate.metrics.energy import diagnosis

        return (Check(*line) for line in diagnosis.checks(is_required))

    def describe_row(self, row: Row, series: Series, policy: Policy) -> None:
        from perfgate.metrics.energy import verdict

        verdict.add_detail(row, series, policy)

    def describe_samples(self, comparison: Comparison, base: Sample, head: Sample) -> None:
        from perfgate.metrics.energy.summary import describe

        if base.unit == self.unit and not (base.summary or head.summary):
            comparison.detail = describe(base.values, head.values)

    def describe_check(
        self, report: Report, measurements: Sequence[Measurement], named: Collection[str]
    ) -> None:
        from perfgate.metrics.energy import verdict

        report.energy = verdict.status(report.benchmarks, measurements, self.name in named)

    def describe_verdict(self, report: Report) -> None:
        from perfgate.metrics.energy import verdict

        verdict.point_out_disagreements(report)
