"""The gate's statistics on real RAPL readings of two versions of Newtonsoft.Json.

Usage: python benchmarks/energy_readings.py [FOLDER OF THE energyci READINGS]
"""

import statistics
import sys
from collections import Counter
from pathlib import Path

from testbed import real_rapl as data


def main(folder):
    runs, logs = data.runs(folder), data.logs(folder)
    new, old = runs["13.0.1"], runs["10.0.3"]
    normal, tuned = logs["a8245a5"], logs["3ea750d6"]
    cases = {
        "13.0.1 to 10.0.3": (new, old),
        "10.0.3 to 13.0.1": (old, new),
        "13.0.1 against itself": (new[::2], new[1::2]),
        "10.0.3 against itself": (old[::2], old[1::2]),
        "commit a8245a5 to 3ea750d6": (normal, tuned),
        "commit a8245a5 against itself": (normal[::2], normal[1::2]),
        "commit 3ea750d6 against itself": (tuned[::2], tuned[1::2]),
    }
    print("| Readings | Threshold | Checks | Outcomes | Median change | Median pairs |")
    print("|:--|--:|--:|:--|--:|--:|")
    for name, (base, head) in cases.items():
        for threshold in ("5%", "1%"):
            found = data.checks(base, head, threshold)
            outcomes = ", ".join(
                f"{n} {kind}" for kind, n in Counter(each.outcome for each in found).most_common()
            )
            change = statistics.median(each.change for each in found)
            pairs = statistics.median(each.pairs for each in found)
            print(f"| {name} | {threshold} | {len(found)} | {outcomes} | {change:+.1%} | {pairs:.0f} |")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else data.FOLDER)
