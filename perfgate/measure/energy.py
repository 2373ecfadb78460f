"""Energy in a check: which benchmarks get it, its part of the budget, and each one's pairs of windows."""

import contextlib
import math
import random
import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from perfgate.energy.meter import Meter
from perfgate.energy.surroundings import Surroundings
from perfgate.energy.window import MOST_STRETCH, Unmeasurable, Window, typical_domains
from perfgate.energy.zones import Unavailable
from perfgate.measure import metering
from perfgate.measure.contest import BASE, HEAD, Contest, Turns
from perfgate.measure.harness import new_seed
from perfgate.measure.runners import RUNNERS
from perfgate.model.energy import Draw, Power
from perfgate.model.results import Series
from perfgate.model.text import count, some

Run = Callable[[int, int, int, Window], object]
"""Makes one run: on a side, of a number of calls, with a seed, into a window."""
_BETWEEN_RUNS = 0.002
"""About the seconds that it takes to start a command, or to set a call up."""
_RESERVED_FOR_TIME = 2
"""Times the least that the other metrics need, since loading and forking come on top of that."""


@dataclass
class _Track:
    contest: Contest
    length: float
    pairs: list[dict[int, Window]] = field(default_factory=list)
    turns: Turns = field(default_factory=Turns)

    @property
    def uses_timed_runs(self) -> bool:
        """Each run cuts through two updates, so brief ones count only if there can be no longer ones."""
        contest = self.contest
        return contest.pair_seconds > self.length or not metering.can_lengthen(list(contest.trials.values()))

    @property
    def least_seconds(self) -> float:
        """What the extra runs for the earliest possible decision cost."""
        contest, missing = self.contest, 2 * self.length
        if self.uses_timed_runs:
            stretch = 1 + 2 * _BETWEEN_RUNS / max(contest.pair_seconds, 1e-9)
            missing = max(missing - contest.pair_seconds, 0) * min(stretch, MOST_STRETCH)
        return contest.least_processes * missing


class EnergySampler:
    """Does nothing where there are no counters, but to leave the reason with each benchmark."""

    def __init__(self, contests: list[Contest], budget: float, generator: random.Random) -> None:
        self.warnings: list[str] = []
        self._random = generator
        self._tracks: dict[int, _Track] = {}
        self._missing: list[tuple[Contest, str]] = []
        self._is_warm = False
        self._spare = budget - _RESERVED_FOR_TIME * sum(contest.least_seconds for contest in contests)
        wanting = [contest for contest in contests if _wants_energy(contest)]
        if not wanting:
            return
        try:
            self._meter = Meter()
        except Unavailable as unavailable:
            for contest in wanting:
                self._give_up(contest, unavailable.reason)
            return
        self._admit(wanting, budget)
        if self._tracks:
            self._surroundings = Surroundings(self._meter)
        else:
            self._meter.close()

    def _admit(self, contests: list[Contest], budget: float) -> None:
        """Energy that nobody asked for must not leave time undecided."""
        left, dropped = self._spare, []
        for contest in sorted(contests, key=lambda contest: not _is_required(contest)):
            if not metering.can_meter(contest.harness, contest.trials[HEAD]):
                self._give_up(contest, "perfgate cannot tell the operations of a `results` command apart")
                continue
            contest.series["energy"] = Series("J")
            track = _Track(contest, metering.window_length(self._meter, contest.policy))
            if _is_required(contest) or track.least_seconds <= max(left, 0):
                left -= track.least_seconds
                self._tracks[id(contest)], contest.is_metering = track, True
            else:
                dropped.append(track)
                self._give_up(contest, "the budget is too small for it")
        if dropped:
            needed = budget - left + sum(track.least_seconds for track in dropped)
            self.warnings.append(
                f"The energy of {count(len(dropped), 'benchmark')} is not measured "
                f"({some(track.contest.name for track in dropped)}): that needs about {needed:,.1f} s, "
                f"and 'budget' is {budget:g} s. Raise it."
            )
        least = sum(each.least_seconds + each.contest.least_seconds for each in self._tracks.values())
        if least > budget and any(track.least_seconds for track in self._tracks.values()):
            self.warnings.append(
                f"Energy cannot be decided within the budget: it needs about {least:,.1f} s, "
                f"and 'budget' is {budget:g} s. Raise it."
            )

    def _give_up(self, contest: Contest, reason: str) -> None:
        contest.series.pop("energy", None)
        contest.is_metering = False
        contest.settled |= contest.policy.requested == {"energy"}
        self._missing.append((contest, reason))

    @contextlib.contextmanager
    def pair(self, contest: Contest, run: Run) -> Iterator[dict[int, Window]]:
        """Around one process's timed runs: gives the windows that they count in, and then fills those."""
        if not contest.is_metering:
            yield {}
            return
        track = self._tracks[id(contest)]
        windows = self._new_windows(track)
        yield windows if track.uses_timed_runs else {}
        started = time.monotonic()
        try:
            # The machine has just rested, for its idle power to be read.
            if not self._is_warm and not any(window.is_full() for window in windows.values()):
                self._fill(contest, windows, run)
                windows = self._new_windows(track)
            self._is_warm = True
            self._fill(contest, windows, run)
        except Unmeasurable as reason:
            self._give_up(contest, str(reason))
            return
        finally:
            contest.energy_seconds += time.monotonic() - started
        track.pairs.append(windows)
        contest.series["energy"].groups.append([(windows[BASE].joules, windows[HEAD].joules)])
        contest.is_metering = not self._has_spent_its_share(track)

    def _new_windows(self, track: _Track) -> dict[int, Window]:
        """In the order of their turns."""
        return {side: Window(self._meter, track.length) for side in track.turns.next(self._random)}

    def _fill(self, contest: Contest, windows: dict[int, Window], run: Run) -> None:
        def run_each(calls: dict[int, int]) -> None:
            seed = new_seed(self._random)
            for side, number in calls.items():
                run(side, number, seed, windows[side])

        metering.fill(windows, contest.trials, contest.number, contest.policy, run_each)

    def _has_spent_its_share(self, track: _Track) -> bool:
        """What the decided ones have left over is shared among the others."""
        contest = track.contest
        if len(track.pairs) < contest.least_processes or not track.least_seconds:
            return False
        if _is_required(contest) or contest.leaning:
            return contest.energy_seconds > contest.allowance
        metered = [each.contest for each in self._tracks.values()]
        spent = sum(each.energy_seconds for each in metered if not each.is_metering)
        share = (self._spare - spent) / sum(each.is_metering for each in metered)
        return contest.energy_seconds > min(share, contest.allowance)

    def finish(self) -> list[str]:
        """Complete each benchmark's series. Returns the warnings that only show afterwards."""
        for contest, reason in self._missing:
            contest.series["energy"] = Series("J", missing=reason)
        if not self._tracks:
            return []
        watts = []
        for track in self._tracks.values():
            if track.pairs and (series := track.contest.series["energy"]).groups:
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
            estimated=track.contest.harness in RUNNERS,
        )


def _wants_energy(contest: Contest) -> bool:
    """A harness may report energy itself, and a tracked value is not a run to meter."""
    if not contest.is_sound or "energy" not in contest.policy.metrics or "energy" in contest.series:
        return False
    if contest.harness == "results":
        return _is_required(contest)
    return all(metering.can_meter(contest.harness, trial) for trial in contest.trials.values())


def _is_required(contest: Contest) -> bool:
    return "energy" in contest.policy.requested


def _draw(windows: Sequence[Window]) -> Draw:
    joules = math.fsum(each.watts * each.seconds for each in windows)
    return Draw(joules / math.fsum(each.seconds for each in windows), typical_domains(windows))
