"""`pytest --energy`, run as users run it."""

import os
import statistics
import subprocess
import sys
from importlib.metadata import entry_points

import pytest
from testbed.simulated_rapl import INTEL, LOAD, Machine

from perfgate.formats import own_csv
from perfgate.formats.source import Source

INSTALLED = bool(entry_points(group="pytest11", name="perfgate"))
TESTS = """
import logging
import unittest

import pytest
from load import draw

seen = []


@pytest.mark.energy
def test_draws():
    print("once")
    draw(40, 0.01)


@pytest.mark.energy
def test_needs_fresh_fixtures(tmp_path, caplog):
    (tmp_path / "folder").mkdir()
    logging.warning("one record")
    assert len(caplog.records) == 1
    draw(20, 0.01)


@pytest.mark.energy
class TestUnit(unittest.TestCase):
    def test_needs_a_fresh_instance(self):
        self.assertFalse(hasattr(self, "used"))
        self.used = True
        draw(20, 0.01)


@pytest.mark.energy
def test_is_quicker_than_an_update():
    assert sum(range(10)) == 45


@pytest.mark.energy
def test_cannot_be_repeated():
    seen.append(1)
    assert seen == [1]


@pytest.mark.energy
def test_fails():
    assert 1 == 2


def test_unmarked():
    pass
"""


@pytest.fixture
def run(project, tmp_path):
    project.write({"load.py": LOAD, "test_it.py": TESTS})

    def run(*args, env=None):
        plugin = ["-p", "perfgate" if INSTALLED else "perfgate.energy.pytest_plugin"]
        quiet = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PERFGATE_POWERCAP": str(tmp_path / "none")}
        env = os.environ | quiet | {"SIMULATED_LOAD": os.devnull} | (env or {})
        command = [sys.executable, "-m", "pytest", "--strict-markers", *plugin, *args]
        return subprocess.run(command, cwd=project.root, env=env, capture_output=True, text=True, timeout=200)

    return run


def medians(path, metric):
    values = {}
    for row in own_csv.rows(Source.of(path)):
        if row.metric == metric:
            values.setdefault(row.benchmark.rpartition("::")[2], []).append(row.value)
    return {name: statistics.median(each) for name, each in values.items()}


def test_marked_tests_are_measured_and_keep_their_outcomes(run, project, tmp_path):
    with Machine(tmp_path / "sys", INTEL).running() as machine:
        done = run("--energy", "--energy-samples=3", "--energy-window=100ms", "-rP", env=machine.env)
    assert "1 failed, 6 passed" in done.stdout
    assert done.stdout.count("\nonce") == 1
    assert "test_cannot_be_repeated was not measured: it fails when it is repeated" in done.stdout
    assert "test_fails was not measured: it did not pass" in done.stdout
    assert "The total is package + dram. It includes idle power" in done.stdout
    joules, seconds = (medians(project.root / "energy.csv", metric) for metric in ("energy", "time"))
    assert {name: joules[name] / seconds[name] for name in joules} == pytest.approx(
        {
            "test_draws": 40,
            "test_needs_fresh_fixtures": 20,
            "test_needs_a_fresh_instance": 20,
            "test_is_quicker_than_an_update": 10,
        },
        rel=0.4,
    )
    assert 0 < joules["test_is_quicker_than_an_update"] < 0.005


def test_runs_add_up_in_one_file_and_the_budget_cuts_them_short(run, project, tmp_path):
    with Machine(tmp_path / "sys").running() as machine:
        for _ in range(2):
            options = ("--energy-all", "--energy-append", "--energy-csv=out/e.csv", "--energy-budget=300ms")
            assert run(*options, "--energy-required", "-k", "unmarked", env=machine.env).returncode == 0
    rows = [row for row in own_csv.rows(Source.of(project.root / "out/e.csv")) if row.metric == "energy"]
    assert [(row.benchmark, row.unit) for row in rows] == [("test_it.py::test_unmarked", "J")] * 2
    assert rows[0].run != rows[1].run


@pytest.mark.parametrize(("options", "code"), [((), 0), (("--energy-required",), 1)])
def test_without_rapl_it_says_why_and_fails_only_if_required(run, project, options, code):
    done = run("--energy", "-k", "draws", *options)
    assert (done.returncode, "1 passed" in done.stdout) == (code, True)
    assert "Energy is unavailable: PERFGATE_POWERCAP names" in done.stdout
    assert not (project.root / "energy.csv").exists()


def test_it_is_inert_without_the_flag(run, project):
    probe = (
        "import sys\ndef test_it():\n    print(sorted(name for name in sys.modules if 'perfgate' in name))\n"
    )
    project.write({"test_modules.py": probe})
    done = run("-s", "-k", "modules or draws")
    assert "['perfgate', 'perfgate.energy', 'perfgate.energy.pytest_plugin']" in done.stdout
    assert (done.returncode, done.stdout.count("once")) == (0, 1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--energy-window=soon",), '--energy-window must be a duration such as "500ms"'),
        (("--energy-append", "--energy-csv=load.py"), "its first line is not benchmark,value"),
        (("-p", "xdist", "-n", "2"), "Add `-n 0`"),
    ],
)
def test_bad_options_stop_before_any_test(run, options, message):
    done = run("--energy", *options)
    assert done.returncode == pytest.ExitCode.USAGE_ERROR
    assert message in done.stderr
