"""Simulated benchmarks, sampled by the gate's own schedule and judged by its own statistics."""

import math

from perfgate.config.policy import policy_for
from perfgate.harnesses.session import Trial
from perfgate.metrics.judging import judge
from perfgate.model.config import Config
from perfgate.model.results import Series
from perfgate.sampling.experiment import Experiment
from perfgate.stats.sequential import FALSE_ALARM_RATE

POLICY = policy_for(Config(), "s", "s")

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
    return lambda generator: 1 + 10 * mean_change * (generator.random() < 0.1)


def simulate(generator, noise, slowdown, *, benchmarks=1, runs_per_process=15, most_pairs=600):
    """One benchmark among `benchmarks`, until it is decided or its pairs run out. Returns its comparison."""
    of_process, of_run = NOISES[noise]
    experiment = Experiment("s", (None, None), ("", ""), POLICY, alpha=FALSE_ALARM_RATE / benchmarks)
    experiment.trials = {side: Trial(0.01, {}) for side in (0, 1)}
    experiment.start_seconds = 0.02
    experiment.series = {"time": Series("s")}
    clock = 0
    while not experiment.settled and experiment.pairs < most_pairs and experiment.processes < 400:
        levels, readings = (of_process(generator), of_process(generator)), []
        for _ in range(experiment.pairs_for_next_process(runs_per_process, 0.1 / benchmarks)):
            pair = {}
            for side in experiment.turns.next(generator):
                clock += 1
                value = levels[side] * of_run(generator, clock) * (slowdown(generator) if side else 1)
                # A clock that ticks in tenths of the run's length.
                pair[side] = {"time": round(value, 1) if noise == "tied" else value}
            readings.append((pair[0], pair[1]))
        experiment.add_process(readings)
    return judge(experiment.series, POLICY, experiment.alpha, experiment.findings)["time"].comparison
