"""Instructions run, from hardware counters or from Valgrind."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from perfgate.common.checks import Check
from perfgate.metrics.metric import Metering, Metric

if TYPE_CHECKING:
    from perfgate.sampling.experiment import Experiment, Meter
    from perfgate.sampling.paired import PairedExperiment
    from perfgate.sampling.scheduler import Scheduler


class Instructions(Metric):
    requested_threshold = 0.005
    """Whoever asks for them wants their resolution. Counters that serve unasked must not add alarms."""
    needs_meter = True

    def start_metering(self, experiments: Sequence[PairedExperiment], scheduler: Scheduler) -> Metering:
        from perfgate.metrics.instructions.meter import start_counting

        for experiment in experiments:
            start_counting(experiment)
        return Metering()

    def meter(self, experiment: Experiment) -> Meter:
        from perfgate.metrics.instructions.meter import required_meter

        return required_meter(experiment)

    def checks(self, is_required: bool) -> Iterator[Check]:
        from perfgate.tracers.native import callgrind, counting

        if counting.has_counters():
            yield Check(self.name, "ok", "from hardware counters")
        elif callgrind.is_installed():
            yield Check(
                self.name, "limited", "no hardware counters; Valgrind counts them if 'metrics' names them"
            )
        else:
            yield Check(
                self.name, "limited", "no hardware counters; install valgrind, and name them in 'metrics'"
            )
