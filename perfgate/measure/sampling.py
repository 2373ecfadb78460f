"""Collects pairs until each benchmark is decided or the budget is spent."""

import contextlib
import math
import random
import threading
import time
from collections.abc import Callable, Iterator
from functools import partial

from perfgate.measure import instructions, lanes
from perfgate.measure.bout import Bout
from perfgate.measure.contest import BASE, HEAD, Contest
from perfgate.measure.energy import EnergySampler
from perfgate.measure.harness import Host, new_seed
from perfgate.measure.hosts import start_host
from perfgate.measure.processes import Failure, HarnessSkip
from perfgate.measure.progress import Progress
from perfgate.model.results import Series
from perfgate.stats.sequential import LOOKS

_CHEAP_LOADS = 1.0
"""Seconds a round that may go to loading each file apart, which keeps one's memory out of another's."""


class Sampler:
    def __init__(self, budget: float, progress: Progress, generator: random.Random) -> None:
        self._budget = budget
        self._progress = progress
        self._random = generator
        self._lock = threading.Lock()
        """Around each change of a contest, since the lanes share them."""

    def try_out(self, contests: list[Contest]) -> None:
        """Run each once on each side: it warms caches, finds what is broken and sizes the batches."""
        for done, (contest, hosts) in enumerate(self._hosted(contests, is_trial=True)):
            self._progress.step(f"Trying {contest.name}", done, len(contests))
            seconds = {side: self._try(contest, hosts, side, 1) for side in sorted(hosts)}
            while BASE in hosts and contest.forgives_base(seconds[BASE]):
                self._try(contest, hosts, BASE, new_seed(self._random))
            if contest.is_sound:
                contest.start_series()
                _start_counting(contest)

    def _try(self, contest: Contest, hosts: dict[int, Host], side: int, seed: int) -> float:
        """Returns the seconds that it took."""
        started, bout = time.monotonic(), Bout(contest, hosts, self._random)
        if trial := bout.trial(side, seed):
            contest.trials[side] = trial
            contest.load_seconds = max(contest.load_seconds, hosts[side].load_seconds)
        contest.trouble |= bout.trouble
        return time.monotonic() - started

    def measure(self, contests: list[Contest]) -> list[str]:
        """Sample in rounds of fresh processes. Returns warnings about the budget and the machine."""
        energy = EnergySampler(contests, self._budget, self._random)
        warnings = self._budget_warnings(contests) + energy.warnings
        for warning in warnings:
            self._progress.warn(warning)
        deadline = time.monotonic() + self._budget
        while waiting := self._next_round(contests, deadline):
            done = sum(contest.settled or not contest.is_sound for contest in contests)
            step = partial(self._progress.step, done=done, total=len(contests))
            processors = lanes.free_processors(self._random)
            sharing = [contest for contest in waiting if contest.can_share and len(processors) > 1]
            solitary = [contest for contest in waiting if not (contest.can_share and sharing)]
            self._round(solitary, energy, deadline, step)
            if sharing:
                lanes.run(processors, partial(self._round, sharing, energy, deadline, step))
        return warnings + energy.finish()

    def _round(
        self, contests: list[Contest], energy: EnergySampler, deadline: float, step: Callable[[str], None]
    ) -> None:
        """One more process a side for each. Every lane has hosts of its own, and starts at its own place."""
        lane = lanes.LANE.get()
        start = len(contests) * lane.number // lane.of if lane else 0
        for contest, hosts in self._hosted(contests[start:] + contests[:start]):
            if time.monotonic() > deadline:
                break
            with self._lock:
                if len(hosts) < 2:
                    contest.forgives_base(0)
                    continue
                if contest.settled or not contest.is_sound:
                    continue
                step(f"Measuring {contest.name}")
                head = hosts[HEAD]
                pairs = contest.pairs_for_next_process(
                    head.runs_per_process, head.load_seconds / len(contests)
                )
                orders = [contest.turns.next(self._random) for _ in range(pairs)]
            started, bout = time.monotonic(), Bout(contest, hosts, self._random)
            bout.sample(orders, energy)
            with self._lock:
                _take_in(contest, bout, time.monotonic() - started, lane)

    def _budget_warnings(self, contests: list[Contest]) -> list[str]:
        warnings = [
            f"{contest.name} cannot be decided within the budget: it needs about "
            f"{contest.least_seconds:,.1f} s, and 'budget' is {self._budget:g} s. Raise it."
            for contest in contests
            if contest.least_seconds > self._budget
        ]
        needed = sum(contest.least_seconds for contest in contests if contest.least_seconds <= self._budget)
        if needed > self._budget:
            warnings.append(
                f"Not all benchmarks can be decided within the budget: they need about {needed:,.1f} s, "
                f"and 'budget' is {self._budget:g} s. Raise it."
            )
        return warnings

    def _next_round(self, contests: list[Contest], deadline: float) -> list[Contest]:
        left = deadline - time.monotonic()
        waiting = [contest for contest in contests if contest.is_sound and self._wants_more(contest)]
        if left <= 0:
            return []
        # Where the rest of the budget will not go round many more times, suspects come first.
        if 8 * sum(contest.seconds / max(contest.processes, 1) for contest in waiting) > left:
            return [each for each in waiting if each.leaning or each.processes < LOOKS[1]] or waiting
        return waiting

    def _wants_more(self, contest: Contest) -> bool:
        if contest.settled or contest.processes >= LOOKS[-1]:
            return False
        if contest.least_seconds > self._budget:
            return False  # It would only starve the others.
        timed = contest.seconds - contest.energy_seconds
        return timed < contest.allowance or contest.processes < contest.least_processes

    def _hosted(
        self, contests: list[Contest], *, is_trial: bool = False
    ) -> Iterator[tuple[Contest, dict[int, Host]]]:
        """Each contest with freshly started hosts, which those from the same files share."""
        for batch in _batches(contests):
            seed = new_seed(self._random)
            with contextlib.ExitStack() as stack:
                hosts: dict[int, Host] = {}
                failures: dict[int, Failure | HarnessSkip] = {}
                for side in self._random.sample((BASE, HEAD), 2):
                    if placement := batch[0].placements[side]:
                        modules = sorted({contest.modules[side] for contest in batch})
                        with _catching(failures, side):
                            host = start_host(placement, modules, seed, is_trial)
                            hosts[side] = stack.enter_context(contextlib.closing(host))
                # Both sides load at once, and nothing is timed until both are done.
                for side, host in hosts.items():
                    with _catching(failures, side):
                        host.wait_until_loaded()
                for contest in batch:
                    with self._lock:
                        contest.trouble |= failures
                    yield contest, {side: host for side, host in hosts.items() if side not in failures}


def _take_in(contest: Contest, bout: Bout, seconds: float, lane: lanes.Lane | None) -> None:
    contest.trouble |= bout.trouble
    contest.has_shared |= lane is not None
    contest.seconds += seconds / (lane.of if lane else 1)
    if bout.trouble:
        contest.forgives_base(seconds)
    elif contest.is_sound:
        contest.start_seconds = bout.start_seconds
        contest.add_process(bout.readings, bout.count)


def _start_counting(contest: Contest) -> None:
    # A harness may report them itself, and a tracked value is not a run to count.
    if "instructions" not in contest.series and "time" in contest.series:
        with _catching(contest.trouble, HEAD):
            if instructions.counting_for(contest.harness, contest.policy):
                contest.series["instructions"], contest.is_counting = Series(""), True


def _batches(contests: list[Contest]) -> Iterator[list[Contest]]:
    by_suite: dict[object, dict[tuple[str, str], list[Contest]]] = {}
    for contest in contests:
        key = tuple(each and (id(each.side), each.name, repr(each.suite)) for each in contest.placements)
        by_suite.setdefault(key, {}).setdefault(contest.modules, []).append(contest)
    for by_module in by_suite.values():
        loads = [group[0].load_seconds or math.inf for group in by_module.values()]
        if sum(loads) <= _CHEAP_LOADS:
            yield from by_module.values()
        else:
            yield [contest for group in by_module.values() for contest in group]


@contextlib.contextmanager
def _catching(failures: dict[int, Failure | HarnessSkip], side: int) -> Iterator[None]:
    try:
        yield
    except Failure as failure:
        failures[side] = failure
