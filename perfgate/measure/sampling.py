"""Collects pairs until each benchmark is decided or the budget is spent."""

import contextlib
import math
import random
import time
from collections.abc import Iterator

from perfgate.energy.window import Window
from perfgate.measure import instructions, metering
from perfgate.measure.contest import BASE, HEAD, Contest
from perfgate.measure.energy import EnergySampler
from perfgate.measure.harness import Host, Reading, Worker, new_seed
from perfgate.measure.hosts import start_host
from perfgate.measure.processes import Failure, HarnessSkip
from perfgate.measure.progress import Progress
from perfgate.model.results import Pair, Series
from perfgate.stats.sequential import LOOKS

_TROUBLE = (Failure, HarnessSkip)
_CHEAP_LOADS = 1.0
"""Seconds a round that may go to loading each file apart, which keeps one's memory out of another's."""


class Sampler:
    def __init__(self, budget: float, progress: Progress, generator: random.Random) -> None:
        self._budget = budget
        self._progress = progress
        self._random = generator

    def try_out(self, contests: list[Contest]) -> None:
        """Run each once on each side: it warms caches, finds what is broken and sizes the batches."""
        for done, (contest, hosts) in enumerate(self._hosted(contests)):
            self._progress.step(f"Trying {contest.name}", done, len(contests))
            seconds = {side: self._try(contest, host, side, 1) for side, host in sorted(hosts.items())}
            while BASE in hosts and contest.forgives_base(seconds[BASE]):
                self._try(contest, hosts[BASE], BASE, new_seed(self._random))
            if contest.is_sound:
                contest.start_series()
                with contextlib.suppress(Failure), _blaming(contest, HEAD):
                    _start_counting(contest)

    def _try(self, contest: Contest, host: Host, side: int, seed: int) -> float:
        """Returns the seconds that it took."""
        started = time.monotonic()
        with contextlib.suppress(*_TROUBLE), _worker(contest, host, side, seed) as worker:
            contest.trials[side] = worker.trial()
            contest.load_seconds = max(contest.load_seconds, host.load_seconds)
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
            for contest, hosts in self._hosted(waiting):
                if time.monotonic() > deadline:
                    break
                self._progress.step(f"Measuring {contest.name}", done, len(contests))
                started = time.monotonic()
                self._sample_process(contest, hosts, energy)
                contest.seconds += time.monotonic() - started
                contest.forgives_base(time.monotonic() - started)
        return warnings + energy.finish()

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

    def _hosted(self, contests: list[Contest]) -> Iterator[tuple[Contest, dict[int, Host]]]:
        """Each contest with freshly started hosts, which those from the same files share."""
        for batch in _batches(contests):
            seed = new_seed(self._random)
            with contextlib.ExitStack() as stack:
                hosts: dict[int, Host] = {}
                failures: dict[int, Failure] = {}
                for side in self._random.sample((BASE, HEAD), 2):
                    if placement := batch[0].placements[side]:
                        modules = sorted({contest.modules[side] for contest in batch})
                        with _catching(failures, side):
                            hosts[side] = stack.enter_context(
                                contextlib.closing(start_host(placement, modules, seed))
                            )
                # Both sides load at once, and nothing is timed until both are done.
                for side, host in hosts.items():
                    with _catching(failures, side):
                        host.wait_until_loaded()
                for contest in batch:
                    contest.trouble |= failures
                    yield contest, {side: host for side, host in hosts.items() if side not in failures}

    def _sample_process(self, contest: Contest, hosts: dict[int, Host], energy: EnergySampler) -> None:
        if not contest.is_sound:
            return
        seed, number, readings = new_seed(self._random), contest.number, []
        workers: dict[int, Worker] = {}

        def run(side: int, number: int, seed: int, window: Window | None = None) -> Reading:
            with _blaming(contest, side):
                if window:
                    return metering.run_into(window, workers[side], number, seed)
                return workers[side].run(number, seed)

        with contextlib.suppress(*_TROUBLE), contextlib.ExitStack() as stack:
            for side in self._random.sample((BASE, HEAD), 2):
                workers[side] = stack.enter_context(_worker(contest, hosts[side], side, seed))
                if contest.trials[side].warm_up:
                    run(side, number, seed)
            with energy.pair(contest, run) as windows:
                for _ in range(contest.pairs_for_next_process(hosts[HEAD].runs_per_process)):
                    seed, order = new_seed(self._random), contest.turns.next(self._random)
                    pair = {side: run(side, number, seed, windows.get(side)) for side in order}
                    readings.append((pair[BASE], pair[HEAD]))
        count = self._count(contest, hosts) if contest.is_counting and contest.is_sound else None
        if contest.is_sound:
            contest.add_process(readings, count)

    def _count(self, contest: Contest, hosts: dict[int, Host]) -> Pair | None:
        """Counting slows a program down, so it has runs of its own."""
        seed, counting, counts = new_seed(self._random), _counting(contest), []
        assert counting
        with contextlib.suppress(*_TROUBLE):
            for side in (BASE, HEAD):
                with _blaming(contest, side):
                    counts.append(hosts[side].instructions(contest.name, counting, seed, contest.timeout()))
            return counts[BASE], counts[HEAD]
        return None


def _counting(contest: Contest) -> instructions.Counting | None:
    return instructions.counting_for(contest.harness, contest.policy)


def _start_counting(contest: Contest) -> None:
    # A harness may report them itself, and a tracked value is not a run to count.
    if "instructions" not in contest.series and "time" in contest.series and _counting(contest):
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
def _worker(contest: Contest, host: Host, side: int, seed: int) -> Iterator[Worker]:
    with _blaming(contest, side), host.worker(contest.name, contest.timeout(), seed) as worker:
        yield worker


@contextlib.contextmanager
def _blaming(contest: Contest, side: int) -> Iterator[None]:
    """Trouble belongs to the side where it starts, though it passes through the other's worker too."""
    try:
        yield
    except _TROUBLE as trouble:
        if trouble not in contest.trouble.values():
            contest.trouble[side] = trouble
        raise


@contextlib.contextmanager
def _catching(failures: dict[int, Failure], side: int) -> Iterator[None]:
    try:
        yield
    except Failure as failure:
        failures[side] = failure
