"""A repository with the store that the release left in it."""

import gzip
import json
import os
import subprocess
import venv

import pytest
from released.golden import V1, assert_kept, assert_round_trips, load, read
from testbed.hosting import Trigger

from perfgate.model.history import Observations
from perfgate.model.profile import Snapshot
from perfgate.model.report import Comparison, Report
from perfgate.model.results import Machine, Series
from perfgate.model.triage import Label, Notice, Ranker

HISTORY, PROFILES = "refs/perfgate/history", "refs/perfgate/profiles"
LANGUAGE_PROFILES = "refs/perfgate/languages/profiles"
CHANGE = ("--base", "main", "--head", "change")
FULL_RUN = "main~4"
SUITE = 'env = { MODE = "fast" }\n[benchmarks.s]\nharness = "asv"\npath = "benchmarks"\n'
POSE_AS_RELEASED = (
    "import os, sys; sys.version_info = (3, 11, 2, 'final', 0); sys.abiflags = ''; "
    "os.uname = lambda: ('Linux', '', '', '', 'x86_64')\n"
)


def restore(project):
    project.git("fetch", "-q", "--update-head-ok", V1 / "store.bundle", "+refs/*:refs/*")
    project.git("reset", "-q", "--hard", "main")
    return project


@pytest.fixture
def stored(project):
    return restore(project)


@pytest.fixture
def stored_remotely(hosted):
    restore(hosted.dev).git("push", "-qf", "origin", "refs/heads/*", "refs/perfgate/*")
    return hosted


@pytest.fixture
def released_python(tmp_path, monkeypatch):
    """Profiles hold for one Python and its packages, so this one poses as the one that took them."""
    venv.create(tmp_path / "venv", symlinks=True)
    [packages] = tmp_path.glob("venv/lib/*/site-packages")
    (packages / "pose.pth").write_text(POSE_AS_RELEASED)
    (packages / "tinydep-1.0.dist-info").mkdir()
    monkeypatch.setenv("VIRTUAL_ENV", str(tmp_path / "venv"))


def documents(project, ref, folder):
    paths = project.git("ls-tree", "-r", "--name-only", ref, folder).splitlines()
    assert paths
    for path in paths:
        packed = subprocess.check_output(["git", "show", f"{ref}:{path}"], cwd=project.root)
        yield json.loads(gzip.decompress(packed))


def by_name(plan):
    return {each["name"]: each for each in plan["benchmarks"]}


def assert_decides(released, plan):
    __tracebackhide__ = True
    assert_kept(released, by_name(plan))
    assert by_name(plan).keys() == released.keys()


@pytest.mark.parametrize(
    ("ref", "folder", "kind"),
    [
        (PROFILES, "suites", Snapshot),
        (LANGUAGE_PROFILES, "suites", Snapshot),
        (HISTORY, "imports", Observations),
        (HISTORY, "labels", Label),
        (HISTORY, "notices", Notice),
        (HISTORY, "models", Ranker),
    ],
)
def test_a_stored_document_loses_nothing_when_read_and_written(stored, ref, folder, kind):
    for document in documents(stored, ref, folder):
        assert_round_trips(document, kind)


def test_the_parts_of_a_run_lose_nothing_when_read_and_written(stored):
    for run in documents(stored, HISTORY, "runs"):
        assert_round_trips(run["report"], Report)
        for samples in run["samples"]:
            assert_round_trips(samples["machine"], Machine)
            assert_round_trips(samples["benchmarks"], dict[str, dict[str, Series]])
            assert_round_trips(samples["earlier"], dict[str, dict[str, dict[str, Series]]])
        for detail in run["details"].values():
            assert_round_trips(detail.get("accumulated", {}), dict[str, Comparison])


def test_the_released_profiles_still_skip_what_they_do_not_load(stored, released_python):
    stored.git("reset", "-q", "--hard", FULL_RUN)
    stored.commit({"README.md": "words", "other.py": "X = 1"})
    plan = stored.plan()
    assert len(plan.rows) == 8 and not plan.selected


def test_the_released_profiles_prove_nothing_of_code_that_they_did_not_see_run(stored, released_python):
    """The release traced two calls, so it missed a branch that only a later call takes."""
    stored.git("reset", "-q", "--hard", FULL_RUN)
    stored.commit({"lib.py": (stored.root / "lib.py").read_text().replace("return 0", "return 1")})
    stored.write({"m.toml": SUITE})
    row = stored.plan("--config", "m.toml").rows["s/b.track_idle"]
    assert row["path"] == "screen" and "from an older perfgate" in row["reasons"][0]


def test_the_ledger_gives_the_released_plan(stored, released_python):
    assert stored.run("profile", env={"SIMULATED_LOAD": os.devnull}).returncode == 0
    released, plan = load("plan.json"), stored.json("plan", *CHANGE, "--shards", 2)
    # The wording of reasons is free, and the id is a digest of it.
    del released["id"]
    for decision in released["benchmarks"] + released["assertions"]:
        del decision["reasons"]
        # More kinds of change count as touching a benchmark than did then.
        decision.get("indicators", {}).pop("touched", None)
    assert_kept(released, plan)


@pytest.mark.parametrize("model", ["greedy", "learned"])
def test_a_model_file_predicts_as_it_did(stored, released_python, model):
    assert stored.run("profile", env={"SIMULATED_LOAD": os.devnull}).returncode == 0
    stored.write({"model.json": read(f"model-{model}.json"), "m.toml": f'predictor = "model.json"\n{SUITE}'})
    assert_decides(load("decisions.json")[model], stored.json("plan", *CHANGE, "--config", "m.toml"))


@pytest.mark.parametrize("edited", ["unused", "used"])
def test_profiles_of_every_kind_select_as_they_did(stored_remotely, edited):
    # The action's plan takes profiles as they are, whichever compilers and profilers are installed.
    base, head = (stored_remotely.dev.git("rev-parse", name) for name in ("main", f"edit-{edited}"))
    push = Trigger("push", f"refs/heads/edit-{edited}", head, {"before": base, "after": head})
    job = stored_remotely.run(push, "plan", config="languages.toml")
    released = load("decisions.json")[edited]
    # It loads the edited Python file, and an old profile does not prove that a function never runs.
    released["script"]["run"], released["script"]["indicators"]["touched"] = True, 1
    assert_decides(released, json.loads((job.out / "plan.json").read_text()))


def test_the_released_plan_is_carried_out(stored):
    [released] = (
        shard
        for shard in (load("results-0.json.gz"), load("results-1.json.gz"))
        if "s/b.track_parse" in by_name(shard)
    )
    options = ("--plan", V1 / "plan.json", "--shard", released["shard"])
    results = stored.json("run", *options, env={"SIMULATED_LOAD": os.devnull})
    assert_kept(released["plan"], results["plan"])
    assert results.rows["s/b.track_parse"]["series"]["value"]["groups"][0][0] == [110, 160]
    # The others may be measured too, as their profiles are of another environment.
    due = {name: row["status"] for name, row in by_name(released).items() if row["status"] != "skipped"}
    assert {name: results.rows[name]["status"] for name in due} == due


def test_a_check_adds_to_the_ledger_and_keeps_the_rest(stored):
    [released] = documents(stored, PROFILES, "ledger.json.gz")
    stored.commit({"more/b.py": "def track_one():\n    return 1\n"})
    stored.write({"more.toml": '[benchmarks.more]\nharness = "asv"\npath = "more"\n'})
    assert stored.check("--config", "more.toml").code == 0
    [ledger] = documents(stored, PROFILES, "ledger.json.gz")
    assert "more/b.track_one" in ledger["levels"]
    assert_kept(released, ledger)


def test_runs_and_imports_are_exported_as_they_were(stored):
    assert_kept(load("export.json.gz"), stored.json("history", "export"))


@pytest.mark.parametrize("command", ["changes", "triage"])
def test_events_keep_their_findings_labels_issues_and_scores(stored, command):
    released = load("triage.json")
    del released["warnings"]
    assert_kept(released, stored.json(command))


def test_the_dashboard_shows_what_the_runs_skipped(stored):
    assert stored.run("dashboard", "-o", "site").returncode == 0
    script = (stored.root / "site/perfgate/data.js").read_text()
    data = json.loads(json.loads(script[script.index("(") + 1 : script.rindex(")")]))
    assert_kept(load("selector.json"), data["selector"])


def test_events_that_the_release_reported_are_not_reported_again(stored_remotely, github):
    before = stored_remotely.stored_history()
    assert stored_remotely.run(stored_remotely.schedule(), "changes", issues="true").code == 0
    assert github.issues == []
    assert stored_remotely.stored_history() == before
