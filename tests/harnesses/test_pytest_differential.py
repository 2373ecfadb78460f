"""The same suites under pytest-benchmark or pytest-codspeed, and under perfgate."""

import os
import re
import subprocess
import sys

import pytest
from support.toolchains import needs

CONFIG = '[benchmarks.s]\nharness = "pytest"\npath = "benchmarks"\n'
PLAIN = "import pytest\n@pytest.mark.benchmark\ndef test_a(benchmark): benchmark(int)\n"
NOTE = """
import os, pytest
def note(what):
    with open(os.environ["LOG"], "a") as log:
        log.write(what + " ")
@pytest.fixture
def thing():
    note("fixture")
    yield
    note("/fixture")
def test_once(thing, benchmark):
    benchmark.pedantic(lambda: note("call"), setup=lambda: note("setup"), teardown=lambda: note("/setup"))
    note("after")
"""
FOR_PYTEST_BENCHMARK = """
import pytest
from pytest_benchmark.fixture import BenchmarkFixture

def test_stats(benchmark):
    assert isinstance(benchmark, BenchmarkFixture) and benchmark.enabled and benchmark.stats is None
    assert benchmark(max, 1, 2, key=abs) == 2
    assert 0 < benchmark.stats.stats.min <= benchmark.stats["mean"] < 60
def test_options(benchmark, request, worker_id, no_cover):
    assert (request.config.getoption("benchmark_disable"), worker_id) == (False, "master")
    benchmark(int)
def test_once(benchmark): assert benchmark.pedantic([1].pop) == 1
def test_thrice(benchmark): benchmark.pedantic([1, 2, 3].pop, rounds=3)
@pytest.mark.parametrize("n", [1, pytest.param(2, marks=pytest.mark.skip(reason="no"))])
def test_some(benchmark, n): benchmark(int)
def test_refused(benchmark): pytest.importorskip("absent")
class TestGroup:
    @pytest.mark.benchmark(group="g", disable_gc=True)
    def test_in_class(self, benchmark):
        assert (benchmark.group, benchmark(int)) == ("g", 0)
"""
FOR_CODSPEED = """
import gc, pytest
from pytest_codspeed import BenchmarkFixture

def test_fixture(benchmark: BenchmarkFixture, request):
    assert request.config.getoption("--codspeed") and benchmark(gc.isenabled) is False
def test_own_name(codspeed_benchmark): codspeed_benchmark(int)
def test_pedantic(benchmark): benchmark.pedantic(abs, args=(1,), setup=lambda n: None, rounds=2)
@pytest.mark.benchmark
def test_marked(): pass
@pytest.mark.skipif(True, reason="no")
def test_refused(benchmark): pass
"""


def under_pytest(project, *args):
    """Whether each test passed or was skipped."""
    command = [sys.executable, "-m", "pytest", "-v", "-p", "no:cacheprovider", "benchmarks", *args]
    env = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
    done = subprocess.run(command, cwd=project.root, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    found = re.findall(r"(?m)^(\S+::\S+) (PASSED|SKIPPED)", done.stdout)
    return {f"s/{name}": outcome == "PASSED" for name, outcome in found}


def profiled(project):
    answer = project.json("profile")
    assert answer.code == 0, answer
    assert not any(row["gaps"] for row in answer.rows.values())
    return {name: row["skip"] is None for name, row in answer.rows.items()}


@pytest.mark.parametrize(
    ("suite", "args", "quick"),
    [
        (FOR_PYTEST_BENCHMARK, [], ["--benchmark-max-time=0.001"]),
        (FOR_CODSPEED, ["--codspeed"], ["--codspeed-max-time=0.001", "--codspeed-warmup-time=0.001"]),
    ],
    ids=["pytest-benchmark", "pytest-codspeed"],
)
def test_names_and_skips_are_those_of_the_real_plug_in(project, suite, args, quick):
    config = f'metrics = ["memory"]\n{CONFIG}args = {args}\n'
    project.commit({"perfgate.toml": config, "benchmarks/test_b.py": suite, ".gitignore": ".*\n__pycache__"})
    expected = under_pytest(project, *args, *quick)
    assert profiled(project) == expected and len(expected) > 4
    outcomes = project.json("check", "--all", "--base", "HEAD").outcomes
    assert outcomes == {name: "unchanged" if passed else "skipped" for name, passed in expected.items()}


def test_one_cold_call_is_made_in_each_process_in_the_real_plug_ins_order(project, tmp_path, monkeypatch):
    log = tmp_path / "log"
    monkeypatch.setenv("LOG", str(log))
    project.commit({"perfgate.toml": 'metrics = ["memory"]\n' + CONFIG, "benchmarks/test_b.py": NOTE})
    under_pytest(project)
    expected = log.read_text()
    log.unlink()
    assert project.run("profile", env={"LOG": str(log)}).returncode == 0
    assert log.read_text() == expected == "fixture setup call /setup after /fixture "
    log.unlink()
    project.run("check", "--all", "--base", "HEAD", env={"LOG": str(log)})
    assert log.read_text().count("call") == log.read_text().count("after") > 12


def test_a_value_is_roughly_that_of_pytest_benchmark(project):
    suite = "import time\ndef test_it(benchmark):\n    benchmark(time.sleep, 0.02)\n"
    suite += "    assert benchmark.stats['min'] > 0.02"
    project.commit({"perfgate.toml": 'threshold = "900%"\n' + CONFIG, "benchmarks/test_b.py": suite})
    under_pytest(project, "--benchmark-max-time=0.001")
    [row] = project.json("check", "--all", "--base", "HEAD").rows.values()
    assert 0.02 < row["metrics"]["time"]["head"] < 0.2


@pytest.mark.parametrize(
    "addopts",
    [
        "--benchmark-skip",
        "--benchmark-disable -n 2 --cov --benchmark-compare",
        "-m 'not benchmark'",
        "-k 'not test_a'",
        "--ignore=benchmarks --deselect benchmarks",
        "--ignore-glob=*benchmarks/*",
        "-p no:benchmark -p no:codspeed -p no:xdist --benchmark-disable -n 2",
    ],
)
def test_settings_that_keep_benchmarks_out_of_ordinary_runs_do_not_hold(project, addopts):
    files = {"pytest.ini": f"[pytest]\naddopts = {addopts}\n", "benchmarks/test_b.py": PLAIN}
    project.commit(files | {"perfgate.toml": CONFIG})
    assert profiled(project) == {"s/benchmarks/test_b.py::test_a": True}


def test_settings_that_deselect_only_some_benchmarks_hold(project):
    suite = PLAIN + "@pytest.mark.slow\ndef test_b(benchmark): benchmark(int)\n"
    files = {"pytest.ini": "[pytest]\naddopts = -m 'not slow'\n", "benchmarks/test_b.py": suite}
    project.commit(files | {"perfgate.toml": CONFIG})
    assert list(profiled(project)) == ["s/benchmarks/test_b.py::test_a"]


@pytest.mark.parametrize("blocked", ["", "-p no:benchmark -p no:codspeed"], ids=["installed", "absent"])
def test_a_conftest_sees_the_options_that_it_asks_for(project, blocked):
    conftest = """
        def pytest_addoption(parser): parser.addoption("--benchmark-size", type=int)
        def pytest_ignore_collect(config):
            asked = config.getoption("--codspeed") and config.option.benchmark_size == 3
            return None if asked else True
        """
    suite = "def test_a(benchmark):\n    benchmark(int)\n"
    suite += "    assert benchmark.stats.stats.mean == benchmark.stats['mean']\n" if blocked else ""
    config = CONFIG + 'args = ["--codspeed", "--benchmark-size=3"]'
    files = {"benchmarks/conftest.py": conftest, "benchmarks/test_b.py": suite}
    project.commit(files | {"perfgate.toml": config, "pytest.ini": f"[pytest]\naddopts = {blocked}"})
    assert profiled(project) == {"s/benchmarks/test_b.py::test_a": True}


def test_a_test_with_only_the_marker_gets_fresh_fixtures(project, trial_of):
    suite = "import pytest\n@pytest.mark.benchmark\ndef test_a(tmp_path): (tmp_path / 'out').mkdir()\n"
    project.commit({"perfgate.toml": CONFIG, "benchmarks/test_b.py": suite})
    assert trial_of(project, "s/benchmarks/test_b.py::test_a").number == 1


def test_ids_with_paths_and_sets_are_the_same_on_both_sides(project):
    suite = """
        import pytest
        @pytest.mark.parametrize("given", [__file__, {"b", "a", "c"}, object()], ids=str)
        def test_a(benchmark, given): benchmark(int)
        """
    project.commit({"perfgate.toml": CONFIG, "benchmarks/test_b.py": suite})
    labels = {name.partition("::test_a")[2] for name in profiled(project)}
    assert labels == {"[benchmarks/test_b.py]", "[{'a', 'b', 'c'}]", "[<object object>]"}


@needs("cc")
def test_a_native_thread_pool_is_not_forked(project, tmp_path):
    source = "long total(long n) { long s = 0;\n#pragma omp parallel for reduction(+:s) num_threads(2)\n"
    (tmp_path / "pool.c").write_text(source + "for (long i = 0; i < n; i++) s += i; return s; }")
    subprocess.run(
        ["cc", "-fopenmp", "-shared", "-fPIC", "pool.c", "-o", "pool.so"], cwd=tmp_path, check=True
    )
    suite = (
        f"import ctypes\ntotal = ctypes.CDLL({str(tmp_path / 'pool.so')!r}).total\nEXPECTED = total(100)\n"
    )
    suite += "def test_a(benchmark): assert benchmark(total, 100) == EXPECTED\n"
    project.commit({"perfgate.toml": 'timeout = "10s"\n' + CONFIG, "benchmarks/test_b.py": suite})
    assert profiled(project) == {"s/benchmarks/test_b.py::test_a": True}
