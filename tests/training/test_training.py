import csv
import json
import random
import subprocess
import sys
from pathlib import Path

import pytest
from testbed.histories import ask
from testbed.projects import ASV, PERFGATE, costing

from perfgate.errors import PerfgateError
from perfgate.model.examples import Example
from perfgate.training import forest, greedy, rows, study

PRICE = Path(__file__).parents[3] / "shared/data/price-git/Light_weight.csv"


@pytest.fixture
def few_trees(monkeypatch):
    """A study grows sixty forests, and made-up rows need no large ones."""
    monkeypatch.setattr(forest, "_TREES", 8)


def example(hit, head="c", benchmark="b", **indicators):
    return Example(base="a", head=head, benchmark=benchmark, indicators=indicators, hit=hit)


def conjunction(seed=0, commits=150):
    """Rows that are hits only when two indicators are high together."""
    generator = random.Random(seed)
    pairs = ((f"c{n // 4}", generator.randrange(10), generator.randrange(10)) for n in range(commits * 4))
    return [example(a > 6 and b > 6, head, flux=a, reached_flux=b) for head, a, b in pairs]


def write_rows(path, examples):
    with open(path, "w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["head", "benchmark", *examples[0].indicators, "hit"])
        writer.writerows(
            [each.head, each.benchmark, *each.indicators.values(), each.hit] for each in examples
        )
    return path


def test_greedy_pays_for_the_dearest_hit_first():
    others = [example(False, del_func=d, new_func=n) for d, n in ((5, 0), (5, 1), (0, 9), (0, 1), (3, 1))]
    # The first hit costs 3 by del_func and 4 by new_func. That covers the second, whose own price is 0.
    hits = [example(True, del_func=2, new_func=1), example(True, del_func=7, new_func=0)]
    assert greedy.fit(others + hits) == {"del_func": 2}
    assert greedy.fit([*others, hits[1], example(True, del_func=0, new_func=4)]) == {
        "new_func": 4,
        "del_func": 7,
    }


def test_an_all_zero_hit_needs_a_remedy(few_trees):
    examples = [example(n % 4 == 0, f"c{n}", del_func=5 * (n % 4 == 0), new_func=1) for n in range(80)]
    summary = study.conduct([*examples, example(True, del_func=0, new_func=0)], 0.9).summary
    assert "trivial" in summary.greedy_variants["none"].objection
    assert (summary.models["greedy"].remedy, summary.models["greedy"].thresholds) == (
        "without all-zero rows",
        {"del_func": 5},
    )


def test_the_learned_model_uses_a_conjunction_that_greedy_cannot(few_trees):
    models = study.conduct(conjunction(), 0.95).summary.models
    assert models["learned"].hit_rate >= 0.85
    assert models["learned"].dismiss_rate > 0.95 > models["greedy"].dismiss_rate


def test_nothing_leaks_between_the_rows_of_a_commit(few_trees):
    """Each commit has its own benchmark and indicator values, and a label that nothing predicts."""
    generator, examples = random.Random(1), []
    for number in range(150):
        hit, value = generator.random() < 0.3, generator.random()
        examples += [example(hit, f"c{number}", f"b{number}", flux=value)] * 8
    folds = forest.folds_by_commit(examples, 5)
    assert len({(each.head, fold) for each, fold in zip(examples, folds, strict=True)}) == 150
    learned = study.conduct(examples, 0.8).summary.models["learned"]
    assert learned.hit_rate + learned.dismiss_rate < 1.25


def test_train_writes_a_model_that_the_gate_reads_without_scikit_learn(counted, tmp_path, few_trees):
    out = {name: tmp_path / name for name in ("predictions", "plots")}
    arguments = ["--predictions", out["predictions"], "--plots", out["plots"], "-o", "model.json"]
    answer = ask(counted, "train", "--rows", write_rows(tmp_path / "rows.csv", conjunction()), *arguments)
    with open(out["predictions"]) as file:
        runs = [float(row["run by learned"]) for row in csv.DictReader(file) if row["hit"] == "true"]
    assert sum(runs) / len(runs) == answer["models"]["learned"]["hit_rate"]
    assert sorted(path.name for path in out["plots"].iterdir()) == ["flux.svg", "reached_flux.svg"]
    counted.commit({"perfgate.toml": 'predictor = "model.json"' + ASV})
    counted.run("profile")
    counted.commit(costing(11))
    command = [sys.executable, "-P", "-X", "importtime", *PERFGATE[1:], "plan", "--base", "HEAD~1", "--json"]
    done = subprocess.run(command, cwd=counted.root, capture_output=True, text=True, check=True)
    assert not json.loads(done.stdout)["benchmarks"][0]["run"] and "sklearn" not in done.stderr
    # The model is read from base, so a change cannot swap it.
    counted.write({"model.json": "{}"})
    counted.write(
        {"lib.py": "def cost():\n" + "".join(f"    a{n} = 1\n" for n in range(8)) + "    return 1\n"}
    )
    assert counted.json("plan", "--base", "HEAD~1").selected


@pytest.mark.parametrize(
    ("model", "said"),
    [
        ('{"version": 1, "thresholds": {"flax": 1}}', "Did you mean 'flux'?"),
        ('{"version": 2}', "Upgrade"),
        ('{"version": 1, "thresholds": {"score": 1}, "forest": {"features": ["flux"],'
         '"trees": [[[0, 1, 0, 0]]], "hit_rates": {}, "usual_hit_rate": 0}}', "damaged"),
    ],
)  # fmt: skip
def test_a_bad_model_is_refused(counted, model, said):
    counted.commit({"perfgate.toml": 'predictor = "m.json"' + ASV, "m.json": model})
    with pytest.raises(PerfgateError, match=said):
        ask(counted, "plan")


def test_too_few_hits_write_no_model(counted, tmp_path):
    answer = ask(
        counted, "train", "--rows", write_rows(tmp_path / "r.csv", conjunction(commits=5)), "-o", "m.json"
    )
    assert "Keep the safe predictor" in answer["warnings"][0]
    assert not (counted.root / "m.json").exists()


CLEAN = "head,benchmark,flux,top_chg_len,hit\nabc,b é,1234,0.5,true\ndef,b é,0,1.125,false\n"


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Commit;Name;Flux;top chg len;Hit\r\nabc;b é;1.234;0,5;WAHR\r\n;;\r\ndef;b é;0;1,125;0", "cp1252"),
        ("Results\n\n" + CLEAN.replace(",", "\t").replace("1234", "1,234").replace("0.5", "50.0%"), "utf-16"),
        ("sep=,\n" + CLEAN.replace("0.5", '"0,5"').replace("1.125", '"1,125"'), "utf-8-sig"),
    ],
)
def test_a_spreadsheets_file_reads_as_the_clean_one(tmp_path, text, encoding):
    (tmp_path / "clean").write_bytes(CLEAN.encode())
    (tmp_path / "saved").write_bytes(text.encode(encoding))
    assert rows.read([tmp_path / "saved"]) == rows.read([tmp_path / "clean"])


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (CLEAN.replace("0.5", "0,5"), "line 2: the row has 6 cells"),
        (CLEAN.replace("0.5", "#N/A"), "line 2: '#N/A' under 'top_chg_len' is not a number"),
        (
            CLEAN.replace("0.5", "1").replace("1.125", '"1,125"'),
            "line 3: '1,125' under 'top_chg_len' could be",
        ),
        (CLEAN.replace("false", "maybe"), "line 3: 'maybe'"),
        (CLEAN.replace("hit", "label"), "no header"),
        (CLEAN.partition("\n")[0], "no rows"),
    ],
)
def test_a_bad_row_is_named(tmp_path, text, said):
    (tmp_path / "rows").write_text(text)
    with pytest.raises(PerfgateError, match=said):
        rows.read([tmp_path / "rows"])


def test_names_stay_text_in_csv_and_hashes_that_became_numbers_are_reported(tmp_path):
    examples = [example(True, "1.80E+10", "=cmd()", flux=1)]
    data = rows.of_predictions(examples, {"flux": [1]})
    assert b",'=cmd()," in data
    (tmp_path / "rows").write_bytes(data)
    found, [warning] = rows.read([tmp_path / "rows"])
    assert found == examples and "1 row" in warning


@pytest.mark.skipif(not PRICE.exists(), reason="the PRICE data set is not part of the project")
def test_the_price_data_set():
    examples, _ = rows.read([PRICE])
    learned = study.conduct(examples, 0.77).summary.models["learned"]
    assert (len(examples), learned.hits) == (6353, 401)
    assert learned.hit_rate >= 0.72 and learned.dismiss_rate >= 0.78
