"""Energy in a check: which benchmarks get it, its part of the budget, and each one's pairs of windows."""

import contextlib
import math
import statistics
from collections.abc import Iterator, Sequence
from functools import partial

from perfgate.common.text import count, some
from perfgate.metrics.energy.meter import can_lengthen, fill, run_into, window_length
from perfgate.metrics.energy.rapl import Rapl
from perfgate.metrics.energy.surroundings import Surroundings
from perfgate.metrics.energy.window import MOST_STRETCH, Window, typical_domains
from perfgate.metrics.energy.zones import Unavailable
from perfgate.metrics.metric import Metering, Unmeasurable
from perfgate.model.energy import Draw, Power
from perfgate.model.results import Series
from perfgate.sampling.experiment import InProcess, Meter, TimedRun
from perfgate.sampling.paired import BASE, HEAD, PairedExperiment, Turns
from perfgate.sampling.scheduler import Scheduler
from perfgate.workspace.readings import Reading

_BETWEEN_RUNS = 0.002
"""About the seconds that it takes to start a command, or to set a call up."""
_RESERVED_FOR_TIME = 2
"""Times the least that the other metrics need, since loading and forking come on top of that."""


class EnergyBudget(Metering):
    """Does nothing where there are no counters, but to leave the reason with each benchmark."""

    def __init__(self, experiments: Sequence[PairedExperiment], scheduler: Scheduler) -> None:
        super().__init__()
        self.scheduler = scheduler
        self.is_warm = False
        """False while the machine has just rested, for its idle power to be read."""
        self._meters: list[PairedMeter] = []
        self._missing: dict[PairedExperiment, str] = {}
        self._spare = scheduler.budget - _RESERVED_FOR_TIME * sum(each.least_seconds for each in experiments)
        wanting = [experiment for experiment in experiments if _wants_energy(experiment)]
        if not wanting:
            return
        try:
            self.rapl = Rapl()
        except Unavailable as unavailable:
            for experiment in wanting:
                self.give_up(experiment, unavailable.reason)
            return
        self._admit(wanting)
        if self._meters:
            self._surroundings = Surroundings(self.rapl)
        else:
            self.rapl.close()

    def _admit(self, experiments: list[PairedExperiment]) -> None:
        """Energy that nobody asked for must not leave time undecided."""
        budget, left, dropped = self.scheduler.budget, self._spare, []
        for experiment in sorted(experiments, key=lambda each: not _is_required(each)):
            if reason := experiment.trials[HEAD].why_unmetered or self._why_not_its_domain(experiment):
                self.give_up(experiment, reason)
                continue
            experiment.series["energy"] = Series("J")
            meter = PairedMeter(experiment, self)
            if _is_required(experiment) or meter.least_seconds <= max(left, 0):
                left -= meter.least_seconds
                experiment.meters["energy"] = meter
                self._meters.append(meter)
            else:
                dropped.append(meter)
                self.give_up(experiment, "the budget is too small for it")
        if dropped:
            needed = budget - left + sum(meter.least_seconds for meter in dropped)
            self.warnings.append(
                f"The energy of {count(len(dropped), 'benchmark')} is not measured "
                f"({some(meter.experiment.name for meter in dropped)}): that needs about {needed:,.1f} s, "
                f"and 'budget' is {budget:g} s. Raise it."
            )
        least = sum(each.least_seconds + each.experiment.least_seconds for each in self._meters)
        if least > budget and any(meter.least_seconds for meter in self._meters):
            self.warnings.append(
                f"Energy cannot be decided within the budget: it needs about {least:,.1f} s, "
                f"and 'budget' is {budget:g} s. Raise it."
            )

    def _why_not_its_domain(self, experiment: PairedExperiment) -> str:
        try:
            self.rapl.counting(experiment.policy.energy_domain)
        except Unavailable as unavailable:
            return unavailable.reason
        return ""

    def give_up(self, experiment: PairedExperiment, reason: str) -> None:
        experiment.series.pop("energy", None)
        if experiment.policy.requested == {"energy"}:
            experiment.give_up()
        self._missing[experiment] = reason

    def has_spent_its_share(self, meter: "PairedMeter") -> bool:
        """What the decided ones have left over is shared among the others."""
        experiment = meter.experiment
        if len(meter.pairs) < experiment.least_processes or not meter.least_seconds:
            return False
        if _is_required(experiment) or experiment.is_leaning:
            return meter.seconds > experiment.allowance
        spent = sum(each.seconds for each in self._meters if not each.is_active)
        share = (self._spare - spent) / sum(each.is_active for each in self._meters)
        return meter.seconds > min(share, experiment.allowance)

    def finish(self) -> list[str]:
        for experiment, reason in self._missing.items():
            experiment.series["energy"] = Series("J", missing=reason)
        if not self._meters:
            return []
        watts = []
        for meter in self._meters:
            if meter.pairs and (series := meter.experiment.series["energy"]).groups:
                series.power = self._power(meter)
                watts.append(series.power.base.watts)
        with contextlib.closing(self.rapl):
            return self._surroundings.warnings(statistics.fmean(watts)) if watts else []

    def _power(self, meter: "PairedMeter") -> Power:
        base, head = (_draw([pair[side] for pair in meter.pairs]) for side in (BASE, HEAD))
        return Power(
            base=base,
            head=head,
            total=meter.rapl.totalled,
            idle_watts=self._surroundings.idle_watts if meter.rapl is self.rapl else None,
            window=meter.length,
            estimated=meter.experiment.trials[HEAD].is_self_timed,
        )


class PairedMeter(Meter):
    """One window a side in each pair of processes."""

    def __init__(self, experiment: PairedExperiment, budget: EnergyBudget) -> None:
        self.experiment = experiment
        self._budget = budget
        self.rapl = budget.rapl.counting(experiment.policy.energy_domain)
        self.length = window_length(self.rapl, experiment.policy)
        self.pairs: list[dict[int, Window]] = []
        self._turns = Turns()

    @property
    def uses_timed_runs(self) -> bool:
        """Each run cuts through two updates, so brief ones count only if there can be no longer ones."""
        return self.experiment.pair_seconds > self.length or not can_lengthen(self.experiment)

    @property
    def least_seconds(self) -> float:
        """What the extra runs for the earliest possible decision cost."""
        experiment, missing = self.experiment, 2 * self.length
        if self.uses_timed_runs:
            stretch = 1 + 2 * _BETWEEN_RUNS / max(experiment.pair_seconds, 1e-9)
            missing = max(missing - experiment.pair_seconds, 0) * min(stretch, MOST_STRETCH)
        return experiment.least_processes * missing

    @contextlib.contextmanager
    def around_runs(self, in_process: InProcess, values: dict[int, float]) -> Iterator[TimedRun | None]:
        experiment, budget, scheduler = self.experiment, self._budget, self._budget.scheduler
        windows = self._new_windows()

        def timed_run(side: int, seed: int) -> Reading:
            return in_process(side, partial(run_into, windows[side], experiment.number, seed))

        yield timed_run if self.uses_timed_runs else None
        started = scheduler.clock()
        try:
            if not budget.is_warm and not any(window.is_full() for window in windows.values()):
                fill(windows, experiment, in_process, scheduler.random)
                windows = self._new_windows()
            budget.is_warm = True
            fill(windows, experiment, in_process, scheduler.random)
        except Unmeasurable as reason:
            self.is_active = False
            budget.give_up(experiment, str(reason))
            return
        finally:
            self.seconds += scheduler.clock() - started
        self.pairs.append(windows)
        values |= {side: window.joules for side, window in windows.items()}
        self.is_active = not budget.has_spent_its_share(self)

    def _new_windows(self) -> dict[int, Window]:
        """In the order of their turns."""
        order = self._turns.next(self._budget.scheduler.random)
        return {side: Window(self.rapl, self.length) for side in order}


def _wants_energy(experiment: PairedExperiment) -> bool:
    """A harness may report energy itself, and a tracked value is not a run to meter."""
    if not experiment.is_sound or "energy" not in experiment.policy.metrics or "energy" in experiment.series:
        return False
    if experiment.trials[HEAD].why_unmetered:
        return _is_required(experiment)
    return all(trial.can_be_metered for trial in experiment.trials.values())


def _is_required(experiment: PairedExperiment) -> bool:
    return "energy" in experiment.policy.requested


def _draw(windows: Sequence[Window]) -> Draw:
    joules = math.fsum(each.watts * each.seconds for each in windows)
    return Draw(joules / math.fsum(each.seconds for each in windows), typical_domains(windows))
