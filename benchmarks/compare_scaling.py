"""Times `perfgate compare` on 1,000 and on 10,000 benchmarks of 20 samples, and gives its peak memory."""

import json
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SIZES, SAMPLES = (1_000, 10_000), 20
MOST_RATIO, MOST_MEGABYTES = 12, 500


def as_csv(rows):
    yield "benchmark,value,unit,run\n"
    yield from (f"b{number},{value:.2f},ns,{run}\n" for number, run, value in rows)


def as_go(rows):
    yield "pkg: example.com/m\n"
    yield from (
        f"BenchmarkB{number}x-8\t1000\t{value:.2f} ns/op\t64 B/op\t2 allocs/op\n" for number, _, value in rows
    )
    yield "PASS\n"


def as_google(rows):
    yield '{"context": {}, "benchmarks": [\n'
    for index, (number, run, value) in enumerate(rows):
        entry = {
            "name": f"BM_{number}",
            "family_index": number,
            "per_family_instance_index": 0,
            "run_name": f"BM_{number}",
            "run_type": "iteration",
            "repetitions": SAMPLES,
            "repetition_index": run,
            "threads": 1,
            "iterations": 1000,
            "real_time": value,
            "cpu_time": value * 0.99,
            "time_unit": "ns",
        }
        if index:
            yield ",\n"
        yield json.dumps(entry, indent=4)
    yield "]}\n"


def samples(size, side):
    """At head, one benchmark in a hundred takes half as long again."""
    generator = random.Random(side)
    for number in range(size):
        typical = 1500 if side == "new" and number % 100 == 0 else 1000
        yield from ((number, run, typical * generator.lognormvariate(0, 0.02)) for run in range(SAMPLES))


def timed(folder, size, writer):
    paths = [Path(folder, side) for side in ("old", "new")]
    for path in paths:
        with path.open("w") as file:
            file.writelines(writer(samples(size, path.name)))
    command = [sys.executable, "-m", "perfgate", "compare", *paths]
    start = time.perf_counter()
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as process:
        output = process.stdout.read()
        usage = os.wait4(process.pid, 0)[2]
    if f"fail: {size // 100} benchmarks regressed" not in output:
        sys.exit(f"The verdict is wrong:\n{output[:1000]}")
    return time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e6


def main():
    print("| Format | 1,000 | 10,000 | Ratio | Peak memory |\n|:--|--:|--:|--:|--:|")
    is_met = True
    for name, writer in (("CSV", as_csv), ("Go, three metrics", as_go), ("Google Benchmark", as_google)):
        with tempfile.TemporaryDirectory() as folder:
            (small, _), (large, peak) = (timed(folder, size, writer) for size in SIZES)
        print(f"| {name} | {small:.1f} s | {large:.1f} s | {large / small:.1f} | {peak:.0f} MB |", flush=True)
        is_met &= large / small <= MOST_RATIO and peak < MOST_MEGABYTES
    return 0 if is_met else 1


if __name__ == "__main__":
    sys.exit(main())
