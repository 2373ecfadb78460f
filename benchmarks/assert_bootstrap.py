"""Times 10,000 bootstrap resamples of 10 runs of 1,000 observations against as many random numbers."""

import resource
import statistics
import sys
import time

import numpy as np

from perfgate.assertions.bootstrap import RESAMPLES, resampled_means

RUNS, OBSERVATIONS = 10, 1000
MOST_RATIO, MOST_BYTES = 3, 300e6


def seconds(work):
    start = time.process_time()
    work()
    return time.process_time() - start


def main():
    generator = np.random.default_rng(0)
    runs = list(generator.lognormal(size=(RUNS, OBSERVATIONS)))
    # In pieces that fit the cache, which is numpy at its fastest.
    piece = np.empty(RUNS * OBSERVATIONS)
    rivals = {
        "Generator.random": lambda: generator.random(out=piece),
        "Generator.integers": lambda: generator.integers(OBSERVATIONS, size=len(piece)),
    }

    def draw(once):
        for _ in range(RESAMPLES):
            once()

    ratios, own = {name: [] for name in rivals}, []
    for _ in range(7):
        own.append(seconds(lambda: resampled_means(runs, generator)))
        for name, once in rivals.items():
            ratios[name].append(own[-1] / seconds(lambda once=once: draw(once)))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    print(f"The bootstrap takes {statistics.median(own):.2f} s of CPU; the peak is {peak / 1e6:.0f} MB.")
    for name, each in ratios.items():
        print(f"{statistics.median(each):.2f} times {name} ({min(each):.2f} to {max(each):.2f})")
    return peak > MOST_BYTES or any(statistics.median(each) > MOST_RATIO for each in ratios.values())


if __name__ == "__main__":
    sys.exit(main())
