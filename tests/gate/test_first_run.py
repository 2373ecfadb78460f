"""A first run can be narrowed, followed in a log, and resumed."""

import json
import signal
import time

import pytest
from testbed.projects import ASV, Project, costing

from perfgate.common.progress_log import ProgressLog

TWO = "import lib\ndef track_cost(): return lib.cost()\ndef track_idle(): return lib.idle()\n"


def test_k_narrows_profile_plan_and_check(counted):
    counted.commit({"benchmarks/b.py": TWO})
    assert list(counted.json("profile", "-k", "IDLE").rows) == ["s/b.track_idle"]
    counted.commit(costing(20))
    assert list(counted.plan("-k", "b.*cost").rows) == ["s/b.track_cost"]
    narrow = counted.check("-k", "idle")
    assert (narrow.code, narrow.outcomes) == (0, {"s/b.track_idle": "skipped"})
    assert narrow["notices"] == ["Only the benchmarks that match -k idle are checked."]
    assert counted.check("-k", "idle", "-k", "cost").code == 1


@pytest.mark.parametrize("command", [["profile"], ["check", "--base", "HEAD"]])
def test_a_k_that_matches_nothing_is_an_error(counted, command):
    assert "No benchmark matches -k nope" in counted.json(*command, "-k", "nope")["error"]


@pytest.mark.parametrize(
    ("harness", "light", "keyword"),
    [
        ("asv", "def time_a(): pass", "test_light."),
        ("pytest", "def test_a(benchmark): benchmark(int)", "test_light.py"),
    ],
)
def test_a_file_that_is_left_out_is_not_imported_until_it_is_wanted(
    project, tmp_path, harness, light, keyword
):
    mark, config = tmp_path / "imported", 'metrics = ["memory"]' + ASV.replace("asv", harness)
    heavy = f"open({str(mark)!r}, 'w').close()\n{light}"
    project.commit(
        {"perfgate.toml": config, "benchmarks/test_light.py": light, "benchmarks/test_heavy.py": heavy}
    )
    assert len(project.json("profile", "-k", keyword).rows) == 1
    project.commit({"perfgate.toml": 'exclude = ["*test_heavy*"]\n' + config})
    project.commit({"README.md": "words"})
    assert set(project.check().outcomes.values()) == {"skipped"}
    assert not mark.exists()
    project.commit({"perfgate.toml": config})
    project.commit({"README.md": "more"})
    assert len(project.check().rows) == 2 and mark.exists()


def test_a_k_that_only_ends_like_a_files_name_leaves_no_file_out(counted):
    suite = "class Sub:\n    def track_it(self): return 1\n"
    counted.commit({"benchmarks/b.py": suite, "benchmarks/other.py": suite})
    assert set(counted.json("profile", "-k", "Sub.track").rows) == {
        "s/b.Sub.track_it",
        "s/other.Sub.track_it",
    }


def interrupted(project, mark, *args):
    with project.start(*args) as process:
        while not mark.exists():
            assert process.poll() is None
            time.sleep(0.02)
        process.send_signal(signal.SIGTERM)
        out, _ = process.communicate(timeout=120)
    assert process.returncode == 2
    return out


def test_finished_profiles_survive_an_interruption_and_are_not_taken_again(project, tmp_path):
    mark, calls = tmp_path / "mark", tmp_path / "calls"
    suite = f"""
        import os, time
        def track_a(): return open({str(calls)!r}, "a").write("x")
        def track_b():
            if not os.path.exists({str(mark)!r}):
                open({str(mark)!r}, "w").close()
                time.sleep(600)
            return 1
        """
    project.commit({"perfgate.toml": ASV, "benchmarks/b.py": suite})
    interrupted(project, mark, "profile")
    made = calls.read_text()
    assert project.json("plan", "--base", "HEAD").selected == {"s/b.track_b"}
    assert (len(project.json("profile").rows), calls.read_text()) == (2, made)
    project.run("profile")
    assert calls.read_text() == made * 2


def test_an_interrupted_check_shows_what_it_had_decided(counted, tmp_path):
    mark = tmp_path / "mark"
    counted.commit({"benchmarks/b.py": TWO})
    hang = f"open({str(mark)!r}, 'w').close() or __import__('time').sleep(600)"
    counted.commit(costing(hang))
    answer = json.loads(interrupted(counted, mark, "check", "--base", "HEAD~1", "--json"))
    assert (answer["verdict"], [row["name"] for row in answer["benchmarks"]]) == ("error", ["s/b.track_idle"])
    assert "It had decided 1 of 2" in answer["error"]
    assert counted.plan().rows["s/b.track_idle"]["path"] == "skip"


def test_a_log_gets_a_line_now_and_then_with_a_count_and_an_estimate():
    now, lines = [0.0], []
    log = ProgressLog(lines.append, print, lambda: now[0])
    for now[0] in range(100):
        if now[0] < 20 and not now[0] % 4:
            log.step(f"Profiling b{now[0] // 4}", now[0] // 4, 50)
        log.write_if_due()
    assert lines == [
        "[2 s] Profiling b0 (0 of 50 done)",
        "[12 s] Profiling b3 (3 of 50 done, about 3 min left)",
        "[22 s] Profiling b4 (4 of 50 done, about 3 min left)",
        "[82 s] Profiling b4 (4 of 50 done, about 3 min left)",
    ]


def test_a_full_first_run_leaves_a_profile_of_each_benchmark(project):
    suite = "import lib\ndef time_cost(): lib.cost()\ndef time_idle(): lib.idle()\n"
    project.commit({"perfgate.toml": 'metrics = ["memory"]\n' + ASV, "benchmarks/b.py": suite} | costing(10))
    project.commit({"README.md": "words"})
    first = project.check("--all")
    assert set(first.outcomes.values()) == {"unchanged"}
    assert [row["indicators"]["touched"] for row in first.rows.values()] == [0, 0]
    project.commit(costing(20))
    assert project.plan().selected == {"s/b.time_cost"}


def test_a_check_with_nothing_due_starts_no_run_and_agrees_with_one(counted):
    counted.json("profile")
    counted.commit({"README.md": "words"})
    counted.run("run", "--base", "HEAD~1", "--head", "HEAD")
    in_stages = counted.json("report")
    at_once = Project(counted.root).check(env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert at_once.outcomes == {"s/b.track_cost": "skipped"}
    assert at_once | {"seconds": 0} == in_stages | {"seconds": 0}
    assert "perfgate.gate.verdict" in at_once.stderr
    assert "perfgate.gate.run" not in at_once.stderr
