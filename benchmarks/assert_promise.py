"""Simulates the gate: how often an assertion that is only just true fails, and how soon a false one."""

import itertools
import math
import random
import statistics
import sys

from testbed.simulation import NOISES

from perfgate.assertions.evaluation import Data
from perfgate.assertions.parsing import parse
from perfgate.assertions.sequential import SequentialTest, pursue

ALPHA = 0.005


def simulate(generator, noise, factor):
    """`x <= y`, where x takes `factor` times as long as y. A run is one observation, as for a command."""
    formula, (of_process, of_run), clock = parse("x <= y"), NOISES[noise], itertools.count()
    data = {operand: Data(operand.name, None, "time", "s") for operand in formula.operands}

    def measure(tests, done):
        for each in generator.sample(list(data.values()), 2):
            value = of_process(generator) * of_run(generator, next(clock))
            value *= factor if each.benchmark == "x" else 1
            each.runs.append([round(value, 1) if noise == "tied" else value])

    test = SequentialTest(formula, data, ALPHA)
    pursue([test], measure, math.inf)
    return test.outcome


def main(checks):
    print("| Noise | Equal: failed | 10% over: failed | Twice over: failed | Its median runs |")
    print("|:--|--:|--:|--:|--:|")
    for noise in NOISES:
        generator, cells = random.Random(noise), [noise]
        for factor, times in ((1, checks), (1.1, checks // 10), (2, checks // 10)):
            found = [simulate(generator, noise, factor) for _ in range(times)]
            cells.append(f"{sum(each.outcome == 'fails' for each in found):,} of {times:,}")
        runs = statistics.median(each.comparisons[0].operands[0].runs for each in found)
        print(f"| {' | '.join(cells)} | {runs:.0f} |", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 2000)
