import csv

import pytest
from testbed.projects import ASV, costing

LIB = """
SIZE = 100


def loop():
    for _ in range(SIZE):
        pass


def other():
    return max(1, 2)
"""
SUITE = "import lib\ndef time_loop(): lib.loop()\ndef time_other(): lib.other()\n"


@pytest.fixture
def history(project):
    """Six commits after the first: two hits, one that does not build, and three that change no work."""
    project.commit({"perfgate.toml": ASV, "lib.py": LIB, "benchmarks/b.py": SUITE})
    project.commit({"README.md": "words"})
    lib = LIB.replace("100", "200")
    project.commit({"lib.py": lib})
    project.commit({"lib.py": lib + "def broken(:"})
    lib += "def unused():\n    pass\n"
    project.commit({"lib.py": lib})
    lib = lib.replace("max(1, 2)", "max(\n1,\n2,\n)")
    project.commit({"lib.py": lib})
    project.commit({"lib.py": lib.replace("range(SIZE)", "range(SIZE * 2)")})
    return project


def test_replay_compares_the_predictors(history, tmp_path):
    answer = history.json("replay", "HEAD~6..HEAD", "--rows", tmp_path / "rows.csv")
    # The constant's change is screened for the other benchmark too.
    assert [answer[key] for key in ("hit_rate", "dismiss_rate", "hits", "rows")] == [1, 7 / 8, 2, 10]
    assert 0.5 < answer["time_saved"] < 1
    assert [each["commit"] for each in answer["unlabelled"]] == [history.git("rev-parse", "HEAD~3")]
    paths, paper = answer["predictors"]["paths filter"], answer["predictors"]["paper, two rules"]
    assert (paths["hit_rate"], paths["dismiss_rate"], paper["hit_rate"]) == (1, 0.25, 0)
    assert paper["misses"][0]["commit"] == history.git("rev-parse", "HEAD~4")
    with open(tmp_path / "rows.csv") as file:
        hits = [(row["benchmark"], row["touched"]) for row in csv.DictReader(file) if row["hit"] == "true"]
    assert hits == [("s/b.time_loop", "1")] * 2
    assert history.json("train", "--rows", tmp_path / "rows.csv")["hits"] == 2
    assert not history.git("for-each-ref", "refs/perfgate")


def test_shards_add_up_and_a_second_run_resumes(history, tmp_path):
    history.write({"perfgate.toml": f'build = "echo >> {tmp_path}/builds"' + ASV})
    shards = [history.json("replay", "HEAD~6..HEAD", "--shard", f"{index}/3") for index in range(3)]
    builds = (tmp_path / "builds").read_text()
    whole = history.json("replay", "HEAD~6..HEAD")
    assert [sum(each[key] for each in shards) for key in ("commits", "rows", "hits")] == [6, whole["rows"], 2]
    assert (tmp_path / "builds").read_text() == builds


def test_the_projects_own_thresholds_are_replayed_with_their_misses(history):
    history.write({"perfgate.toml": 'predictor = { top_chg_by_call = "10%" }' + ASV})
    done = history.run("replay", "HEAD~6..HEAD")
    assert f"Misses (project):\n  {history.git('rev-parse', 'HEAD~4')[:10]} s/b.time_loop +9" in done.stdout


def test_labels_by_measurement_see_what_work_does_not(counted):
    counted.commit(costing(20))
    assert counted.json("replay", "HEAD~1..HEAD")["hits"] == 0
    assert counted.json("replay", "HEAD~1..HEAD", "--label", "measure")["hit_rate"] == 1


@pytest.mark.parametrize(
    ("span", "said"), [("HEAD", "not a range"), ("HEAD..HEAD", "no commits"), ("x..", "Unknown")]
)
def test_a_bad_range(counted, span, said):
    assert said in counted.json("replay", span)["error"]
