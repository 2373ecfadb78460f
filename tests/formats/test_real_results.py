"""The readers on public files, against what other tools made of them."""

import json
import re
import statistics

import pytest
from support.result_files import SHARED, compared, needs_shared, outcomes

from perfgate import formats
from perfgate.formats.units import understand

pytestmark = needs_shared
OUTPUTS = SHARED / "harness-outputs"
BENCHSTAT = OUTPUTS / "golang-perf/benchstat"
PREFIXES = {"n": 1e-9, "µ": 1e-6, "m": 1e-3, "Mi": 2**20, "Gi": 2**30}


def bare(name):
    """A name without what either tool adds to it."""
    return re.sub(r"-\d+$| \(github.*| - \S+$| ?\( ?\{?\"?paramA.*", "", name)


def test_github_action_benchmarks_expected_values():
    folder, checked = OUTPUTS / "github-action-benchmark", 0
    for file, expected in json.loads((folder / "expected_parse_results.json").read_text()).items():
        if expected["tool"] in ("julia", "benchmarkluau"):
            continue
        found = formats.read(folder / "extract" / file).benchmarks
        for bench in expected["benches"]:
            unit = understand(bench["unit"].split("\t")[0])
            package = re.search(r"\((github\S+)\)", bench["name"])
            (metrics,) = [
                each
                for name, each in found.items()
                if re.search(f"(^|[./]){re.escape(bare(bench['name']))}$", bare(name))
                and (not package or name.startswith(package[1]))
            ]
            value = unit.convert(bench["value"])
            if expected["tool"] == "pytest":
                # It gives 1 / mean. These files have lost their samples, and perfgate takes their median.
                entries = json.loads((folder / "extract" / file).read_text())["benchmarks"]
                (stats,) = [each["stats"] for each in entries if each["fullname"] == bench["name"]]
                assert 1 / value == pytest.approx(stats["mean"])
                assert statistics.median(metrics["time"].values) == pytest.approx(stats["median"])
            else:
                sample = metrics.get(unit.metric) or metrics.get(bench["unit"]) or metrics["value"]
                assert statistics.fmean(sample.values) == pytest.approx(value, rel=1e-6, abs=0), bench
            checked += 1
    assert checked == 108


@pytest.mark.parametrize(
    "file",
    [
        "asv-output/output.json",
        "benchmark-js-output/output.json",
        "benchmarkdotnet-output/output.json",
        "cargo-bench-output/output.txt",
        "catch2-output/output.xml",
        "catch2-output/output.txt",
        "catch2-output/output-text.txt",
        "criterion-output/output-bencher.txt",
        "criterion-output/output-text.txt",
        "custom-json-output/output-bigger.json",
        "custom-json-output/output-smaller.json",
        "go-test-bench-output/output.json",
        "go-test-bench-output/output.txt",
        "google-benchmark-output/output.json",
        "hyperfine-output/output.json",
        "jmh-output/output.json",
        "pytest-benchmark-output/output.json.gz",
        "tinybench-output/output.json",
        "vitest-bench-output/output.json",
    ],
)
def test_a_sleep_of_known_length_in_each_harness(file):
    found = formats.read(OUTPUTS / "benchzoo" / file).benchmarks
    (metrics,) = [each for name, each in found.items() if "benchmark1" in name.lower()]
    seconds = (
        metrics["time"].values if "time" in metrics else [1 / each for each in metrics["throughput"].values]
    )
    assert (len(found), statistics.median(seconds)) == (4, pytest.approx(2.15, rel=0.005))


def test_criterions_own_medians():
    found = formats.read(OUTPUTS / "criterion-dir").benchmarks
    assert len(found) == 6
    for name, metrics in found.items():
        estimates = json.loads((OUTPUTS / "criterion-dir" / name / "new/estimates.json").read_text())
        assert statistics.median(metrics["time"].values) * 1e9 == pytest.approx(
            estimates["median"]["point_estimate"]
        )


def test_every_asv_result():
    paths = [path for path in OUTPUTS.glob("asv-*/*/*-*.json") if not re.match(r"(.)\1{7}", path.name)]
    assert len(paths) > 40
    for path in paths:
        assert formats.read(path).commit.startswith(path.name[:8])


def test_benchstats_medians():
    report = compared((BENCHSTAT / "crc-old.txt").read_text(), (BENCHSTAT / "crc-new.txt").read_text())
    rows = {row.name.partition(".Benchmark")[2]: row for row in report.benchmarks}
    seen = set()
    for name, cells in re.findall(
        r"^(CRC32\S+)-8 (.*)", (BENCHSTAT / "crcOldNew.stdout").read_text(), re.MULTILINE
    ):
        medians = re.findall(r"([\d.]+)(\w+) ±", cells)
        metric = "B/s" if medians[0][1].endswith("i") else "time"
        found = rows[name].metrics[metric]
        # Its table has the old file alone, and then the new one, as their headers differ.
        sides = [side for side in ("base", "head") if (name, metric, side) not in seen]
        for (number, prefix), side in zip(medians, sides, strict=False):
            assert getattr(found, side) == pytest.approx(float(number) * PREFIXES[prefix], rel=5e-4, abs=0)
            seen.add((name, metric, side))
    assert len(seen) == 36 * 2 * 2


def test_benchstats_own_example():
    report = compared((BENCHSTAT / "old.txt").read_text(), (BENCHSTAT / "new.txt").read_text())
    expected = [
        line.split(",")
        for line in (BENCHSTAT / "csvOldNew.stdout").read_text().splitlines()
        if line.startswith("Encode")
    ]
    assert list(outcomes(report).values()) == ["improved", "unchanged"]
    for row, cells in zip(report.benchmarks, expected, strict=True):
        found = row.metrics["time"]
        assert (found.base, found.head) == pytest.approx((float(cells[1]), float(cells[3])), rel=1e-12, abs=0)
    assert f"{report.benchmarks[0].metrics['time'].change:.2%}" == expected[0][5]
