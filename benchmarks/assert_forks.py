"""How often each interpretation wrongly rejects `x = x` between forks of one JMH benchmark.

Usage: python benchmarks/assert_forks.py [FOLDER OF jmh-forks] [SPLITS OF EACH BENCHMARK]
"""

import gzip
import json
import sys
from collections import Counter
from pathlib import Path
from typing import get_args

import numpy as np

from perfgate.assertions.evaluation import Data, evaluate
from perfgate.assertions.parsing import parse
from perfgate.model.assertion import USUAL_ALPHA, Interpretation

WARM_UP = 1500
"""Half of each fork's iterations."""
BOOTSTRAPPED_SPLITS = 3
"""Each takes about a second."""


def rejections(files, splits, interpretations):
    """By interpretation: the tests made, `x = x` rejected, `x <= x` rejected, and 10% slowdowns caught."""
    generator, tally = np.random.default_rng(0), {name: Counter() for name in interpretations}
    formula = parse("x = y and x <= y and 1.1 * x <= y")
    for file in files:
        series = np.array(json.loads(gzip.decompress(file.read_bytes())))[:, WARM_UP:]
        for split in range(splits):
            order = generator.permutation(len(series))
            data = {
                operand: Data(operand.name, None, "time", "s", list(series[order[side::2]]))
                for side, operand in enumerate(formula.operands)
            }
            for name in interpretations:
                if name == "bootstrap" and split >= BOOTSTRAPPED_SPLITS:
                    continue
                tally[name]["tests"] += 1
                claims = evaluate(formula, data, name, USUAL_ALPHA).comparisons
                for key, claim in zip(("=", "<=", "caught"), claims, strict=True):
                    tally[name][key] += claim.evidence == "refuted"
    return tally


def main(folder, splits):
    files = sorted(Path(folder, "series").glob("*.json.gz"))
    print("| Interpretation | Tests | `x = x` rejected | `x <= x` rejected | 10% slowdown caught |")
    print("|:--|--:|--:|--:|--:|")
    for name, each in rejections(files, splits, get_args(Interpretation)).items():
        rates = " | ".join(f"{each[key] / each['tests']:.1%}" for key in ("=", "<=", "caught"))
        print(f"| `{name}` | {each['tests']:,} | {rates} |")


if __name__ == "__main__":
    usual = Path(__file__).resolve().parents[2] / "shared/data/jmh-forks"
    main(sys.argv[1] if sys.argv[1:] else usual, int(sys.argv[2]) if sys.argv[2:] else 40)
