"""Simulated benchmarks on a simulated machine, under the real scheduler, budget and statistics."""

import contextlib
import itertools
import math
import threading

from perfgate.common.progress import Progress
from perfgate.common.quantities import seconds
from perfgate.config.policy import policy_for
from perfgate.gate.measuring import measure
from perfgate.harnesses.session import BenchmarkProcess, Session, Trial
from perfgate.metrics.judging import MetricRule, accept_screen, judge
from perfgate.model.config import Config
from perfgate.sampling.experiment import Arm
from perfgate.sampling.paired import BASE, HEAD, PairedExperiment
from perfgate.sampling.scheduler import Scheduler
from perfgate.stats.sequential import FALSE_ALARM_RATE
from perfgate.workspace.cores import Cores, ParallelWorker

POLICY = policy_for(Config(), "s", "s")
BUDGET = seconds(Config().budget)
CALL_SECONDS, START_SECONDS, LOAD_SECONDS = 0.01, 0.01, 0.1

# Each kind of noise gives a factor for a process, and then one for each of its runs at a step in time.
NOISES = {
    "normal": (lambda r: r.gauss(1, 0.015), lambda r, t: r.gauss(1, 0.03)),
    "heavy-tailed": (
        lambda r: r.gauss(1, 0.01),
        lambda r, t: 1 + min(0.02 * (r.paretovariate(1.2) - 1), 20),
    ),
    "bimodal runs": (lambda r: 1, lambda r, t: r.choice((1, 1.2)) * r.gauss(1, 0.005)),
    "bimodal processes": (lambda r: r.choice((1, 1.3)), lambda r, t: r.gauss(1, 0.005)),
    "drifting": (lambda r: 1, lambda r, t: (1 + t / 200 + 0.2 * math.sin(t / 9)) * r.gauss(1, 0.02)),
    "tied": (lambda r: 1, lambda r, t: r.gauss(1, 0.04)),
}


def steady(factor):
    return lambda generator: factor


def one_run_in_ten(mean_change):
    return lambda generator: 1 + 10 * mean_change if generator.random() < 0.1 else 1


class Machine(Cores):
    """A clock that moves only when told to, and two cores.

    Parallel workers are real threads. The one furthest behind in time runs, so a seed repeats a check.
    """

    def __init__(self, load_seconds=LOAD_SECONDS):
        self.load_seconds = load_seconds
        self.now = 0.0
        self.parallel_rounds = 0
        self._waiting = []

    def clock(self):
        return self.now

    def choose(self, generator):
        return [0, 1]

    def background(self, stop):
        """Trials take turns, since the budget starts after them."""
        return contextlib.nullcontext()

    def run(self, processors, work):
        self.parallel_rounds += 1
        ends, errors = [], []

        def in_thread(number, turn):
            turn.acquire()
            try:
                work(ParallelWorker(number, len(processors)))
            except BaseException as error:
                errors.append(error)
            ends.append(self.now)
            self._resume_earliest()

        turns = [self._queue() for _ in processors]
        threads = [threading.Thread(target=in_thread, args=each) for each in enumerate(turns)]
        for thread in threads:
            thread.start()
        self._resume_earliest()
        for thread in threads:
            thread.join()
        self.now = max(ends)
        if errors:
            raise errors[0]

    def let_others_catch_up(self):
        if any(time < self.now for time, _ in self._waiting):
            turn = self._queue()
            self._resume_earliest()
            turn.acquire()

    def _queue(self):
        turn = threading.Semaphore(0)
        self._waiting.append((self.now, turn))
        return turn

    def _resume_earliest(self):
        if self._waiting:
            self._waiting.sort(key=lambda each: each[0])
            self.now, turn = self._waiting.pop(0)
            turn.release()


class Suite(Session):
    """One side's benchmarks. `factors` gives each one's slowdown, and `steps` counts its runs on any side."""

    def __init__(self, machine, generator, noise, factors, steps, runs_per_process):
        self.machine, self.generator, self.noise = machine, generator, noise
        self.load_seconds = machine.load_seconds
        self.factors, self.steps, self.runs_per_process = factors, steps, runs_per_process

    def open(self, options):
        return self

    def wait_until_loaded(self):
        self.machine.now += self.load_seconds / 2  # Both sides load at once.

    @contextlib.contextmanager
    def process(self, name, timeout, seed):
        self.machine.now += START_SECONDS
        yield Process(self, name)
        self.machine.let_others_catch_up()


class Process(BenchmarkProcess):
    def __init__(self, suite, name):
        self._suite, self._factor, self._steps = suite, suite.factors[name], suite.steps[name]
        of_process, self._of_run = NOISES[suite.noise]
        self._level = of_process(suite.generator)

    def trial(self):
        """As with real harnesses, only those that run in-process are measured in parallel."""
        seconds = self.run(1, 1)["time"] * CALL_SECONDS
        return Trial(seconds, {"time": "s"}, is_self_contained=self._suite.runs_per_process > 1)

    def run(self, number, seed):
        generator = self._suite.generator
        value = self._level * self._of_run(generator, next(self._steps)) * self._factor(generator)
        self._suite.machine.now += value * CALL_SECONDS
        # A clock that ticks in tenths of the run's length.
        return {"time": round(value, 1) if self._suite.noise == "tied" else value}


def simulate(
    generator, noise, slowdowns, *, runs_per_process=15, budget=BUDGET, machine=None, screened=False
):
    """One check, with a benchmark for each slowdown. Returns the comparison of each that was measured."""
    machine = machine or Machine()
    at_head = {f"s/{index}": slowdown for index, slowdown in enumerate(slowdowns)}
    steps = {name: itertools.count(1) for name in at_head}
    suites = {
        side: Suite(machine, generator, noise, factors, steps, runs_per_process)
        for side, factors in ((BASE, dict.fromkeys(at_head, steady(1))), (HEAD, at_head))
    }
    experiments = [
        PairedExperiment(
            name, {side: Arm(name, each) for side, each in suites.items()}, POLICY, MetricRule(POLICY)
        )
        for name in at_head
    ]
    scheduler = Scheduler(budget, Progress(), generator, machine.clock, machine)
    scheduler.try_out(experiments)
    for experiment in experiments:
        experiment.screening = "open" if screened else None
    machine.now = 0.0  # The budget starts after the trials.
    measure(experiments, FALSE_ALARM_RATE / len(experiments), scheduler)
    comparisons = []
    for each in experiments:
        if decisions := judge(each.series, POLICY, each.alpha, each.decisions):
            comparisons.append(decisions["time"].comparison)
            if each.screening == "cleared":
                accept_screen(comparisons[-1], each.series["time"])
    return comparisons
