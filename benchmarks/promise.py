"""Simulates the statistical promise, and prints the table in docs/figures.md.

Usage: python benchmarks/promise.py [CHECKS] [--screened]
"""

import random
import statistics
import sys

from testbed.simulation import NOISES, one_run_in_ten, simulate, steady

BENCHMARKS, SLOWED = 20, 4


def row(noise, runs, screened, checks):
    generator = random.Random(f"{noise} {runs}")

    def check(slowdown, slowed=BENCHMARKS):
        slowdowns = [slowdown if index < slowed else steady(1) for index in range(BENCHMARKS)]
        return simulate(generator, noise, slowdowns, runs_per_process=runs, screened=screened)[:slowed]

    alarms = sum(any(each.outcome == "regressed" for each in check(steady(1.025))) for _ in range(checks))
    cells = [noise, "1" if runs == 1 else "several", f"{alarms} of {checks}"]
    # A screen leaves rare slow runs to the count of work, which is not simulated.
    for slowdown in [steady(1.1)] if screened else [steady(1.1), one_run_in_ten(0.1)]:
        found = [each for _ in range(checks // SLOWED) for each in check(slowdown, SLOWED)]
        caught = sum(each.outcome == "regressed" for each in found)
        missed = sum(each.outcome != "regressed" and not each.note for each in found)
        cells += [f"{caught / len(found):.1%}", f"{missed / len(found):.1%}"]
    unchanged = [each.pairs for _ in range(5) for each in check(steady(1))]
    return [*cells, f"{statistics.median(unchanged):.0f}"]


def main(checks, screened):
    tail = [] if screened else ["Doubled 1 in 10 caught", "missed"]
    titles = ["Runs a process", "Checks failed at +2.5%", "+10% caught", "missed", *tail, "Pairs at +0%"]
    print(f"| Noise | {' | '.join(titles)} |\n|:--|{'--:|' * len(titles)}")
    for noise in NOISES:
        for runs in (1, 15):
            print("| " + " | ".join(row(noise, runs, screened, checks)) + " |", flush=True)


if __name__ == "__main__":
    numbers = [each for each in sys.argv[1:] if each != "--screened"]
    main(int(numbers[0]) if numbers else 500, "--screened" in sys.argv)
