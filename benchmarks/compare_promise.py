"""False alarms and power of `compare`, on real runs of unchanged code.

Usage: python benchmarks/compare_promise.py [DATA] [COMPARISONS]

DATA holds jmh-forks, go-bent-nightly and pyperformance. Each comparison deals the processes of a whole suite
to two sides at random. The slowdown is injected by scaling one benchmark in ten.
"""

import gzip
import itertools
import json
import random
import statistics
import sys
from collections import Counter
from pathlib import Path

from msgspec.structs import replace

from perfgate import formats
from perfgate.compare.verdict import compare_results
from perfgate.model.config import Config
from perfgate.model.samples import ResultSet, Sample

WARM_UP, ITERATIONS = 1500, 10
SLOWDOWNS = (1.1, 1.5)


def jmh_suite(folder):
    """The second half of each fork, as the means of ten long iterations."""
    benchmarks = {}
    for path in sorted(folder.glob("series/*.json.gz")):
        forks = [fork[WARM_UP:] for fork in json.loads(gzip.decompress(path.read_bytes()))]
        size = len(forks[0]) // ITERATIONS
        runs = [
            [statistics.fmean(fork[at : at + size]) for at in range(0, len(fork), size)] for fork in forks
        ]
        benchmarks[path.name] = {"time": Sample(unit="s", runs=runs, erratic=True)}
    return ResultSet(format="JMH", benchmarks=benchmarks)


def changed(suite, runs_of):
    benchmarks = {
        name: {
            metric: replace(sample, runs=runs_of(name, metric, sample.runs))
            for metric, sample in metrics.items()
        }
        for name, metrics in suite.benchmarks.items()
    }
    return ResultSet(format=suite.format, benchmarks=benchmarks)


def dealt(suite, generator, most):
    """The same processes go to a side for every benchmark, as they do in real runs."""
    order = generator.sample(range(100), 100)

    def side(which):
        def runs_of(_name, _metric, runs):
            shuffled = [runs[index] for index in order if index < len(runs)]
            size = min(most, len(runs) // 2)
            return shuffled[which * size : (which + 1) * size] or runs

        return changed(suite, runs_of)

    return side(0), side(1)


def slowed(suite, names, factor):
    def runs_of(name, metric, runs):
        return (
            [[value * factor for value in run] for run in runs]
            if name in names and metric == "time"
            else runs
        )

    return changed(suite, runs_of)


def measure(title, pairs, generator):
    failed, alarms, rows, outcomes = 0, 0, 0, {factor: Counter() for factor in SLOWDOWNS}
    for number, (old, new) in enumerate(pairs, 1):
        report = compare_results(old, new, Config())
        failed += report.verdict == "fail"
        alarms += sum(row.outcome == "regressed" for row in report.benchmarks)
        rows += len(report.benchmarks)
        timed = [
            name for name, metrics in new.benchmarks.items() if "time" in metrics and name in old.benchmarks
        ]
        if number % 5 != 1:
            continue
        for factor in SLOWDOWNS:
            names = set(generator.sample(timed, len(timed) // 10))
            report = compare_results(old, slowed(new, names, factor), Config())
            outcomes[factor].update(row.outcome for row in report.benchmarks if row.name in names)
    cells = [title, f"{failed} of {number} ({failed / number:.1%})", f"{alarms} of {rows:,}"]
    for tally in outcomes.values():
        missed = tally["unchanged"] + tally["improved"]
        cells += [f"{tally['regressed'] / tally.total():.1%}", f"{missed / tally.total():.1%}"]
    print("| " + " | ".join(cells) + " |", flush=True)


def main(data, comparisons):
    jmh = [jmh_suite(data / "jmh-forks")]
    nights = [
        formats.read(path) for path in sorted(data.glob("go-bent-nightly/*/Go1.17-*"), key=lambda p: p.name)
    ]
    pythons = [formats.read(path) for path in sorted(data.glob("pyperformance/*.gz"))]
    print("| Data | Comparisons failed | Benchmarks blamed | +10% caught | missed | +50% caught | missed |")
    print("|:--|--:|--:|--:|--:|--:|--:|")
    for title, suites, most in (
        ("jmh-forks, halves of 5 forks", jmh, 5),
        ("go-bent-nightly, halves of 12 processes", nights, 12),
        ("pyperformance, halves of 10 processes", pythons, 10),
        ("jmh-forks, 3 forks a side", jmh, 3),
        ("jmh-forks, 1 fork a side", jmh, 1),
    ):
        generator = random.Random(title)
        chosen = itertools.islice(itertools.cycle(suites), comparisons)
        measure(title, (dealt(suite, generator, most) for suite in chosen), generator)
    measure("go-bent-nightly, each night against the next", itertools.pairwise(nights), random.Random(0))


if __name__ == "__main__":
    default = Path(__file__).parent.parent.parent / "shared/data"
    main(Path(sys.argv[1]) if sys.argv[1:] else default, int(sys.argv[2]) if sys.argv[2:] else 500)
