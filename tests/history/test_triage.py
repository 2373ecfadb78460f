"""Ranking events, labelling them, and learning from the labels."""

import csv
import io
import random
import subprocess
import sys

import pytest
from testbed.histories import START, ask, call, grow, levels, pushes, row, store, table

from perfgate.errors import PerfgateError
from perfgate.history.triage import feature_rows
from perfgate.history.triage import learners as learning
from perfgate.model.triage import FEATURE_GROUPS, Example, TriageStudy


def ranking(project):
    return [(event["findings"][0]["benchmark"], event["label"]) for event in ask(project, "triage")["events"]]


def features(project):
    return list(csv.DictReader(io.StringIO(call(project, "triage", "features"))))


def test_the_rule_ranks_by_size_and_clarity_and_labels_outlast_new_points(project, tmp_path):
    commits = grow(project, 100)
    series = {
        "small": levels((1, 20), (1.04, 80), noise=0.002),
        "noisy": levels((1, 40), (1.3, 60), noise=0.08),
        "clear": levels((1, 60), (1.3, 40)),
    }
    call(
        project,
        "history",
        "import",
        table(tmp_path / "h.csv", {k: v[:70] for k, v in series.items()}, commits),
    )
    assert ranking(project) == [("clear", None), ("noisy", None), ("small", None)]
    assert "Until then the rule ranks" in call(project, "triage", "label", commits[60][:7], "accepted")
    call(project, "triage", "label", commits[20], "noise")
    call(project, "triage", "label", commits[20], "real", "--note", "after all")
    call(project, "history", "import", table(tmp_path / "h.csv", series, commits))
    assert ranking(project) == [("noisy", None), ("small", "real"), ("clear", "accepted")]
    with pytest.raises(PerfgateError, match="is no event"):
        call(project, "triage", "label", commits[5], "real")


def test_the_features_are_the_papers_and_know_nothing_of_what_came_later(project, tmp_path):
    def files(number):
        hot = (
            {"hot.py": "\n".join([str(number)] * (3 if number == 40 else 2))}
            if number in (10, 20, 40, 50)
            else {}
        )
        return {"log.md": str(number)} | hot

    commits = grow(project, 70, files, author=lambda number: f"dev{number // 15}")
    values = levels((1, 20), (2, 20), (3, 10), (9, 20), noise=0)
    name = "s/mod.Group.time_it(8)"
    call(project, "history", "import", table(tmp_path / "h.csv", {name: values[:43]}, commits))
    [then] = (each for each in features(project) if each["event"] == commits[40][:10])
    call(project, "history", "import", table(tmp_path / "h.csv", {name: values}, commits))
    call(project, "triage", "label", commits[20], "real")
    assert [each for each in features(project) if each["event"] == commits[40][:10]] == [then]
    assert (len(then) - 3, list(map(len, FEATURE_GROUPS.values()))) == (31, [7, 9, 15])
    assert (then["suite"], then["group"], then["benchmark"]) == ("s", "s/mod.Group", "s/mod.Group.time_it")
    # Two of hot.py's three versions are changes, and two of log.md's forty.
    expected = {"parameter": 8, "percent_change": 50, "last_change_age": 20, "change_rate": 1 / 40}
    expected |= {
        "last_status": 0,
        "max_value": 2,
        "avg_value": 1.5,
        "max_cor_scores": 2 / 3,
        "min_cor_scores": 0.05,
    }
    expected |= {
        "max_ver_cnts": 2,
        "max_dev_cnts": 2,
        "max_alines": 2,
        "max_dlines": 4 / 3,
        "min_dlines": 0.05,
    }
    assert {key: float(then[key]) for key in expected} == pytest.approx(expected)


def test_the_gates_failures_and_acceptances_count(project):
    commits = grow(project, 3)
    store(project, pushes(commits, [row(0.5, accepted=True), row(0.2)]))
    assert [(each["label"], each["num_failures"]) for each in features(project)] == [
        ("", "1.0"),
        ("accepted", "1.0"),
    ]


def test_labels_train_a_model_that_ranks_without_scikit_learn(project):
    # Large changes of one benchmark are noise, and small ones of another real: the rule has it backwards.
    commits = grow(project, 13)
    store(project, pushes(commits, [row(0.1, name="steady"), row(0.9, name="flaky")] * 6))
    assert ranking(project)[0] == ("flaky", None)
    said = [call(project, "triage", "label", commits[n], "real" if n % 2 else "noise") for n in range(1, 11)]
    assert ("retrained" in said[-2], "retrained on 10" in said[-1]) == (False, True)
    without = (
        "import sys; sys.modules['sklearn'] = sys.modules['matplotlib'] = None; import perfgate.__main__"
    )
    done = subprocess.run(
        [sys.executable, "-c", without, "triage"], cwd=project.root, capture_output=True, text=True
    )
    assert "ranked by the trained model" in done.stdout, done.stderr
    assert [name for name, label in ranking(project) if not label] == ["steady", "flaky"]
    call(project, "triage", "label", commits[2], "real")
    assert ask(project, "triage")["ranked_by"] == "rule"


def test_the_study_of_a_table(project, tmp_path, monkeypatch):
    monkeypatch.setattr(learning, "_TREES", 10)
    generator, lines = random.Random(0), ["series;time;percent_change;metric;max_alines;Voting;Change Point"]
    for number in range(240):
        real = generator.random() < 0.4
        cells = [f"s{number // 2}", START + number, f"{generator.gauss(3 * real, 1):.4f}".replace(".", ",")]
        cells += [generator.choice(["time", "cpu"]), "" if number == 3 else generator.randrange(9), int(real)]
        lines.append(";".join(map(str, [*cells, "true_positive" if real else "false_positive"])))
    (tmp_path / "f.csv").write_text("\n".join(lines))
    study = ask(project, "triage", "train", "--rows", tmp_path / "f.csv", "--folds", 3)
    assert (study["groups"], len(study["models"]), study["stored"]) == (120, 4, False)
    for each in study["models"].values():
        assert 0.85 < each["auc"] < 1
        assert each["time_order_auc"] > 0.85
        assert each["real_in_top"]["25%"] > 0.8 > each["found_in_top"]["25%"] > 0.5
    best, *others = study["features"]
    assert (best["name"], best["effect"], best["p_value"] < 1e-9) == ("percent_change", "large", True)
    assert {each["name"]: each["effect"] for each in others} == dict.fromkeys(
        ("metric", "max_alines"), "negligible"
    )
    assert study["feature_groups"]["execution result"]["without"] < 0.65
    assert "Voting" in study["warnings"][0]
    with pytest.raises(PerfgateError, match="--save needs the columns"):
        call(project, "triage", "train", "--rows", tmp_path / "f.csv", "--save")


def test_validation_is_fooled_neither_by_groups_nor_by_time(monkeypatch):
    monkeypatch.setattr(learning, "_TREES", 10)
    monkeypatch.setattr(learning, "_LEARNERS", {learning.FOREST: learning._LEARNERS[learning.FOREST]})
    generator = random.Random(1)

    def forest(examples):
        summary = TriageStudy(rows=0, real=0, groups=0, folds=3)
        learning.study(examples, summary, 1)
        return summary.models["random forest"]

    # Each group's rows share a random label, and each era's too.
    labels = [generator.random() < 0.5 for _ in range(100)]
    twins = [
        Example(features={"x": float(n // 4)}, real=labels[n // 4], group=str(n // 4)) for n in range(400)
    ]
    eras = [
        Example(features={"x": float(n)}, real=n // 20 % 2 == 0, group=str(n), time=n) for n in range(400)
    ]
    assert forest(twins).auc < 0.7
    scores = forest(eras)
    assert scores.auc > 0.95 > 0.6 > scores.time_order_auc


def test_a_path_like_series_name_gives_its_parts_as_features(tmp_path):
    (tmp_path / "f.csv").write_text("file,x,label\na/b,1,real\na/c,2,noise\na/c,3,\n")
    examples, warnings = feature_rows.read(tmp_path / "f.csv", feature_rows.Columns())
    assert (examples[1].features, warnings) == (
        {"x": 2, "file, part 1": "a", "file, part 2": "c"},
        ["1 row had no label."],
    )
    assert feature_rows.read(tmp_path / "f.csv", feature_rows.Columns(drop=["file"]))[0][1].features == {
        "x": 2
    }


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("x,y\n1,2\n", "no column is named 'label'"),
        ("x,label\n1,maybe\n", "line 2: the label 'maybe'"),
        ("x,label\n1,real\n2,real\nfew,noise\n", "line 4: 'few' under 'x' is not a number"),
        ("x,label\n1,\n", "no labelled row"),
        ("x,y,label\n1,real\n", "line 2: the row has 2 cells"),
    ],
)
def test_bad_tables_get_a_clear_error(tmp_path, text, cause):
    (tmp_path / "f.csv").write_text(text)
    with pytest.raises(PerfgateError, match=cause):
        feature_rows.read(tmp_path / "f.csv", feature_rows.Columns())
