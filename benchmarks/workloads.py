"""Twenty small workloads of different kinds and lengths, for the suites that noisy.py writes."""

import base64
import bisect
import copy
import csv
import difflib
import hashlib
import heapq
import io
import json
import pickle
import random
import re
import textwrap
import zlib
from collections import Counter
from decimal import Decimal
from fractions import Fraction

_random = random.Random(1)
NUMBERS = [_random.randrange(10**6) for _ in range(1000)]
SORTED = sorted(NUMBERS)
WORDS = ["".join(_random.choices("abcdefgh", k=_random.randint(2, 8))) for _ in range(500)]
TEXT = " ".join(WORDS)
BYTES = TEXT.encode()
RECORDS = [{"id": number, "name": word, "tags": WORDS[:3]} for number, word in enumerate(WORDS[:40])]
DOCUMENT = json.dumps(RECORDS)
TABLE = "\n".join(",".join(WORDS[row : row + 5]) for row in range(100))


def fibonacci(number):
    return number if number < 2 else fibonacci(number - 1) + fibonacci(number - 2)


WORKLOADS = {
    "base64": lambda: base64.b64decode(base64.b64encode(BYTES)),
    "bisect": lambda: [bisect.bisect(SORTED, number) for number in NUMBERS[:200]],
    "copy": lambda: copy.deepcopy(RECORDS[:15]),
    "count": lambda: Counter(WORDS).most_common(5),
    "csv": lambda: list(csv.reader(io.StringIO(TABLE))),
    "decimal": lambda: sum(Decimal(number) / 7 for number in NUMBERS[:100]),
    "diff": lambda: difflib.SequenceMatcher(None, WORDS[:60], WORDS[5:65]).ratio(),
    "format": lambda: [f"{number:>10,} {number / 3:.2f}" for number in NUMBERS[:100]],
    "fraction": lambda: sum(Fraction(1, number) for number in range(1, 40)),
    "hash": lambda: hashlib.sha256(BYTES).digest(),
    "heap": lambda: heapq.nsmallest(50, NUMBERS),
    "json_read": lambda: json.loads(DOCUMENT),
    "json_write": lambda: json.dumps(RECORDS),
    "loop": lambda: sum(number * number % 7 for number in NUMBERS),
    "pickle": lambda: pickle.loads(pickle.dumps(RECORDS)),
    "recursion": lambda: fibonacci(16),
    "regex": lambda: re.findall(r"\b[a-c]\w+h\b", TEXT),
    "sort": lambda: sorted(NUMBERS),
    "wrap": lambda: textwrap.wrap(TEXT[:1500], 40),
    "zlib": lambda: zlib.compress(BYTES),
}
IN_C = {
    "hash": (hashlib.sha256, BYTES * 20),
    "regex": (re.compile(r"\b[a-c]\w+h\b").findall, TEXT),
    "set": (set, WORDS * 10),
    "sum": (sum, NUMBERS * 10),
    "split": (str.split, TEXT * 3),
}
"""Functions that run no Python, each with a part of its input."""


def repeat(name, times):
    workload = WORKLOADS[name]
    for _ in range(times):
        workload()
