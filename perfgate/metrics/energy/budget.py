"""Energy in a check: which benchmarks get it, its part of the budget, and each one's pairs of windows."""

import contextlib
import math
import random
import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from perfgate.common.text import count, some
from perfgate.harnesses.runners import RUNNERS
from perfgate.harnesses.session import new_seed
from perfgate.metrics.energy import meter
from perfgate.metrics.energy.rapl import Rapl
from perfgate.metrics.energy.surroundings import Surroundings
from perfgate.metrics.energy.window import MOST_STRETCH, Unmeasurable, Window, typical_domains
from perfgate.metrics.energy.zones import Unavailable
from perfgate.model.energy import Draw, Power
from perfgate.model.results import Series
from perfgate.sampling.experiment import BASE, HEAD, Experiment, Turns

Run = Callable[[int, int, int, Window], object]
"""Makes one run: on a side, of a number of calls, with a seed, into a window."""
_BETWEEN_RUNS = 0.002
"""About the seconds that it takes to start a command, or to set a call up."""
_RESERVED_FOR_TIME = 2
"""Times the least that the other metrics need, since loading and forking come on top of that."""


@dataclass
class _Track:
    experiment: Experiment
    length: float
    pairs: list[dict[int, Window]] = field(default_factory=list)
    turns: Turns = field(default_factory=Turns)

    @property
    def uses_timed_runs(self) -> bool:
        """Each run cuts through two updates, so brief ones count only if there can be no longer ones."""
        experiment = self.experiment
        return experiment.pair_seconds > self.length or not meter.can_lengthen(
            list(experiment.trials.values())
        )

    @property
    def least_seconds(self) -> float:
        """What the extra runs for the earliest possible decision cost."""
        experiment, missing = self.experiment, 2 * self.length
        if self.uses_timed_runs:
            stretch = 1 + 2 * _BETWEEN_RUNS / max(experiment.pair_seconds, 1e-9)
            missing = max(missing - experiment.pair_seconds, 0) * min(stretch, MOST_STRETCH)
        return experiment.least_processes * missing


class EnergySampler:
    """Does nothing where there are no counters, but to leave the reason with each benchmark."""

    def __init__(self, experiments: list[Experiment], budget: float, generator: random.Random) -> None:
        self.warnings: list[str] = []
        self._random = generator
        self._tracks: dict[int, _Track] = {}
        self._missing: list[tuple[Experiment, str]] = []
        self._is_warm = False
        self._spare = budget - _RESERVED_FOR_TIME * sum(
            experiment.least_seconds for experiment in experiments
        )
        wanting = [experiment for experiment in experiments if _wants_energy(experiment)]
        if not wanting:
            return
        try:
            self._meter = Rapl()
        except Unavailable as unavailable:
            for experiment in wanting:
                self._give_up(experiment, unavailable.reason)
            return
        self._admit(wanting, budget)
        if self._tracks:
            self._surroundings = Surroundings(self._meter)
        else:
            self._meter.close()

    def _admit(self, experiments: list[Experiment], budget: float) -> None:
        """Energy that nobody asked for must not leave time undecided."""
        left, dropped = self._spare, []
        for experiment in sorted(experiments, key=lambda experiment: not _is_required(experiment)):
            if not meter.can_meter(experiment.harness, experiment.trials[HEAD]):
                self._give_up(experiment, "perfgate cannot tell the operations of a `results` command apart")
                continue
            experiment.series["energy"] = Series("J")
            track = _Track(experiment, meter.window_length(self._meter, experiment.policy))
            if _is_required(experiment) or track.least_seconds <= max(left, 0):
                left -= track.least_seconds
                self._tracks[id(experiment)], experiment.is_metering = track, True
            else:
                dropped.append(track)
                self._give_up(experiment, "the budget is too small for it")
        if dropped:
            needed = budget - left + sum(track.least_seconds for track in dropped)
            self.warnings.append(
                f"The energy of {count(len(dropped), 'benchmark')} is not measured "
                f"({some(track.experiment.name for track in dropped)}): that needs about {needed:,.1f} s, "
                f"and 'budget' is {budget:g} s. Raise it."
            )
        least = sum(each.least_seconds + each.experiment.least_seconds for each in self._tracks.values())
        if least > budget and any(track.least_seconds for track in self._tracks.values()):
            self.warnings.append(
                f"Energy cannot be decided within the budget: it needs about {least:,.1f} s, "
                f"and 'budget' is {budget:g} s. Raise it."
            )

    def _give_up(self, experiment: Experiment, reason: str) -> None:
        experiment.series.pop("energy", None)
        experiment.is_metering = False
        experiment.settled |= experiment.policy.requested == {"energy"}
        self._missing.append((experiment, reason))

    @contextlib.contextmanager
    def pair(self, experiment: Experiment, run: Run) -> Iterator[dict[int, Window]]:
        """Around one process's timed runs: gives the windows that they count in, and then fills those."""
        if not experiment.is_metering:
            yield {}
            return
        track = self._tracks[id(experiment)]
        windows = self._new_windows(track)
        yield windows if track.uses_timed_runs else {}
        started = time.monotonic()
        try:
            # The machine has just rested, for its idle power to be read.
            if not self._is_warm and not any(window.is_full() for window in windows.values()):
                self._fill(experiment, windows, run)
                windows = self._new_windows(track)
            self._is_warm = True
            self._fill(experiment, windows, run)
        except Unmeasurable as reason:
            self._give_up(experiment, str(reason))
            return
        finally:
            experiment.energy_seconds += time.monotonic() - started
        track.pairs.append(windows)
        experiment.series["energy"].groups.append([(windows[BASE].joules, windows[HEAD].joules)])
        experiment.is_metering = not self._has_spent_its_share(track)

    def _new_windows(self, track: _Track) -> dict[int, Window]:
        """In the order of their turns."""
        return {side: Window(self._meter, track.length) for side in track.turns.next(self._random)}

    def _fill(self, experiment: Experiment, windows: dict[int, Window], run: Run) -> None:
        def run_each(calls: dict[int, int]) -> None:
            seed = new_seed(self._random)
            for side, number in calls.items():
                run(side, number, seed, windows[side])

        meter.fill(windows, experiment.trials, experiment.number, experiment.policy, run_each)

    def _has_spent_its_share(self, track: _Track) -> bool:
        """What the decided ones have left over is shared among the others."""
        experiment = track.experiment
        if len(track.pairs) < experiment.least_processes or not track.least_seconds:
            return False
        if _is_required(experiment) or experiment.leaning:
            return experiment.energy_seconds > experiment.allowance
        metered = [each.experiment for each in self._tracks.values()]
        spent = sum(each.energy_seconds for each in metered if not each.is_metering)
        share = (self._spare - spent) / sum(each.is_metering for each in metered)
        return experiment.energy_seconds > min(share, experiment.allowance)

    def finish(self) -> list[str]:
        """Complete each benchmark's series. Returns the warnings that only show afterwards."""
        for experiment, reason in self._missing:
            experiment.series["energy"] = Series("J", missing=reason)
        if not self._tracks:
            return []
        watts = []
        for track in self._tracks.values():
            if track.pairs and (series := track.experiment.series["energy"]).groups:
                series.power = self._power(track)
                watts.append(series.power.base.watts)
        with contextlib.closing(self._meter):
            return self._surroundings.warnings(statistics.fmean(watts)) if watts else []

    def _power(self, track: _Track) -> Power:
        base, head = (_draw([pair[side] for pair in track.pairs]) for side in (BASE, HEAD))
        return Power(
            base=base,
            head=head,
            total=self._meter.totalled,
            idle_watts=self._surroundings.idle_watts,
            window=track.length,
            estimated=track.experiment.harness in RUNNERS,
        )


def _wants_energy(experiment: Experiment) -> bool:
    """A harness may report energy itself, and a tracked value is not a run to meter."""
    if not experiment.is_sound or "energy" not in experiment.policy.metrics or "energy" in experiment.series:
        return False
    if experiment.harness == "results":
        return _is_required(experiment)
    return all(meter.can_meter(experiment.harness, trial) for trial in experiment.trials.values())


def _is_required(experiment: Experiment) -> bool:
    return "energy" in experiment.policy.requested


def _draw(windows: Sequence[Window]) -> Draw:
    joules = math.fsum(each.watts * each.seconds for each in windows)
    return Draw(joules / math.fsum(each.seconds for each in windows), typical_domains(windows))
