"""Steps put into shuffled real noise, and three public sets as they are: perfgate beside Apache Otava.

Usage: change_points.py [SEED]. Needs ../shared, and `pip install apache-otava`.
"""

import json
import random
import statistics
import sys
import time
import warnings
from pathlib import Path

import numpy as np
from scipy.stats import norm, rankdata

from perfgate.history.change_points import find_steps

DATA = Path(__file__).parent.parent.parent / "shared/data"
SERIES, POINTS, APART = 300, 300, 30


def otava(values):
    from otava.analysis import compute_change_points

    with warnings.catch_warnings(action="ignore"):
        return [int(each.index) for each in compute_change_points(list(values))[0]]


def plain_ranks(values, offset=0):
    """Binary segmentation by Wilcoxon's statistic, as a yardstick."""
    size = len(values)
    if size < 10:
        return []
    left = np.arange(5, size - 4)
    sums = np.cumsum(rankdata(values) - (size + 1) / 2)[4 : size - 5]
    scores = np.abs(sums) / np.sqrt(left * (size - left) * (size + 1) / 12)
    cut = int(left[scores.argmax()])
    if 2 * norm.sf(scores.max()) * size > 0.01:
        return []
    return [*plain_ranks(values[:cut], offset), offset + cut, *plain_ranks(values[cut:], offset + cut)]


DETECTORS = {"perfgate": find_steps, "Otava": otava, "plain ranks": plain_ranks}


def mozilla():
    """Each series in time order, with the indexes that Perfherder's own test expects."""
    folder = DATA / "mozilla-talos-series"
    for name, expected in json.loads((folder / "expected_change_timestamps.json").read_text()).items():
        runs = sorted(json.loads((folder / name).read_text())["test_runs"], key=lambda run: run[2])
        times = [run[2] for run in runs]
        yield np.array([run[3] for run in runs], dtype=float), [times.index(each) for each in expected]


def noises():
    """The stretches between the expected changes. Shuffling takes out whatever order is left in them."""
    stretches = (part for values, cuts in mozilla() for part in np.split(values, cuts))
    return [part for part in stretches if len(part) >= 100 and np.ptp(np.percentile(part, [25, 75]))]


def stepped(generator, noise, points=POINTS, steps=None):
    """None to three steps, up or down, of one to four interquartile ranges."""
    pool = list(noise) * -(-points // len(noise))
    values = np.array(generator.sample(pool, points))
    steps = generator.randrange(4) if steps is None else steps
    free = sorted(generator.choices(range(points - APART * (steps + 1) + 1), k=steps))
    cuts = [place + APART * (number + 1) for number, place in enumerate(free)]
    spread = np.ptp(np.percentile(noise, [25, 75]))
    for cut in cuts:
        values[cut:] += generator.choice((-1, 1)) * generator.uniform(1, 4) * spread
    return values, cuts


def matched(found, true, margin):
    """Each finding counts once."""
    left = list(found)
    for cut in true:
        if near := [each for each in left if abs(each - cut) <= margin]:
            left.remove(min(near, key=lambda each: abs(each - cut)))
    return len(found) - len(left)


def score(detector, cases, margin):
    hits = found = true = 0
    started = time.process_time()
    for values, cuts in cases:
        findings = detector(values)
        hits, found, true = hits + matched(findings, cuts, margin), found + len(findings), true + len(cuts)
    seconds = time.process_time() - started
    return (
        f"F1 {2 * hits / (found + true):.3f}, {hits} of {true} found, {found - hits} others, {seconds:.2f} s"
    )


def tcpd_f1(detector):
    """As van den Burg and Williams score it: index 0 is a change, and recall is averaged over annotators."""
    marked, scores = json.loads((DATA / "tcpd/annotations.json").read_text()), []
    for path in sorted(DATA.glob("tcpd/datasets/*/*.json")):
        series = json.loads(path.read_text())["series"]
        if len(series) == 1 and None not in series[0]["raw"]:
            found = [0, *detector(np.array(series[0]["raw"], dtype=float))]
            people = [{0, *cuts} for cuts in marked[path.stem].values()]
            precision = matched(found, sorted(set().union(*people)), 5) / len(found)
            profile_cache = statistics.mean(matched(found, sorted(cuts), 5) / len(cuts) for cuts in people)
            scores.append(2 * precision * profile_cache / (precision + profile_cache))
    return f"F1 {statistics.mean(scores):.3f} on {len(scores)} series"


def main(seed):
    generator, pools = random.Random(seed), noises()
    cases = [stepped(generator, pools[number % len(pools)]) for number in range(SERIES)]
    wholes = [values for values, _ in mozilla()]
    rougher = [stepped(generator, wholes[number % len(wholes)]) for number in range(SERIES)]
    tigerbeetle = json.loads((DATA / "tigerbeetle/otava_series.json").read_text())
    print(f"{SERIES} series of {POINTS} points, from {len(pools)} stretches of noise; seed {seed}")
    for name, detector in DETECTORS.items():
        detector(cases[0][0])  # Imports are not timed.
        print(f"\n{name}\n  steps, within 2: {score(detector, cases, 2)}")
        print(f"  the same in whole series, shuffled: {score(detector, rougher, 2)}")
        print(f"  tcpd: {tcpd_f1(detector)}")
        print(f"  Mozilla as it is, within 5: {score(detector, list(mozilla()), 5)}")
        print(f"  tigerbeetle: {detector(np.array(tigerbeetle['series'], dtype=float))}")
        for points in (1000, 10_000):
            long = [stepped(random.Random(seed), pool, points, points // 200) for pool in pools[:5]]
            print(f"  5 series of {points:,}: {score(detector, long, 2)}", flush=True)
    print(f"\nReporting nothing, tcpd: {tcpd_f1(lambda values: [])}")
    print(f"The maintainer's sketch of tigerbeetle: {tigerbeetle['maintainer_sketch_indexes']}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 2026)
