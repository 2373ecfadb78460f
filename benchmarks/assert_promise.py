"""Simulates the gate: how often an assertion that is only just true fails, and how soon a false one."""

import itertools
import random
import statistics
import sys

from testbed import simulated_assertions
from testbed.simulation import NOISES

ALPHA = 0.005


def simulate(generator, noise, factor):
    """`x <= y`, where x takes `factor` times as long as y. A run is one observation, as for a command."""
    (of_process, of_run), clock = NOISES[noise], itertools.count()

    def draw(benchmark):
        value = of_process(generator) * of_run(generator, next(clock)) * (factor if benchmark == "x" else 1)
        return round(value, 1) if noise == "tied" else value

    return simulated_assertions.simulate("x <= y", draw, ALPHA, generator=generator)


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
