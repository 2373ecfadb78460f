"""The stored history: series from paired ratios, breaks, events, and what must never be lost."""

import gzip
import json
import random
import subprocess
import sys

import pytest
from testbed.histories import START, ask, call, found, grow, levels, pushes, record, row, store, table
from testbed.projects import ASV, COUNTED, Project, costing

from perfgate.common import documents
from perfgate.errors import PerfgateError
from perfgate.history import analysis
from perfgate.model.config import Config
from perfgate.model.plan import Since
from perfgate.model.report import Row
from perfgate.store.history import Detail, HistoryStore

REF = "refs/perfgate/history"


def values(project, name="b"):
    return [point.value for point in analysis.from_store(project.repo, Config()).tracks[name, "time"].points]


def put(project, path, data):
    HistoryStore(project.repo, "refs/perfgate").ref.update(lambda folder: {path: data}, "Put")


def test_real_checks_become_a_series_with_skips_edits_and_failures(counted):
    def check(files):
        commit = counted.commit(files)
        call(counted, "check", "--base", "HEAD~1", "--head", "HEAD")
        return commit

    slower = check(costing(20))
    check({"notes.md": "words"})
    edited = check({"benchmarks/b.py": COUNTED["benchmarks/b.py"].replace("lib.cost()", "3 * lib.cost()")})
    faster = check(costing(5))
    check({"lib.py": "raise ValueError"})
    answer = counted.json("changes")
    assert [(c["commit"], c["index"], c["change"]) for c in answer["changes"]] == [
        (slower, 1, pytest.approx(1)),
        (faster, 4, pytest.approx(-0.75)),
    ]
    assert [(each["commit"], each["reason"]) for each in answer["breaks"]] == [
        (edited, "the benchmark was edited")
    ]
    series = analysis.from_store(counted.repo, Config())
    assert [p.value for p in series.tracks["s/b.track_cost", "value"].points] == [10, 20, 20, 60, 15, None]
    assert [run.skipped for run in series.runs] == [0, 1, 0, 0, 0]
    exported = ask(counted, "history", "export")["observations"]
    assert (set(exported[0]["samples"]), exported[-1]["failure"] != "") == ({20}, True)


def test_a_record_of_the_first_release_opens_whole(project):
    base, head = grow(project, 2)
    metric = {"base": 10.0, "head": 20.0, "unit": "", "change": 1.0, "low": 1.0, "high": 1.0}
    metric |= {"outcome": "improved", "threshold": 0.05, "pairs": 6, "processes": 6, "note": None}
    since = {"commit": None, "commits": None, "tree": "", "benchmarked": True}
    benchmark = {"name": "b", "outcome": "improved", "metrics": {"value": metric}, "reasons": ["why"]}
    benchmark |= {"notes": [], "output": "", "suspects": [], "growth": [], "since": since, "indicators": {}}
    benchmark |= dict.fromkeys(("report_only", "accepted", "edited", "harness_skipped", "audited"), False)
    benchmark |= {"accumulated": None, "level": None}
    report = {"version": 1, "verdict": "pass", "exit_code": 0, "benchmarks": [benchmark], "seconds": 1.5}
    report |= {k: {"commit": c, "tree": c, "uncommitted": False} for k, c in (("base", base), ("head", head))}
    report |= {key: [] for key in ("notices", "problems", "warnings", "unreached", "acceptances")}
    report |= {"estimated_seconds_saved": 0.0, "thresholds": {"touched": 1.0}, "scheduled": False}
    report |= {"audit": {"checked": 0, "missed": 0}, "reused": False, "advice": None}
    machine = {"cpu": "x", "cores": 2, "system": "Linux x86_64", "interpreter": "cpython-3.11"}
    samples = [{"machine": machine, "benchmarks": {"b": {"value": {"unit": "", "groups": [[[10.0, 20.0]]]}}}}]
    old = {"version": 1, "when": 1.0, "report": report, "samples": samples}
    put(project, "runs/1970/01/01/old.json.gz", gzip.compress(json.dumps(old).encode()))

    def holds(whole, part):
        if isinstance(part, dict):
            return all(holds(whole[key], part[key]) for key in part)
        return (
            all(map(holds, whole, part)) and len(whole) == len(part)
            if isinstance(part, list)
            else whole == part
        )

    [opened] = HistoryStore(project.repo, "refs/perfgate").records()
    assert holds(json.loads(documents.encode(opened)), old)
    assert [(each["commit"], each["direction"]) for each in ask(project, "changes")["changes"]] == [
        (head, "improved")
    ]


def test_a_new_runner_cpu_is_no_change_and_errors_do_not_add_up(project):
    commits, generator = grow(project, 201), random.Random(1)
    store(
        project,
        [
            record(
                START + n,
                *commits[n : n + 2],
                row(generator.gauss(0, 0.005), speed=1 + n // 100),
                cpu=str(n // 100),
            )
            for n in range(200)
        ],
    )
    assert found(ask(project, "changes")) == []
    assert max(abs(value - 1) for value in values(project)) < 0.02


def test_a_sparse_series_blames_the_pair_and_a_skipped_change_the_range(project):
    c = grow(project, 12)
    nightly = [
        record(START + 20 + n, c[6], c[n], row(change, level=c[0])) for n, change in ((7, 0.305), (11, 0.6))
    ]
    store(project, pushes(c, [row(), *[None] * 4, row(0.3), None, None, None, row()]) + nightly)
    first, second = ask(project, "changes")["changes"]
    assert (first["start"], first["end"], first["method"]) == (c[5], c[6], "paired")
    assert (first["low"], first["high"]) == pytest.approx((0.28, 0.32))
    assert (second["start"], second["end"], round(second["change"], 2)) == (c[7], c[11], 0.23)


def test_a_pairing_with_the_last_benchmarked_commit_covers_the_skips(project):
    c = grow(project, 6)
    details = {"b": Detail(accumulated=row(0.4).metrics)}
    store(
        project, [*pushes(c, [row()]), record(START + 9, c[4], c[5], row(since=Since(c[1])), details=details)]
    )
    assert [(each["start"], each["end"]) for each in ask(project, "changes")["changes"]] == [(c[1], c[5])]


def test_many_small_steps_add_up_to_a_change(project):
    c = grow(project, 9)
    store(project, pushes(c, [row(0.01, margin=0)] * 8))
    [change] = ask(project, "changes")["changes"]
    assert (change["start"], change["end"], round(change["change"], 3)) == (c[0], c[5], 0.051)


@pytest.mark.parametrize("size", [0.02, 0.046])
def test_full_runs_show_a_step_below_the_threshold_once(project, size):
    c, ratios = grow(project, 61), levels((1, 30), (1 + size, 30), noise=0.003, seed=3)
    store(project, [record(START + n, c[n], c[n + 1], row(r - 1, level=c[0])) for n, r in enumerate(ratios)])
    [change] = ask(project, "changes")["changes"]
    assert (change["commit"], change["change"]) == (c[31], pytest.approx(size, abs=0.005))


def test_repeated_and_unordered_runs_give_one_finding(project):
    c = grow(project, 4)
    runs = [(c[2], c[3], row()), (c[1], c[2], row(0.5)), (c[0], c[1], row()), (c[1], c[2], row(0.5))]
    runs += [(c[1], c[3], row(0.5)), (c[3], c[3], row())]
    store(project, [record(START + n, *run) for n, run in enumerate(runs)])
    assert found(ask(project, "changes")) == [("b", 2, 0.5)]


def test_other_branches_are_left_out_unless_asked_for(project):
    c = grow(project, 2)
    project.git("switch", "-qc", "side")
    side = project.commit({})
    project.git("switch", "-q", "main")
    store(project, pushes([*c, side], [row(), row(1)]))
    answer = ask(project, "changes")
    assert (found(answer), "other branches" in answer["warnings"][0]) == ([], True)
    assert found(ask(project, "changes", "--branch", "side")) == [("b", 2, 1)]


def test_a_rename_keeps_its_series(project):
    c = grow(project, 4)
    store(project, pushes(c, [row(0.5, name="s/old(1)"), None, row(0.2, name="s/new(1)", speed=9)]))
    project.write({"perfgate.toml": 'aliases = { "s/old" = "s/middle", "s/middle" = "s/new" }' + ASV})
    answer = ask(project, "changes")
    assert (found(answer), answer["changes"][1]["after"]) == (
        [("s/new(1)", 1, 0.5), ("s/new(1)", 2, 0.2)],
        1.8,
    )


@pytest.mark.parametrize(
    ("versions", "breaks", "changes"), [("  ", 1, 0), ("11", 0, 1), (" 1", 0, 1), ("12", 1, 0)]
)
def test_an_edit_is_a_break_unless_a_version_vouches_for_it(project, versions, breaks, changes):
    c = grow(project, 5)
    edits = [row(1, edited=True), row(1, level=c[0], edited=True)]
    for each in edits:
        each.outcome = "inconclusive"  # Neither version ran on both sides.
    records = pushes(c, [row(), edits[0], row(speed=2)])
    records.append(record(START + 9, c[1], c[4], edits[1]))
    for each, version in zip(records, versions + versions[1] * 2, strict=True):
        each.details = {"b": Detail(version=version.strip() or None)}
    store(project, records)
    answer = ask(project, "changes")
    assert (len(answer["breaks"]), len(answer["changes"])) == (breaks, changes)


def test_what_was_not_measured_is_a_gap(project):
    c, thin = grow(project, 5), row(3)
    thin.metrics["time"].low = None
    store(project, pushes(c, [row(), Row(name="b", outcome="error"), thin, row()]))
    assert values(project) == [1, 1, None, None, 1]


def test_findings_that_share_a_range_are_one_event_and_a_wide_one_joins_no_two(project, tmp_path):
    sparse = [value if index % 30 < 4 else "" for index, value in enumerate(levels((1, 45), (3, 55)))]
    series = {"a": levels((1, 40), (2, 60)), "b": levels((4, 40), (2, 60)), "c": levels((1, 50), (1.1, 50))}
    answer = ask(project, "changes", table(tmp_path / "h.csv", series | {"sparse": sparse}))
    assert [
        (e["start"], e["end"], sorted(f["benchmark"] for f in e["findings"])) for e in answer["events"]
    ] == [
        ("c39", "c40", ["a", "b", "sparse"]),
        ("c49", "c50", ["c"]),
    ]
    assert [(f["start"], f["end"]) for f in answer["changes"] if f["benchmark"] == "sparse"] == [
        ("c33", "c60")
    ]
    assert len(ask(project, "changes", tmp_path / "h.csv", "--min-change", "20%")["events"]) == 1


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"not gzip", "damaged"),
        (gzip.compress(b'{"version": 1}' * 50, mtime=0)[:-9], "cut off"),
        (gzip.compress(b'{"version": 1, "when": []}', mtime=0), "not a perfgate"),
        (gzip.compress(b'{"version": 2}', mtime=0), "Upgrade perfgate"),
    ],
    ids=["no gzip", "cut off", "wrong type", "newer"],
)
def test_a_damaged_or_newer_file_is_refused_and_kept(project, tmp_path, data, cause):
    store(project, pushes(grow(project, 2), [row(1)]))
    put(project, "runs/bad.json.gz", data)
    before = project.git("rev-parse", REF)
    for command in (["changes"], ["train"], ["history", "import", table(tmp_path / "h.csv", {"a": [1]})]):
        with pytest.raises(PerfgateError, match=f"runs/bad.json.gz.*{cause}.*history forget"):
            call(project, *command)
    assert project.git("rev-parse", REF) == before
    call(project, "history", "forget", "runs/bad.json.gz")
    assert (found(ask(project, "changes")), project.repo.read(REF, "runs/bad.json.gz")) == (
        [("b", 1, 1)],
        data,
    )


@pytest.mark.parametrize("content", ["garbage", "1" * 40])
def test_a_damaged_ref_is_refused_and_kept(project, tmp_path, content):
    grow(project, 1)
    project.write({f".git/{REF}": content + "\n"})
    for command in (["changes"], ["history", "import", table(tmp_path / "h.csv", {"a": [1]})]):
        with pytest.raises(PerfgateError, match="is damaged"):
            call(project, *command)
    assert (project.root / ".git" / REF).read_text().strip() == content


def test_a_writer_that_is_killed_at_any_step_loses_nothing(project):
    store(project, pushes(grow(project, 2), [row(1)]))
    script = (
        "import os, pathlib, sys\n"
        "from perfgate.git import Repository\n"
        "from perfgate.model.triage import Notice\n"
        "from perfgate.store.history import HistoryStore\n"
        "class Dying(Repository):\n"
        "    left = int(sys.argv[1])\n"
        "    def run(self, *args, **options):\n"
        "        self.left -= 1\n"
        "        return super().run(*args, **options) if self.left else os.kill(os.getpid(), 9)\n"
        "HistoryStore(Dying(pathlib.Path()), 'refs/perfgate')"
        ".add(Notice(when=1, kind='claim', marks=[]), 'Add')\n"
    )
    for step in range(1, 20):
        code = subprocess.run([sys.executable, "-c", script, str(step)], cwd=project.root).returncode
        series = analysis.from_store(project.repo, Config())
        assert (len(series.events), len(series.notices)) == (1, int(code == 0))
        if code == 0:
            break
    assert 2 < step < 19


def test_clones_share_imports_only_when_asked_and_keep_their_own_runs(hosted, tmp_path):
    first, second = hosted.dev, Project(tmp_path / "second")
    second.git("remote", "add", "origin", hosted.remote.as_uri())
    second.git("pull", "-q", "origin", "main")
    store(second, pushes(second.git("rev-list", "--reverse", "HEAD").split(), [row(1)]))
    for name, clone in (("one", first), ("two", second)):
        call(clone, "history", "import", table(tmp_path / "h.csv", {name: levels((1, 9), (2, 9))}))
    assert not hosted.store_refs()
    assert [ask(clone, "history", "push")["files"] for clone in (first, second, second)] == [1, 1, 0]
    assert ask(first, "history", "pull")["files"] == 1
    assert [name for name, *_ in found(ask(first, "changes"))] == ["one", "two"]
    assert [name for name, *_ in found(ask(second, "changes"))] == ["b", "one", "two"]
    assert ask(second, "history", "push", "--runs")["files"] == 1
    with pytest.raises(PerfgateError, match="could not be pushed to nowhere"):
        call(first, "history", "push", "--remote", "nowhere")
