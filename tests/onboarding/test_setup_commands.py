import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from testbed.projects import COUNTED, PERFGATE, costing

PYTEST_TEST = "def test_it(benchmark):\n    benchmark(int)\n"


@pytest.mark.parametrize(
    ("files", "tables"),
    [
        ({"benchmarks/b.py": "def time_a(): pass"}, {"asv": {"harness": "asv", "path": "benchmarks"}}),
        (
            {
                "asv.conf.json": '{\n// "benchmark_dir": "no",\n"benchmark_dir": "speed"}',
                "speed/b.py": "def time_a(): 1",
            },
            {"asv": {"harness": "asv", "path": "speed"}},
        ),
        ({"bench/test_a.py": PYTEST_TEST}, {"pytest": {"harness": "pytest", "path": "bench"}}),
        (
            {"tests/test_a.py": PYTEST_TEST, "tests/test_b.py": "def test_b(): pass"},
            {"pytest": {"harness": "pytest", "path": "tests/test_a.py"}},
        ),
        ({"bench/a b.py": "import lib\nlib.cost()"}, {"a b": {"command": "python 'bench/a b.py'"}}),
    ],
)
def test_init_finds_benchmarks(project, files, tables):
    project.commit(files)
    assert project.run("init").returncode == 0
    assert tomllib.loads((project.root / "perfgate.toml").read_text())["benchmarks"] == tables


def test_what_init_wrote_is_enough(project):
    files = {"benchmarks/b.py": COUNTED["benchmarks/b.py"], ".gitignore": "_version.py"}
    project.commit(files | {"src/lib/__init__.py": "from ._version import *\n" + COUNTED["lib.py"]})
    project.write({"src/lib/_version.py": "VERSION = 1"})
    project.run("init")
    project.write({"src/lib/__init__.py": "from ._version import *\n" + costing(20)["lib.py"]})
    assert project.json("check").outcomes == {"asv/b.track_cost": "regressed"}


def test_init_overwrites_nothing_and_invents_nothing(counted):
    before = (counted.root / "perfgate.toml").read_text()
    assert "--force" in counted.json("init")["error"]
    counted.commit({"benchmarks/b.py": None})
    assert "No benchmarks found" in counted.json("init", "--force")["error"]
    assert (counted.root / "perfgate.toml").read_text() == before


def test_doctor_names_what_is_missing(counted):
    answer = counted.json("doctor")
    assert answer.code == 0
    assert {"time", "cpu", "memory", "python"} <= {each["name"] for each in answer["checks"]}
    counted.write({"perfgate.toml": 'python = "python2.1"' + COUNTED["perfgate.toml"]})
    done = counted.run("doctor")
    assert done.returncode == 2
    assert "python2.1, which is not there" in done.stdout


def test_the_demo_skips_one_change_and_catches_another():
    demo = Path(__file__).parents[2] / "examples/demo.py"
    done = subprocess.run([sys.executable, demo, *PERFGATE], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.index("perfgate pass") < done.stdout.index("perfgate fail")
    assert "unique_words (wordtools/count.py" in done.stdout
