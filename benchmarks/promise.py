"""Simulates the statistical promise, and prints the table in docs/figures.md."""

import random
import statistics
import sys

from testbed.simulation import NOISES, one_run_in_ten, simulate, steady

BENCHMARKS = 20


def main(checks):
    print(
        "| Noise | Runs a process | Checks failed at +2.5% | +10% caught | missed "
        "| Doubled 1 in 10 caught | missed | Pairs at +0% |"
    )
    print("|:--|--:|--:|--:|--:|--:|--:|--:|")
    for noise in NOISES:
        for runs in (1, 15):
            generator = random.Random(f"{noise} {runs}")

            def many(slowdown, times, noise=noise, runs=runs, generator=generator):
                options = {"benchmarks": BENCHMARKS, "runs_per_process": runs}
                return [simulate(generator, noise, slowdown, **options) for _ in range(times)]

            alarms = sum(
                any(each.outcome == "regressed" for each in many(steady(1.025), BENCHMARKS))
                for _ in range(checks)
            )
            cells = [noise, "1" if runs == 1 else "several", f"{alarms} of {checks}"]
            for slowdown in (steady(1.1), one_run_in_ten(0.1)):
                found = many(slowdown, checks)
                caught = sum(each.outcome == "regressed" for each in found)
                missed = sum(each.outcome != "regressed" and not each.note for each in found)
                cells += [f"{caught / checks:.1%}", f"{missed / checks:.1%}"]
            cells.append(f"{statistics.median(each.pairs for each in many(steady(1), 100)):.0f}")
            print("| " + " | ".join(cells) + " |", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 500)
