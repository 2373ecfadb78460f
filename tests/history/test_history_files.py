"""Histories in files: CSV, data.js and asv's results, in and out."""

import csv
import gzip
import io
import json
import random
from pathlib import Path

import pytest
from testbed.histories import DAY, START, ask, call, found, grow, levels, pushes, row, store, table
from testbed.projects import ASV

from perfgate import formats
from perfgate.errors import PerfgateError
from perfgate.history import files

OUTPUTS = Path(__file__).parents[3] / "shared/data/harness-outputs"
needs_shared = pytest.mark.skipif(not OUTPUTS.exists(), reason="../shared is missing")
STEP = levels((1, 20), (1.5, 20))


def written(tmp_path, header, rows):
    path = tmp_path / "h.csv"
    path.write_text("\n".join([header, *(",".join(map(str, each)) for each in rows), ""]))
    return path


def test_changes_reads_a_bare_file_outside_any_repository(project, tmp_path):
    project.root = tmp_path
    answer = project.json("changes", written(tmp_path, "benchmark,value", (("a", v) for v in STEP)))
    [change] = answer["changes"]
    assert (answer.code, change["index"], change["commit"], change["metric"]) == (0, 20, None, "value")
    assert change["low"] < change["change"] < change["high"] < 0.52
    assert "at point 20" in call(project, "changes", tmp_path / "h.csv")


def test_unordered_rows_are_ordered_by_time_and_repeated_commits_are_one_point(project, tmp_path):
    rows = [("a", v * 1000, "ms", f"c{n}", START + n) for n, v in enumerate(STEP) for _ in range(1 + n % 3)]
    random.Random(0).shuffle(rows)
    [change] = ask(project, "changes", written(tmp_path, "benchmark,value,unit,commit,time", rows))["changes"]
    assert (change["index"], change["commit"], change["unit"], round(change["after"], 1)) == (
        20,
        "c20",
        "s",
        1.5,
    )


def test_a_clone_orders_its_own_commits_whatever_their_times_say(project, tmp_path):
    commits = grow(project, 40)
    rows = [("a", v, commits[n][:8], START - n) for n, v in enumerate(STEP)]
    answer = ask(project, "changes", written(tmp_path, "benchmark,value,commit,time", rows))
    assert [(e["commit"], e["commits"], e["subject"]) for e in answer["events"]] == [
        (commits[20], 1, "Change 20")
    ]
    assert found(answer) == [("a", 20, 0.5)]


def test_a_series_that_lacks_commits_does_not_upset_the_order_of_another(project, tmp_path):
    rows = [(name, v, f"c{n}") for name, by in (("a", 2), ("b", 1)) for n, v in list(enumerate(STEP))[::by]]
    answer = ask(project, "changes", written(tmp_path, "benchmark,value,commit", rows))
    assert (found(answer), len(answer["events"])) == ([("a", 10, 0.5), ("b", 20, 0.5)], 1)


def test_gaps_keep_their_index_and_short_series_are_named(project, tmp_path):
    gaps = {3: "NaN", 10: "", 19: "inf", 30: "#N/A"}
    series = {
        "a": [gaps.get(n, v) for n, v in enumerate(STEP)],
        "flat": [1] * 40,
        "short": [1, 9],
        "none": ["nan"],
    }
    answer = ask(project, "changes", table(tmp_path / "h.csv", series))
    assert (found(answer), answer["changes"][0]["start"]) == ([("a", 20, 0.5)], "c18")
    assert "needed: none, short." in answer["warnings"][0]
    assert answer["warnings"][1].startswith("5 points without a value")


def test_machines_and_versions_are_never_compared(project, tmp_path):
    rows = [("a", v, f"c{n}", "old" if n < 20 else "new", 1) for n, v in enumerate(STEP)]
    rows += [("b", v, f"c{n}", "old", n // 20) for n, v in enumerate(STEP)]
    rows += [("c", v * (1 + n % 2), f"c{n}", n % 2, 1) for n, v in enumerate(STEP)]
    answer = ask(project, "changes", written(tmp_path, "benchmark,value,commit,machine,version", rows))
    assert (found(answer), len(answer["events"])) == ([("c", 20, 0.5), ("c", 21, 0.5)], 1)
    assert [(each["benchmark"], each["index"]) for each in answer["breaks"]] == [
        ("a", 20),
        ("b", 20),
        ("c", 1),
    ]


def test_names_that_look_the_same_are_one_benchmark_in_results_and_in_a_history(tmp_path):
    path = written(tmp_path, "benchmark,value", [("a \u00e9", 1), ("a\xa0e\u0301", 2), ("a \u00e9\0", 3)])
    assert {each.benchmark for each in files.read(path).observations} == {"a \u00e9"}
    assert list(formats.read(path).benchmarks) == ["a \u00e9"]


def test_a_rate_that_rises_is_an_improvement(project, tmp_path):
    path = written(tmp_path, "benchmark,value,unit", (("a", v, "ops/s") for v in STEP))
    assert ask(project, "changes", path)["changes"][0]["direction"] == "improved"


@pytest.mark.parametrize("config", ["higher_is_better = true", "higher_is_better = { hits = true }"])
def test_the_config_gives_a_metric_its_direction(project, tmp_path, config):
    project.write({"perfgate.toml": config})
    path = written(tmp_path, "benchmark,value,metric", (("a", v, m) for v in STEP for m in ("hits", "time")))
    assert [each["direction"] for each in ask(project, "changes", path)["changes"]] == [
        "improved",
        "regressed",
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        ("name,seconds\na,1\n", "no history that perfgate knows"),
        ("benchmark,value\n", "no rows"),
        ("benchmark,value\na,1\na,fast\n", "line 3: 'fast' is not a number"),
        ("benchmark,value\na,1,5\n", "line 2: the row has 3 cells"),
        ("benchmark,value,commit\na,1,abc\na,1,\n", "line 3: the commit is missing"),
        ("benchmark,value,commit\na,1,1.23E+45\n", "spreadsheet turned a commit"),
        ("benchmark,value,time\na,1,01/02/2024\n", "line 2.*day or the month first"),
        ("benchmark,value,time\na,1,soon\n", "line 2: 'soon' is not a time"),
        ("benchmark,value,time\na,1,2026-01-31 25:61\n", "line 2: '2026-01-31 25:61' is not a time"),
        (
            '{"entries": {"s": [{"commit": {"id": "a", "timestamp": "2026-02-30"}, '
            '"date": 1, "benches": []}]}}',
            "'2026-02-30' is not a time",
        ),
        ('window.BENCHMARK_DATA = {"entries": {"s": [{"commit"', "not as github-action-benchmark writes"),
        ("window.BENCHMARK_DATA = " + "[" * 100_000, "nested too deeply"),
        ('{"version": 9, "observations": []}', "Upgrade perfgate"),
    ],
    ids=lambda value: value[:25],
)
def test_bad_files_get_a_clear_error(tmp_path, text, cause):
    (tmp_path / "h").write_text(text)
    with pytest.raises(PerfgateError, match=cause):
        files.read(tmp_path / "h")


def test_data_js_with_its_traps(project, tmp_path):
    def runs(tool, benches):
        listed = [
            {
                "commit": {"id": f"c{n}"},
                "date": (START + n) * 1000,
                "tool": tool,
                "benches": benches(n, value),
            }
            for n, value in enumerate(STEP)
        ]
        return listed[::-1]

    def go(number, value):
        whole = {"name": "B", "value": value, "unit": "ns/op\t 8 B/op"}
        return [whole, {**whole, "name": "B - ns/op", "unit": "ns/op"}] if number > 9 else [whole]

    entries = {
        "py": runs("pytest", lambda n, value: [{"name": "t", "value": 1 / value, "unit": "iter/sec"}]),
        "go": runs("go", go),
        "cpp": runs(
            "catch2", lambda n, v: [{"name": "u", "value": 1000 ** (n > 9), "unit": "mu"[n > 9] + "s"}]
        ),
        "own": runs(
            "customBiggerIsBetter", lambda n, value: [{"name": "s", "value": value, "unit": "points"}]
        ),
    }
    (tmp_path / "data.js").write_text("window.BENCHMARK_DATA = " + json.dumps({"entries": entries}, indent=2))
    answer = ask(project, "changes", tmp_path / "data.js")
    assert [(c["benchmark"], c["metric"], c["index"], c["direction"]) for c in answer["changes"]] == [
        ("go/B", "time", 20, "regressed"),
        ("own/s", "value", 20, "improved"),
        ("py/t", "time", 20, "regressed"),
    ]
    assert (answer["series"], answer["breaks"]) == (4, [])


def test_asv_results_join_the_configured_suite_and_a_version_heals_their_break(project, tmp_path):
    commits, folder = grow(project, 42), tmp_path / "results/laptop"
    folder.mkdir(parents=True)
    (folder / "machine.json").write_text("{}")
    (folder / "cut-off.json").write_text('{"commit_hash": ')
    for n, value in enumerate(STEP):
        results = {"b.time_it": [[None if n == 5 else value], [], f"v{n // 20}"]}
        document = {
            "version": 2,
            "commit_hash": commits[n],
            "date": (START + n * DAY) * 1000,
            "results": results,
        }
        document |= {"params": {"machine": "laptop"}, "result_columns": ["result", "params", "version"]}
        (folder / f"{commits[n][:8]}.json").write_text(json.dumps(document))
    project.write({"perfgate.toml": ASV})
    first, again = (ask(project, "history", "import", folder.parent) for _ in range(2))
    assert (first["added"], again["added"], "cut-off.json" in first["warnings"][0]) == (40, 0, True)
    store(project, pushes(commits[40:], [row(name="s/b.time_it", speed=7)]))
    answer = ask(project, "changes")
    assert (answer["series"], found(answer), [each["index"] for each in answer["breaks"]]) == (
        1,
        [],
        [20, 40],
    )
    project.write({"perfgate.toml": ASV + 'version = "1"\n'})
    assert found(ask(project, "changes")) == [("s/b.time_it", 20, 0.5)]
    call(project, "history", "forget", *first["files"])
    assert ask(project, "changes")["points"] == 2


@pytest.mark.parametrize("name", ["out.csv", "out.json"])
def test_an_export_reads_back_with_its_names_as_text(project, tmp_path, name):
    commits, nasty = grow(project, 40), '=HYPERLINK("x"), <b>\u00e9'
    call(project, "history", "import", table(tmp_path / "h.csv", {"'" + nasty: [*STEP[:39], "nan"]}, commits))
    call(project, "history", "export", "-o", tmp_path / name)
    assert ask(project, "changes", tmp_path / name) == ask(project, "changes")
    assert found(ask(project, "changes")) == [(nasty, 20, 0.5)]
    assert next(csv.DictReader(io.StringIO(call(project, "history", "export"))))["benchmark"] == "'" + nasty


@needs_shared
def test_real_histories_of_other_tools():
    packed = OUTPUTS / "github-action-benchmark/gh-pages/data.js.gz"
    entries = json.loads(gzip.decompress(packed.read_bytes()).partition(b"=")[2])["entries"]
    rust = [
        each for each in files.read(packed).observations if each.benchmark == "Rust Benchmark/bench_fib_10"
    ]
    assert [each.value * 1e9 for each in rust] == pytest.approx(
        [run["benches"][0]["value"] for run in entries["Rust Benchmark"]]
    )
    assert len({each.commit for each in files.read(OUTPUTS / "asv-rich").observations}) == 4
    old = files.read(OUTPUTS / "asv-example")
    assert ("aaaaaaaa" in old.warnings[0], any(each.failure for each in old.observations)) == (True, True)
