"""The same suite under asv_runner and under perfgate."""

import itertools
import json
import math
import subprocess
import sys

import pytest
from testbed.projects import ASV, Project

SUITE = """
import os, time
from asv_runner.benchmarks.mark import (
    SkipNotImplemented, benchmark, parameterize, skip_benchmark, skip_benchmark_if, skip_for_params,
    skip_params_if, timeout_at,
)

def note(what):
    with open(os.environ["LOG"], "a") as log:
        log.write(what + " ")

@skip_benchmark
def track_retired(): raise RuntimeError
@skip_benchmark_if(False)
def track_kept(): return 1
@skip_for_params([(2,)])
@parameterize({"n": [1, 2]})
def track_some(n): return n
@skip_params_if([(1, "a")], True)
@benchmark(params=[[1, 2], ["a"]], timeout=30)
def track_grid(n, letter): return n * 10
@timeout_at(30)
def track_refused(): raise SkipNotImplemented("not here")
def track_nothing(): return float("nan")
def track_renamed(): return 7
track_renamed.benchmark_name = "custom.track_name"
def mem_list(): return [0] * 1000
def TrackCamel(): return 3

class Unready:
    def setup(self): raise NotImplementedError
    def track_it(self): return 1

class Odd:
    params = None
    def track_it(self): return 4

class Cached:
    params = [5]
    def setup_cache(self): return 100
    def track_it(self, cache, n): return cache + n

class Raw:
    env = {"PAUSE": "0.02"}
    number = 2
    def timeraw_it(self): return "time.sleep(float(os.environ['PAUSE']))", "import os, time"

class Clocked:
    timer = staticmethod(iter(range(0, 10**9, 3)).__next__)
    number = 1
    def time_it(self): pass
"""
ORDER = """
from .b import note
def setup(): note("module")
def teardown(): note("/module")
class Once:
    number, repeat, warmup_time = 1, 1, 0
    def setUp(self): note("class")
    def tearDown(self): note("/class")
    def time_it(self): note("call")
    time_it.setup = lambda: note("function")
"""
RUNNER = """
import sys
from asv_runner import discovery, run, setup_cache
commands = {"discover": discovery._discover, "cache": setup_cache._setup_cache, "run": run._run}
commands[sys.argv[1]](sys.argv[2:])
"""


def under_asv(root, folder):
    """Each benchmark's value, or None if it is skipped."""

    def call(*args):
        subprocess.run([sys.executable, "-c", RUNNER, *map(str, args)], cwd=folder, check=True)

    values, suite, out = {}, root / "benchmarks", folder / "out.json"
    call("discover", suite, out)
    for each in json.loads(out.read_text()):
        if "setup_cache_key" in each:
            call("cache", suite, each["name"], "{}")
        for index, labels in enumerate(itertools.product(*each["params"])):
            call("run", suite, f"{each['name']}-{index}" if labels else each["name"], "{}", None, out)
            value = json.loads(out.read_text())
            value = min(value["samples"]) if isinstance(value, dict) else value
            name = each["name"] + (f"({', '.join(labels)})" if labels else "")
            values[name] = None if math.isnan(value) else value
    return values


def test_names_skips_and_values_are_those_of_asv(tmp_path):
    project = Project(tmp_path / "project")
    config = 'metrics = ["time"]\nbudget = "20s"\n' + ASV
    project.commit({"perfgate.toml": config, "benchmarks/__init__.py": "", "benchmarks/b.py": SUITE})
    expected = under_asv(project.root, tmp_path)
    rows = project.json("check", "--all", "--base", "HEAD").rows
    found = {
        name.removeprefix("s/"): next((each["head"] for each in row["metrics"].values()), None)
        for name, row in rows.items()
    }
    # asv does not list what a decorator skips, and perfgate shows it as skipped.
    assert found.pop("b.track_retired") is None
    # These are times, which a busy machine only lengthens.
    assert min(found.pop("b.Raw.timeraw_it"), expected.pop("b.Raw.timeraw_it")) > 0.02
    assert 0 < found.pop("b.Clocked.time_it") <= expected.pop("b.Clocked.time_it") == 3
    assert found == expected
    assert len(found) == 13


def test_a_cold_benchmark_has_the_hooks_and_the_one_call_that_it_has_under_asv(
    project, tmp_path, monkeypatch
):
    log = tmp_path / "log"
    monkeypatch.setenv("LOG", str(log))
    note = SUITE[: SUITE.index("@skip_benchmark\n")]
    files = {"benchmarks/__init__.py": "", "benchmarks/b.py": note, "benchmarks/order.py": ORDER}
    project.commit(files | {"perfgate.toml": 'metrics = ["memory"]' + ASV})
    under_asv(project.root, tmp_path)
    one_process = log.read_text()
    log.unlink()
    results = project.json("run", "--all", "--base", "HEAD", env={"LOG": str(log)})
    assert one_process == "module class function call /class /module "
    assert set(log.read_text().split(one_process)) == {""}
    assert {len(group) for group in results.rows["s/order.Once.time_it"]["series"]["memory"]["groups"]} == {1}


def tracked(project, suite, files=None):
    project.commit({"perfgate.toml": ASV, "benchmarks/b.py": suite} | (files or {}))
    rows = project.json("check", "--all", "--base", "HEAD").rows
    return {name.removeprefix("s/b."): row["metrics"]["value"]["head"] for name, row in rows.items()}


def test_each_class_gets_its_own_result_of_an_inherited_setup_cache(project):
    suite = """
        class _Sized:
            def setup_cache(self): return self.size
            def track_it(self, size): return size
        class Large(_Sized): size = 900
        class Small(_Sized): size = 1
        """
    assert tracked(project, suite) == {"Large.track_it": 900, "Small.track_it": 1}


def test_asvs_variables_are_set(project):
    suite = """
        import os
        assert (os.environ["ASV"], os.environ["ASV_PROJECT"]) == ("true", "demo")
        def track_it(): return len(os.listdir(os.environ["ASV_CONF_DIR"]))
        """
    assert tracked(project, suite, {"asv/asv.conf.json": '{\n"project": "demo", // Its name.\n}'}) == {
        "track_it": 1
    }


def test_parameters_with_paths_sets_and_addresses_pair_across_the_sides(counted):
    suite = """
        import pathlib, lib
        from unittest import mock
        def track_it(_): return lib.cost()
        track_it.params = [[
            pathlib.Path(__file__), {"gamma", "alpha", "beta"}, [frozenset("ba")], object(), object(),
            mock.Mock(), "{b, a}", {"b": 1, "a": 2},
        ]]
        """
    counted.commit({"benchmarks/b.py": suite})
    counted.commit({"lib.py": "def cost(): return 20"})
    labels = ["PosixPath('benchmarks/b.py')", "{'alpha', 'beta', 'gamma'}", "[frozenset({'a', 'b'})]"]
    labels += ["<object object>", "<object object> #2", "<Mock>", "'{b, a}'", "{'b': 1, 'a': 2}"]
    assert counted.check().outcomes == {f"s/b.track_it({label})": "regressed" for label in labels}


@pytest.mark.parametrize(
    ("call", "number"),
    [
        ("while self.items: self.items.pop()", 1),
        ("self.items and self.items.pop()", 1),
        ("len(self.items)", 0),
    ],
)
def test_a_set_up_that_calls_use_up_is_made_again_for_each(project, trial_of, call, number):
    suite = f"class A:\n    def setup(self): self.items = [1] * 3\n    def time_it(self):\n        {call}\n"
    project.commit({"perfgate.toml": ASV, "benchmarks/b.py": suite})
    assert trial_of(project, "s/b.A.time_it").number == number


def test_a_benchmarks_own_time_out_holds(project):
    suite = "import time\ndef time_it(): time.sleep(600)\ntime_it.timeout = 0.5\n"
    project.commit({"perfgate.toml": ASV})
    project.commit({"benchmarks/b.py": suite, "perfgate.toml": ASV})
    [row] = project.check().rows.values()
    assert row["outcome"] == "error" and "0.5 s" in row["notes"][0]
