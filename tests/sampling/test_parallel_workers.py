"""Which benchmarks are measured two at a time, and what that must not change."""

import contextlib
import os
import random
import signal
import threading
import time

import pytest
from testbed.projects import ASV, is_alive

from perfgate.common.progress import Progress
from perfgate.config.sources import from_revision
from perfgate.git.revisions import resolve
from perfgate.harnesses.session import SessionOptions, SuiteSource
from perfgate.model.config import Policy
from perfgate.selection.profiling import profiler_for
from perfgate.workspace import cores, interpreter
from perfgate.workspace.side import Side
from perfgate.workspace.suite_instance import SuiteInstance
from perfgate.workspace.workspace import open_workspace

needs_two_cores = pytest.mark.skipif(
    len(cores.Cores().choose(random.Random(0))) < 2, reason="this machine has one free core"
)
IMPORTS = "import ctypes, fcntl, os, socket, sqlite3, subprocess, threading, time\n"
PRIVATE = {
    "computes": "sum(range(100))",
    "reads": "open(__file__).close()",
    "imports": "import lazy",
    "has_a_database_in_memory": "sqlite3.connect(':memory:').close()",
}
WITH_SIDE_EFFECTS = {
    "writes": "open('out', 'w').close()",
    "writes_natively": "ctypes.CDLL(None).write(2, b'x', 1)",
    "makes_a_folder": "os.makedirs('made', exist_ok=True)",
    "binds": "with socket.socket() as own: own.bind(('127.0.0.1', 0))",
    "locks": "with open(__file__) as own: fcntl.flock(own, fcntl.LOCK_SH)",
    "holds_a_file": "vars(os).setdefault('held', open(__file__))",
    "sleeps": "time.sleep(0.001)",
    "spawns": "subprocess.run('true')",
    "starts_a_thread": "threading.Thread(target=int).start()",
    "is_large": "vars(os).setdefault('large', 'large' in vars(os) or b'x' * (260 << 20))",
}


def self_contained(project, module, names):
    config = from_revision(project.repo, head := resolve(project.repo, "HEAD"))
    with open_workspace() as workspace:
        side = Side("head", project.repo, head, config, interpreter.find(config, project.root), workspace)
        instance = SuiteInstance(side, "s", config.benchmarks["s"])
        with contextlib.closing(
            SuiteSource(instance).open(SessionOptions([module], 1, is_trial=True))
        ) as session:

            def is_private(name):
                with session.process(f"s/{name}", 60, 1) as process:
                    return process.trial().is_self_contained

            # The kernel may make any process wait once.
            return {name for name in names if any(is_private(name) for _ in range(2))}


def test_a_trial_tells_which_benchmarks_are_self_contained(project):
    bodies = PRIVATE | WITH_SIDE_EFFECTS
    suite = IMPORTS + "".join(f"def time_{name}():\n    {body}\n" for name, body in bodies.items())
    suite += "def track_value(): return 1\n"
    suite += "class Late:\n    def setup(self): open('x', 'w').close()\n    def time_it(self): pass\n"
    project.commit({"perfgate.toml": ASV, "lazy.py": "", "benchmarks/b.py": suite})
    names = [*(f"b.time_{name}" for name in bodies), "b.track_value", "b.Late.time_it"]
    assert self_contained(project, "benchmarks/b.py", names) == {f"b.time_{name}" for name in PRIVATE}


def test_what_an_import_does_counts_too(project):
    project.commit(
        {"perfgate.toml": ASV, "benchmarks/b.py": "open('data', 'w').close()\ndef time_it(): pass\n"}
    )
    assert not self_contained(project, "benchmarks/b.py", ["b.time_it"])


def test_pytest_s_own_files_do_not_count_but_a_fixture_s_do(project):
    suite = """
        import pytest, shutil
        @pytest.fixture
        def written(): open("data", "w").close()
        def test_plain(benchmark): benchmark(sum, range(100))
        def test_fixture(benchmark, written): benchmark(sum, range(100))
        def test_copy(benchmark): benchmark(shutil.copy, __file__, "copy")
        """
    config = '[benchmarks.s]\nharness = "pytest"\npath = "test_b.py"\n'
    project.commit({"perfgate.toml": config, "test_b.py": suite})
    names = [f"test_b.py::test_{name}" for name in ("plain", "fixture", "copy")]
    assert self_contained(project, "test_b.py", names) == {names[0]}


IS_PINNED = "len(os.sched_getaffinity(0)) == 1"
SUITE = {"benchmarks/b.py": "import lib\ndef time_a(): lib.a()\ndef time_b(): lib.b()\n"}


def library(a="pass", b="pass"):
    return {"lib.py": f"import os, time\ndef a():\n    {a}\ndef b():\n    {b}\n"}


@needs_two_cores
def test_a_benchmark_that_fails_in_parallel_is_an_error_that_names_the_way_out(project):
    config = 'metrics = ["memory"]\nalone = ["b.time_b"]\n' + ASV
    project.commit({"perfgate.toml": config} | SUITE | library())
    project.commit(library(*[f"assert not {IS_PINNED}"] * 2))
    answer = project.check()
    assert answer.outcomes == {"s/b.time_a": "error", "s/b.time_b": "unchanged"}
    assert "list it under 'alone'" in answer.rows["s/b.time_a"]["notes"][-1]


@needs_two_cores
def test_nothing_runs_beside_a_benchmark_that_has_side_effects_at_head_only(project):
    project.commit({"perfgate.toml": 'metrics = ["memory"]\n' + ASV} | SUITE | library())
    project.commit(library(a=f"os.mkdir('held'); os.rmdir('held'); assert not {IS_PINNED}", b="int()"))
    assert set(project.check().outcomes.values()) == {"unchanged"}


@needs_two_cores
def test_parallel_workers_catch_a_regression_and_leave_each_benchmark_its_own_profile(project):
    project.commit({"perfgate.toml": 'metrics = ["cpu"]\n' + ASV} | SUITE | library())
    project.commit(library(*["sum(range(500))"] * 2))
    assert set(project.check().outcomes.values()) == {"regressed"}
    project.commit(library("sum(range(500))", "sum(range(5))"))
    assert project.plan().selected == {"s/b.time_b"}


@needs_two_cores
def test_a_file_that_one_benchmark_comes_to_open_is_not_laid_to_its_neighbour(project):
    project.commit({"perfgate.toml": 'metrics = ["memory"]\n' + ASV, "data": "1"} | SUITE | library())
    project.commit(library("open('data').close(); sum(range(200_000))", "sum(range(200_000))"))
    assert project.check().code == 0
    project.commit({"data": "2"})
    assert project.plan().selected == {"s/b.time_a"}


@needs_two_cores
def test_an_interrupt_ends_both_workers(project, tmp_path):
    hang = f"if {IS_PINNED}: open(f'{tmp_path}/pid-{{os.getpid()}}', 'w').close(); time.sleep(600)"
    project.commit({"perfgate.toml": 'timeout = "10m"\n' + ASV} | SUITE | library())
    project.commit(library(hang, hang))
    with project.start("check", "--base", "HEAD~1", "--head", "HEAD") as process:
        while len(marks := list(tmp_path.glob("pid-*"))) < 2:
            assert process.poll() is None
            time.sleep(0.02)
        process.send_signal(signal.SIGINT)
        _, said = process.communicate(timeout=120)
    assert process.returncode not in (0, 1)
    assert "Traceback" not in said
    assert not any(is_alive(mark.name.removeprefix("pid-")) for mark in marks)
    assert not list((tmp_path / "tmp").iterdir())


def test_an_error_in_one_worker_stops_the_other():
    both = threading.Barrier(2)

    stopped = []

    def work(worker):
        both.wait()
        if worker.number:
            raise KeyError("the second worker")
        stopped.append(worker.stop.wait(120))

    with pytest.raises(KeyError, match="the second worker"):
        cores.Cores().run([0, 0], work, pinned=False)
    assert stopped == [True]


@needs_two_cores
@pytest.mark.parametrize(
    ("files", "count"),
    [
        ({"cpu.max": "max 100000\n"}, 2),
        ({"cpu.max": "150000 100000\n"}, 1),
        ({"cpu.max": "800000 100000\n"}, 2),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, 2),
        ({"cpu/cpu.cfs_quota_us": "100000\n", "cpu/cpu.cfs_period_us": "100000\n"}, 1),
    ],
)
def test_a_container_s_quota_limits_the_workers(project, files, count):
    project.write(files)
    found = cores.Cores(project.root).choose(random.Random(1))
    assert len(set(found) & os.sched_getaffinity(0)) == count


@needs_two_cores
def test_a_module_that_one_worker_imports_does_not_make_both_profile_again(project):
    late = "import late; sum(range(200_000))"
    project.commit({"perfgate.toml": ASV, "late.py": ""} | SUITE | library(late, "sum(range(200_000))"))
    repo, steps = project.repo, []
    head, progress = resolve(repo, "HEAD"), Progress()
    progress.step = lambda text, *counts: steps.append(text)
    config, modules = (
        from_revision(repo, head),
        dict.fromkeys(["s/b.time_a", "s/b.time_b"], "benchmarks/b.py"),
    )
    with open_workspace() as workspace:
        side = Side("head", repo, head, config, interpreter.find(config, repo.root), workspace)
        profiler = profiler_for(side, "s", progress)
        profiler.profile(modules, lambda name: Policy(), list(modules))
    assert len(steps) == len(profiler.snapshot.profiles) == 2
