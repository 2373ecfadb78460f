"""What builds up while a benchmark is skipped, and how scheduled runs catch it."""

import pytest
from support.planning import planned, prepared
from testbed.projects import ASV, COUNTED, costing

from perfgate.git import revisions
from perfgate.selection.lineage import Lineage

COST = "s/b.track_cost"
DOCS = {"docs.md": "words"}


def with_functions(number, cost=10):
    return {"lib.py": costing(cost)["lib.py"] + "".join(f"def new{n}():\n    pass\n" for n in range(number))}


MEASURE_ALL = ["check", "--base", "HEAD~1", "--head", "HEAD", "--all"]
benchmarked = prepared(COUNTED, DOCS, MEASURE_ALL)
by_thresholds = prepared(COUNTED | {"perfgate.toml": "predictor = { new_func = 3 }" + ASV}, DOCS, MEASURE_ALL)


def test_indicators_accumulate_until_a_hit_resets_them(by_thresholds):
    project, start = by_thresholds, by_thresholds.git("rev-parse", "HEAD")
    for number in (1, 2):
        project.commit(with_functions(number))
        row = project.check().rows[COST]
        assert (row["outcome"], row["indicators"]["new_func"]) == ("skipped", number)
        assert (row["since"]["commit"], row["since"]["commits"]) == (start, number)
    text = project.run("check", "--base", "HEAD~1", "--markdown", "-").stdout
    assert "2 commits ago" in text and "`new_func` is 2, and it runs at 3" in text
    hit = project.commit(with_functions(3))
    assert project.check().rows[COST]["reasons"] == ["new_func is 3, and its threshold 3"]
    project.commit(with_functions(4))
    row = project.plan().rows[COST]
    assert (row["run"], row["indicators"]["new_func"], row["since"]["commit"]) == (False, 1, hit)


def test_a_skipped_slowdown_is_shown_later_and_not_blamed_on_that_change(by_thresholds):
    project = by_thresholds
    project.commit(with_functions(1, cost=20))
    assert "the predictor expects no effect" in project.check().rows[COST]["reasons"][0]
    project.commit(with_functions(3, cost=20))
    answer = project.check()
    row = answer.rows[COST]
    assert (answer.code, row["outcome"], row["accumulated"]) == (0, "unchanged", "regressed")
    assert "drifted by +100.0%" in row["notes"][0]


def test_a_predictor_never_skips_on_a_stale_profile_or_a_dependency(by_thresholds):
    by_thresholds.commit(costing(20))
    by_thresholds.commit({"more.md": ""})
    assert "out of date" in by_thresholds.plan().rows[COST]["reasons"][0]
    by_thresholds.run("profile")
    by_thresholds.commit({"requirements.txt": "attrs"})
    assert by_thresholds.plan().selected == {COST}


def test_an_undecided_benchmark_keeps_accumulating(benchmarked):
    start = benchmarked.git("rev-parse", "HEAD")
    benchmarked.commit({"environment.yml": "changed"})
    assert benchmarked.check()["verdict"] == "inconclusive"
    benchmarked.commit({"more.md": ""})
    assert planned(benchmarked).rows[COST]["since"]["commit"] == start


def test_a_measurement_noted_with_the_wrong_tree_is_not_believed(benchmarked):
    benchmarked.commit(costing(20))
    benchmarked.commit({"more.md": ""})
    old, base, head = (revisions.resolve(benchmarked.repo, f"HEAD~{back}") for back in (2, 1, 0))
    lineage = Lineage(benchmarked.repo, base, head, None)
    assert lineage.nearest([(old.commit, old.tree)]).commits == 2
    assert lineage.nearest([(old.commit, head.tree), (old.commit, ""), ("\0", old.tree)]) is None


def test_rewritten_history_keeps_the_count_right(benchmarked):
    project, start = benchmarked, benchmarked.git("rev-parse", "HEAD")
    project.git("switch", "-c", "feature")
    project.commit(costing("5 + 5"))
    project.commit(costing("6 + 4"))
    project.json("check", "--base", "main")
    project.git("switch", "main")

    def since():
        project.commit({"last.md": ""})
        found = planned(project).rows[COST]["since"]
        project.git("reset", "--hard", start)
        return found["commit"], found["commits"]

    project.git("merge", "--squash", "feature")
    assert (project.commit({}), 1) == since()
    project.commit({"other.md": ""})
    project.git("cherry-pick", "main..feature")
    assert since() == (start, 4)
    project.commit(costing("7 + 3"))  # As after a force-push.
    assert since() == (start, 2)


def test_the_nearest_measured_commit_is_counted_from_across_merges(project):
    first, second = project.commit({"a": "1"}), project.commit({"a": "2"})
    project.git("switch", "-c", "side", first)
    aside = project.commit({"b": "1"})
    project.git("switch", "main")
    project.git("merge", "side", "-m", "Merge")
    project.commit({"a": "3"})
    project.commit({"a": "4"})
    repo = project.repo
    lineage = Lineage(repo, revisions.resolve(repo, "HEAD~1"), revisions.resolve(repo, "HEAD"), None)

    def nearest(*commits):
        return lineage.nearest((each, repo.commit_at(each).tree) for each in commits)

    assert [nearest(each).commits for each in (second, first, aside)] == [4, 5, 4]
    assert nearest(repo.lookup("HEAD"), first, second).commit == second


def test_ten_small_steps_make_one_finding_and_blame_no_pull_request(hosted):
    level = hosted.push(costing(100)).sha
    hosted.push(DOCS)
    assert hosted.run(hosted.schedule()).code == 0
    for step in range(1, 11):
        event = hosted.push(costing(100 + step))
        if step in (3, 10):
            assert hosted.run(event).code == 0
        if step == 4:
            assert hosted.run(hosted.schedule()).code == 0
    assert hosted.run(hosted.pull_request(costing("110 + 0"))).code == 0
    job = hosted.run(hosted.schedule())
    [row] = job.report["benchmarks"]
    assert (job.code, row["outcome"], row["level"]["commits"]) == (1, "regressed", 11)
    assert row["metrics"]["value"]["change"] == pytest.approx(0.1)
    assert f"the 11 commits since `{level[:10]}`" in job.summary
    assert hosted.run(hosted.schedule()).code == 1
    assert hosted.run(hosted.schedule(), accept_drift="true").code == 0
    assert hosted.run(hosted.schedule()).code == 0


def test_a_confirmed_improvement_moves_the_level(counted):
    counted.commit(DOCS)
    counted.check("--scheduled")
    counted.commit(costing(5))
    assert counted.check("--scheduled").outcomes == {COST: "improved"}
    counted.commit(costing(7))
    counted.commit({"more.md": ""})
    assert counted.check("--scheduled").outcomes == {COST: "regressed"}


def test_a_scheduled_run_audits_the_skips_and_feeds_training(counted):
    suite = COUNTED["benchmarks/b.py"] + "def track_other():\n    return 1\n"
    counted.commit({"perfgate.toml": 'ignore = ["lib.py"]' + ASV, "benchmarks/b.py": suite})
    counted.commit(DOCS)
    assert counted.check("--scheduled")["audit"] == {"checked": 2, "missed": 0}
    counted.commit(costing(20))
    assert counted.check().outcomes[COST] == "skipped"
    counted.commit({"more.md": ""})
    answer = counted.check("--scheduled")
    assert (answer.code, answer["audit"]) == (1, {"checked": 4, "missed": 1})
    assert "the predictor missed this" in answer.rows[COST]["notes"][0]
    counted.commit({"last.md": ""})
    assert "a miss rate of 25.0%" in counted.run("check", "--base", "HEAD~1").stdout
    training = counted.json("train")
    assert (training["rows"], training["hits"]) == (4, 1)
    assert "Too few hits" in training["warnings"][0]


def test_flux_complexity_and_coupling(counted):
    native = "int f(int x) {\n  return x;\n}\n"
    counted.commit({"a.c": native})
    counted.run("profile")
    lib = COUNTED["lib.py"].replace("return 10", "if len('') or min(0, 1):\n        return 0\n    return 10")
    counted.commit({"lib.py": lib, "a.c": native.replace("return x", "return x && g(x) || h(x) ? i(x) : 0")})
    found = counted.plan().rows[COST]["indicators"]
    assert [found[name] for name in ("flux", "complexity_chg", "coupling_chg")] == [4, 3, 3]
    assert [found[f"reached_{name}"] for name in ("flux", "complexity_chg", "coupling_chg")] == [2, 2, 2]


def test_full_runs_move_on_from_a_commit_that_no_longer_runs(hosted, tmp_path):
    rotting = f"import os\nassert not os.path.exists({str(tmp_path / 'rotten')!r})\n" + COUNTED["lib.py"]
    hosted.push({"lib.py": rotting})
    hosted.push(DOCS)
    hosted.run(hosted.schedule())
    (tmp_path / "rotten").touch()
    hosted.push(costing(10))
    assert hosted.run(hosted.schedule()).report["benchmarks"][0]["outcome"] == "new"
    hosted.push(costing(20))
    for _ in range(2):
        assert hosted.run(hosted.schedule()).code == 1
