"""Benchmarks as they really are. Outcomes here never depend on timing."""

import platform
import random
import re
import signal
import subprocess

import pytest
from testbed.projects import ASV, costing, is_alive

from perfgate.common.progress import Progress
from perfgate.config.policy import policy_for
from perfgate.config.sources import from_revision
from perfgate.gate.profile import profile_all
from perfgate.git.revisions import resolve
from perfgate.harnesses.fork_server import traced_suite
from perfgate.harnesses.session import Trial
from perfgate.metrics.judging import MetricRule
from perfgate.model.config import Config
from perfgate.sampling.paired import PairedExperiment
from perfgate.tracers import command
from perfgate.workspace import processes

COST = "s/b.track_cost"
PYTHON = "[benchmarks.a]\ncommand = \"python -c 'import lib; lib.cost()'\"\n"
COMMAND = 'metrics = ["memory"]\n[benchmarks.a]\ncommand = "sh run.sh"\n'


def library(body, cost=10):
    lines = ["import os, subprocess, sys, time", "def cost():", *(f"    {line}" for line in body)]
    return {"lib.py": "\n".join([*lines, f"    return {cost}\n"])}


def changed(project, body, cost):
    project.commit(library(body))
    project.commit(library(body, cost))
    return project.check()


def test_noise_on_the_outputs_and_a_read_of_the_input_change_nothing(counted):
    body = ["assert sys.stdin.read() == ''", "os.write(1, b'\\xff{\"done\": 1}\\n' * 99999)", "os.close(2)"]
    body += ["os.dup2(1, 2)"]
    answer = changed(counted, body, 20)
    assert answer.outcomes == {COST: "regressed"}
    assert '"done"' not in answer.stderr


@pytest.mark.parametrize("table", [ASV, PYTHON], ids=["asv", "command"])
def test_an_endless_flood_is_dropped_as_it_comes(counted, table):
    # A sparse file stands for gigabytes of output. The benchmark ends only once they are gone.
    flood = [
        f"os.ftruncate(1, {processes.LARGEST_OUTPUT * 2})",
        "while os.fstat(1).st_size > 1000: time.sleep(0.01)",
        "sys.exit('the flood is gone')",
    ]
    counted.commit({"perfgate.toml": table})
    counted.commit(library(flood))
    [row] = counted.check().rows.values()
    assert row["outcome"] == "error"
    assert "the flood is gone" in row["output"]


@pytest.mark.parametrize("harness", ["asv", "command"])
def test_a_daemon_does_not_outlive_its_process(counted, tmp_path, harness):
    """Each process finds the lock free that the last one's daemon took on its side."""
    take = f"exec 9> lock; flock -w 30 9 || exit 7; setsid sleep 99 & echo $! >> {tmp_path}/pids"
    body = ["global done", f"done = 'done' in globals() or subprocess.run({take!r}, shell=True, check=True)"]
    counted.commit({"perfgate.toml": ASV if harness == "asv" else COMMAND, "run.sh": take} | library(body))
    counted.commit({})
    assert set(counted.check("--all").outcomes.values()) == {"unchanged"}
    pids = (tmp_path / "pids").read_text().split()
    assert len(pids) > 12
    assert not any(map(is_alive, pids))


def test_a_daemon_that_shows_no_environment_yet_is_looked_at_again(monkeypatch):
    """Its program is replaced while perfgate waits, as when a daemon has just been started."""
    strays = processes.Strays()
    [(name, value)] = strays.environment.items()
    script = f"read _; {name}={value} exec sh -c 'echo; read _'"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen(["/bin/sh", "-c", script], env={}, **pipes) as daemon:

        def let_it_start(_):
            monkeypatch.undo()
            daemon.stdin.write(b"\n")
            daemon.stdout.readline()

        monkeypatch.setattr(processes.time, "sleep", let_it_start)
        strays.kill()
    assert daemon.returncode == -signal.SIGKILL


def test_a_server_that_setup_cache_starts_serves_every_round(counted):
    suite = """
        import os, subprocess, lib
        def setup_cache():
            return subprocess.Popen(["sleep", "99"], start_new_session=True).pid
        def track_cost(pid):
            assert open(f"/proc/{pid}/stat").read().split()[2] != "Z"
            return lib.cost()
        """
    counted.commit({"benchmarks/b.py": suite})
    counted.commit(costing(20))
    assert counted.check().outcomes == {COST: "regressed"}


def test_what_a_benchmark_writes_is_the_same_on_both_sides_and_spares_the_work_tree(counted):
    body = [f"with open({name!r}, 'a') as file: file.write('x')" for name in ("tracked.txt", "new.txt")]
    size = "os.path.getsize('tracked.txt') + os.path.getsize('new.txt')"
    body += ["open('cache.log', 'a').close()"]
    counted.commit({"tracked.txt": "", ".gitignore": "*.log\n"} | library(body, size))
    counted.commit(library(body, f"0 + {size}"))
    value = counted.check().rows[COST]["metrics"]["value"]
    assert (value["outcome"], value["change"]) == ("unchanged", 0)
    assert counted.git("status", "--porcelain") == ""


def failing_in(tmp_path, *numbers):
    """Fails in these of the processes that measure it, counted from 1."""
    counter = str(tmp_path / "processes")
    return [
        "if 'PERFGATE_TRACE' not in os.environ and not globals().get('counted'):",
        f"    globals()['counted'] = open({counter!r}, 'a').write('x')",
        f"    assert os.path.getsize({counter!r}) not in {numbers}, 'bad luck'",
    ]


@pytest.mark.parametrize(("cost", "outcome"), [(10, "inconclusive"), (20, "regressed")])
def test_a_flaky_base_neither_passes_nor_hides_a_regression(counted, tmp_path, cost, outcome):
    counted.commit(library(failing_in(tmp_path, 1, 2, 5)))
    counted.commit(costing(cost))
    row = counted.check().rows[COST]
    assert row["outcome"] == outcome
    assert row["notes"] == ["it fails now and then: at base it raised an error, 3 times"]
    assert "bad luck" in row["output"]


def test_a_flaky_head_is_an_error(counted, tmp_path):
    counted.commit(library(failing_in(tmp_path, 4)))
    answer = counted.check()
    assert answer.code == 2
    assert answer.rows[COST]["notes"] == ["at head it raised an error, after 3 rounds that went well"]


def test_a_value_in_another_unit_is_not_compared(counted):
    suite = "import lib\ndef track_cost():\n    return lib.cost()\ntrack_cost.unit = lib.UNIT\n"
    counted.commit({"benchmarks/b.py": suite, "lib.py": "UNIT = 'ms'\ndef cost(): return 10\n"})
    counted.commit({"lib.py": "UNIT = 'rows'\ndef cost(): return 10\n"})
    row = counted.check().rows[COST]
    assert row["outcome"] == "inconclusive"
    assert row["notes"][-1] == "value was not compared: its unit changed from 'ms' to 'rows'"


def test_a_metric_that_head_stops_reporting_does_not_pass(project):
    config = '[benchmarks.r]\nharness = "results"\ncommand = "cat out.csv"\nprofiler = "none"\n'
    rows = "benchmark,metric,unit,value\na,time,s,1\n"
    project.commit({"perfgate.toml": config, "out.csv": rows + "a,memory,B,5000\n"})
    project.commit({"out.csv": rows})
    row = project.check().rows["r/a"]
    assert (row["outcome"], row["metrics"]["time"]["outcome"]) == ("inconclusive", "unchanged")
    assert row["notes"][-1] == "memory was not compared: head no longer reports it"


def test_a_call_of_nanoseconds_is_timed_in_batches(counted):
    suite = "import lib\ndef time_cost():\n    lib.cost()\n"
    counted.commit({"benchmarks/b.py": suite, "perfgate.toml": 'metrics = ["cpu"]' + ASV})
    counted.commit({"lib.py": "def cost():\n    return sum(range(100))\n"})
    cpu = counted.check().rows["s/b.time_cost"]["metrics"]["cpu"]
    # Timed one at a time, the clocks' own microseconds would drown the change.
    assert cpu["outcome"] == "regressed"
    assert cpu["change"] > 2


def test_a_run_of_five_minutes_is_waited_for_and_measured_as_little_as_can_decide():
    policy = policy_for(Config(), "s", "slow")
    experiment = PairedExperiment("slow", {}, policy, MetricRule(policy))
    assert experiment.timeout() >= 2 * 300
    experiment.trials = {side: Trial(300, {"time": "s"}) for side in (0, 1)}
    experiment.start_series()
    assert experiment.timeout() >= 2 * 300
    assert (experiment.number, len(experiment.next_runs(15, 0, random.Random(1)))) == (1, 1)
    assert experiment.least_seconds == 6 * 2 * 300


@pytest.mark.parametrize("table", [ASV, PYTHON], ids=["asv", "command"])
def test_a_long_run_is_traced_once_and_still_skipped_or_selected(counted, tmp_path, monkeypatch, table):
    log = tmp_path / "calls"
    source = f"""
        def cost():
            with open({str(log)!r}, "a") as file:
                return warm() if file.write("x") and file.tell() > 1 else 10
        def warm(): return 10
        def idle(): return 1
        """
    counted.commit({"perfgate.toml": table, "lib.py": source})
    for module in (command, traced_suite):
        monkeypatch.setattr(module, "LONG_RUN", 0)
    config = from_revision(counted.repo, head := resolve(counted.repo, "HEAD"))
    [summary] = profile_all(counted.repo, head, config, Progress())[0].benchmarks
    assert (log.read_text(), summary.work > 0) == ("x", True)
    # A command's imports are part of its time.
    counted.commit({"lib.py" if table == ASV else "other.py": source.replace("return 1\n", "return 2\n")})
    assert not counted.plan().selected
    counted.commit({"lib.py": source.replace("warm(): return 10", "warm(): return 20")})
    assert counted.plan().selected


@pytest.mark.skipif(
    tuple(map(int, re.findall(r"\d+", platform.release())[:2])) < (5, 14), reason="it needs Linux 5.14"
)
def test_a_cold_call_does_not_pay_for_the_pages_that_its_fork_shares(project):
    suite = """
        import resource, sys
        OBJECTS = [str(number) * 9 for number in range(100_000)]
        def faults(): return resource.getrusage(resource.RUSAGE_SELF).ru_minflt
        def time_reading():
            before = faults()
            for each in OBJECTS: pass
            assert "_perfgate_probe.recorder" in sys.modules or faults() - before < 200, faults() - before
            assert "ctypes" not in sys.modules
        time_reading.number, time_reading.repeat, time_reading.warmup_time = 1, 1, 0
        """
    project.commit({"perfgate.toml": 'metrics = ["memory"]\n' + ASV, "benchmarks/b.py": suite})
    project.commit({"README.md": "words"})
    assert project.check("--all").outcomes == {"s/b.time_reading": "unchanged"}
