"""pyperf scripts, under pyperf and under perfgate, and other programs that run for a fixed time."""

import subprocess
import sys
import tomllib

import pyperf
import pytest

CONFIG = '[benchmarks.s]\nharness = "pyperf"\npath = "{}"\n'
SCRIPT = """
import sys
import pyperf
import lib

async def nothing(): pass

if __name__ == "__main__":
    runner = pyperf.Runner()
    runner.argparser.add_argument("--unused")
    runner.parse_args()
    runner.bench_func("func", abs, 1)
    for size in (1, 2):
        runner.bench_time_func(f"reported {size}", lambda loops: loops * size * lib.COST, inner_loops=10)
    runner.timeit("statement", "x + 1", setup="x = 1")
    runner.bench_async_func("async", nothing)
    runner.bench_command("command", [sys.executable, "-S", "-c", "pass"])
"""
REPORTED = """
import pyperf, lib
pyperf.Runner().bench_time_func("it", lambda loops: loops * lib.cost())
"""


def test_names_and_values_are_those_of_pyperf(project, tmp_path):
    files = {"bench/a.py": SCRIPT, "bench/lib.py": "COST = 0.01", "bench/other.py": "raise SystemExit(1)"}
    project.commit(files | {"perfgate.toml": 'metrics = ["time"]\nbudget = "8s"\n' + CONFIG.format("bench")})
    out = tmp_path / "out.json"
    command = [sys.executable, "-B", "bench/a.py", "--debug-single-value", "-o", out]
    subprocess.run(command, cwd=project.root, check=True, capture_output=True)
    expected = {f"s/a/{each.get_name()}": each.mean() for each in pyperf.BenchmarkSuite.load(str(out))}
    assert set(project.json("profile").rows) == set(expected) and len(expected) == 6
    rows = project.json("check", "--all", "--base", "HEAD", "-k", "reported").rows
    for name in ("s/a/reported 1", "s/a/reported 2"):
        # The wait for a processor is taken out of what a benchmark reports.
        assert rows[name]["metrics"]["time"]["head"] == pytest.approx(expected[name], rel=0.3)


def test_init_gives_a_pyperf_script_its_harness_and_a_slowdown_fails(project):
    project.commit({"bench/a.py": REPORTED, "lib.py": "def cost(): return 0.001"})
    project.run("init", "--no-workflow")
    suites = tomllib.loads((project.root / "perfgate.toml").read_text())["benchmarks"]
    assert suites == {"pyperf": {"harness": "pyperf", "path": "bench"}}
    project.commit({})
    project.commit({"lib.py": "def cost(): return 0.004"})
    assert project.check().outcomes == {"pyperf/a/it": "regressed"}


SPIN = "import time, lib\nend = time.monotonic() + 0.6\nwhile time.monotonic() < end:\n    lib.work()\n"


def test_init_does_not_propose_a_script_that_runs_for_a_fixed_time(project):
    project.commit({"bench/spin.py": SPIN, "lib.py": "def work(): pass"})
    assert "No benchmarks found" in project.json("init")["error"]


@pytest.mark.parametrize(
    ("script", "is_fixed"),
    [(SPIN, True), ("import time, lib\ntime.sleep(0.4)\nlib.work()\n", False)],
    ids=["a deadline", "a sleep"],
)
def test_a_command_that_runs_for_a_fixed_time_is_never_called_unchanged(project, script, is_fixed):
    config = 'metrics = ["memory"]\nbudget = "1s"\n[benchmarks.a]\ncommand = "python run.py"'
    project.commit({"perfgate.toml": config, "run.py": script, "lib.py": "def work(): sum(range(10000))"})
    project.commit({"lib.py": "def work(): sum(range(40000))"})
    assert ("runs for a fixed time" in " ".join(project.check().rows["a"]["notes"])) == is_fixed
