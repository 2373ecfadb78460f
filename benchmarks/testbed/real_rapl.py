"""Real RAPL readings from the energyci project, judged by the gate's own statistics."""

import csv
import re
from pathlib import Path

from perfgate.config.policy import policy_for
from perfgate.metrics.judging import judge
from perfgate.model.config import Config
from perfgate.model.results import Series
from perfgate.stats.sequential import FALSE_ALARM_RATE

FOLDER = Path(__file__).parents[3] / "shared/data/rapl-energyci"
PAIRS = 100
"""Fewer than the 150 pairs of 200 ms windows that fit in a benchmark's default budget."""
METRICS = 4
"""Time, CPU time and memory take their parts of the false-alarm rate too."""


def runs(folder=FOLDER):
    """Joules for one test, by version. The two versions took turns."""
    joules = {}
    with (folder / "newtonsoft_1k_runs.csv").open() as file:
        for row in csv.DictReader(file):
            joules.setdefault(row["version"], []).append(float(row["avg_uj_per_test"]) / 1e6)
    return joules


def logs(folder=FOLDER):
    """The same by commit, each from a single process."""
    return {
        path.name.split("_")[1]: [float(uj) / 1e6 for uj in re.findall(r"^([\d.]+);", path.read_text(), re.M)]
        for path in folder.glob("newtonsoft_*_10min.txt")
    }


def checks(base, head, threshold):
    """The outcome of one check for each stretch of the readings. No reading is used twice."""
    policy = policy_for(Config(threshold=threshold), "s", "s")
    groups = [[pair] for pair in zip(base, head, strict=False)]
    stretches = (groups[start : start + PAIRS] for start in range(0, len(groups) - PAIRS + 1, PAIRS))
    alpha = FALSE_ALARM_RATE / METRICS
    return [judge({"energy": Series("J", each)}, policy, alpha)["energy"].comparison for each in stretches]
