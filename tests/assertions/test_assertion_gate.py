import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from markdown_it import MarkdownIt
from scipy import stats
from support.reports import report_of
from testbed.projects import ASV, PERFGATE, Project

from perfgate.assertions.commands import assert_on_files, run_assertions
from perfgate.assertions.due import due_assertions
from perfgate.common.progress import Progress
from perfgate.config.sources import load_setup
from perfgate.errors import PerfgateError
from perfgate.gate.sides import Sides
from perfgate.git import revisions
from perfgate.git.remote import Remote
from perfgate.model.assertion import AssertionDecision, AssertionOutcome
from perfgate.model.plan import Decision, Plan
from perfgate.report import assertions as claims
from perfgate.report import markdown
from perfgate.selection.profiling import profiler_for
from perfgate.selection.revision_pair import RevisionPair
from perfgate.testing import evaluate
from perfgate.workspace.workspace import open_workspace

SUITE = """
import os
import lib

def track_cost(n):
    return lib.cost(n) * int(os.environ.get("FACTOR", 1))
track_cost.params = [10, 100]

def track_crash():
    raise ValueError("it broke")
"""


def costing(expression):
    return {"lib.py": f"def cost(n):\n    return {expression}\n"}


def gate(project, *formulas, dropped=(), remote=None, progress=None, listed=False):
    repo, progress = project.repo, progress or Progress()
    base, head = revisions.resolve(repo, "HEAD~1"), revisions.resolve(repo, "HEAD")
    plan = Plan(base=base, head=head, setup=load_setup(repo, base, head))
    due = [AssertionDecision(formula=f, run=True, reasons=["why"], dropped=f in dropped) for f in formulas]
    with open_workspace() as workspace:
        sides = Sides(RevisionPair(repo, plan.setup, base, head), workspace)
        inventories = [
            {"s": profiler_for(side, "s", Progress()).inventory()} if listed else {}
            for side in (sides.base, sides.head)
        ]
        return run_assertions(plan, sides.base, sides.head, *inventories, due, 0.005, progress, remote)


def logging(project, tmp_path, config=""):
    """Commands that note each of their runs."""
    log = tmp_path / "log"
    tables = "".join(f'[benchmarks.{name}]\ncommand = "echo {name} >> {log}"\n' for name in ("a", "b"))
    project.commit({})
    project.commit({"perfgate.toml": config + tables})
    return log


class Steps(Progress):
    def __init__(self):
        self.texts = []

    def step(self, text, done=0, total=0):
        self.texts.append(text)


def test_the_gate_measures_each_revision_with_its_own_config(project):
    project.commit({"perfgate.toml": 'env = { FACTOR = "3" }' + ASV, "benchmarks/b.py": SUITE} | costing("n"))
    project.git("tag", "v1.0")
    project.commit({"perfgate.toml": ASV})
    project.commit(costing("n * n"))
    steps = Steps()
    growth, old, strict, crash = gate(
        project,
        "for n in {10}: cost(n=10*n) <= 15 * cost(n=n)",
        "cost(10)@v1.0 = 3 * cost(10)@base",
        "cost(10) < 100",
        "crash <= 1 or cost(10) <= 1000",
        progress=steps,
        listed=True,
    )
    (claim,) = growth.comparisons
    assert (growth.outcome, claim.binding, claim.left, claim.right) == ("fails", {"n": 10}, 10_000, 1500)
    assert (old.outcome, old.comparisons[0].left, old.reasons) == ("holds", 30, ["why"])
    assert strict.outcome == "fails"
    assert crash.outcome == "error" and "it broke" in crash.output
    assert [step for step in steps.texts if step.startswith("Listing")] == ["Listing s at v1.0"]
    # Four assertions and eight looks share the budget, and '=' is two tests.
    assert (growth.alpha, old.alpha) == pytest.approx((0.005 / 32, 0.005 / 64))


def test_operands_are_interleaved_in_random_order_and_measured_once_for_all(project, tmp_path):
    log = logging(project, tmp_path)
    outcomes = gate(project, "memory(a) <= 1000 * memory(b)", "a <= b + 1 min", "a < a")
    assert [each.outcome for each in outcomes] == ["holds", "holds", "undecided"]
    assert outcomes[2].evidence == "not shown"
    runs = log.read_text().split()
    assert runs.count("a") == 81 and runs.count("b") == 9
    assert all(sorted(runs[at : at + 2]) == ["a", "b"] for at in range(0, 18, 2))


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("a <= bb", "Did you mean 'b'"),
        ("a <= energy(b)", "seconds with joules"),
        ("enrgy(a) <= 1", "Did you mean 'energy'"),
        ("a <= a@v9", "Unknown revision 'v9'"),
    ],
)
def test_a_mistake_stops_all_before_anything_runs(project, tmp_path, formula, message):
    log = logging(project, tmp_path)
    with pytest.raises(PerfgateError, match=message):
        gate(project, "a <= b", formula)
    assert not log.exists()


def test_missing_energy_is_undecided_and_the_rest_still_counts(project, tmp_path, monkeypatch):
    monkeypatch.setenv("PERFGATE_POWERCAP", str(tmp_path / "none"))
    logging(project, tmp_path)
    alone, beside = gate(project, "energy(a) < energy(b)", "energy(a) < 1 J and memory(a) <= 1 B")
    assert alone.outcome == "undecided" and "energy cannot be measured" in claims.remarks(alone)[0]
    assert beside.outcome == "fails"


@pytest.mark.skipif(not shutil.which("valgrind"), reason="valgrind is not installed")
def test_instructions_are_counted_when_a_formula_names_them(project):
    project.commit({"perfgate.toml": '[benchmarks.a]\ncommand = "true"\n'})
    found = project.json("assert", "1000 <= instructions(a) <= 1e8", "--runs", 2, "--interpretation", "mean")
    assert found["verdict"] == "pass" and found["assertions"][0]["comparisons"][0]["operands"][0]["runs"] == 2


def test_an_assertion_too_slow_for_the_budget_does_not_starve_the_others(project):
    project.commit({})
    tables = '[benchmarks.slow]\ncommand = "sleep 0.8"\n[benchmarks.quick]\ncommand = "true"\n'
    project.commit({"perfgate.toml": 'budget = "5s"\n' + tables})
    slow, quick = gate(project, "slow <= 1 min", "quick <= 1 min")
    assert (slow.outcome, quick.outcome) == ("undecided", "holds") and "'budget' is 5 s" in slow.notes[0]


def test_a_benchmark_may_go_together_with_its_assertion(project, tmp_path):
    logging(project, tmp_path)
    project.commit({"perfgate.toml": '[benchmarks.a]\ncommand = "true"\n'})
    assert gate(project, "b <= a", dropped=["b <= a"])[0].outcome == "removed"
    with pytest.raises(PerfgateError, match="no benchmark 'b'"):
        gate(project, "b <= a")


def test_a_suite_that_cannot_be_loaded_is_an_error_with_its_output(project):
    project.commit({"perfgate.toml": ASV, "benchmarks/b.py": SUITE} | costing("n"))
    project.commit(costing("n +"))
    (outcome,) = gate(project, "cost(10) <= 5", dropped=["cost(10) <= 5"])
    assert outcome.outcome == "error" and "SyntaxError" in outcome.output


def test_a_shallow_clone_fetches_a_tag_that_is_older_than_the_config(project, tmp_path):
    project.commit({"run.sh": "exit 3"})
    project.git("tag", "-am", "Release", "v1.0")
    project.commit({"run.sh": "true", "perfgate.toml": '[benchmarks.a]\ncommand = "sh run.sh"\n'})
    project.commit({})
    project.git("clone", "-q", "--depth=2", "--no-tags", project.root.as_uri(), tmp_path / "clone")
    clone = Project(tmp_path / "clone")
    (outcome,) = gate(clone, "a <= a@v1.0", remote=Remote(clone.repo))
    assert (outcome.outcome, outcome.notes) == ("error", ["a at v1.0 exited with code 3"])


def decision(name, run=False, **more):
    return Decision(name=name, suite=name.partition("/")[0], run=run, reasons=[], **more)


@pytest.mark.parametrize(
    ("formula", "more", "reason"),
    [
        ("idle <= sort(n=10)", [], None),
        ("idle <= sort(n=100)", [], "selected: s/b.time_sort(100)"),
        ("memory(busy@v1) <= 1", [], "selected: busy"),
        ("idle <= renamed@v1", [], None),
        ("idle <= 1", [], "it is new"),
        ("idle <= gone", [decision("gone", removed=True)], "removed: gone"),
        ("idle <= other", [], "does not stand for one benchmark: other"),
        ("idle <= other", [decision("t", run=True, undiscovered=True)], "not listed yet: t"),
        ("idle <= other", [decision("t", undiscovered=True)], None),
        ("idle <= 2", [decision("t", run=True, undiscovered=True)], None),
    ],
)
def test_an_assertion_is_due_when_it_is_new_or_a_benchmark_in_it_is(formula, more, reason):
    decisions = [decision("idle"), decision("busy", True), decision("s/b.time_sort(10)")]
    (found,) = due_assertions(
        [formula], ["idle <= 1"], [*decisions, decision("s/b.time_sort(100)", True), *more]
    )
    assert found.run == bool(reason) and (reason or "no benchmark in it is selected") in found.reasons[0]


def results(path, header, rows):
    path.write_text("\n".join([header, *(",".join(map(str, row)) for row in rows)]) + "\n")
    return str(path)


def on_files(formula, *files):
    return assert_on_files(formula, files, "runs-t", 0.05, 0).assertions[0]


def test_files_give_revisions_and_add_runs(tmp_path):
    old, one, two = (
        results(tmp_path / name, "benchmark,run,value,unit", [("p", run, value + run, "ms") for run in runs])
        for name, value, runs in (("old.csv", 100, (0, 0, 1)), ("a=1.csv", 150, [0]), ("b.csv", 151, [0]))
    )
    assert on_files("p <= 1.1 * p@v2.0", one, f"v2.0={old}").outcome == "undecided"
    found = on_files("p <= 1.1 * p@v2.0", one, two, f"v2.0={old}")
    assert found.outcome == "fails"
    assert [(each.runs, each.observations) for each in found.comparisons[0].operands] == [(2, 2), (2, 3)]
    with pytest.raises(PerfgateError, match="--results v3=FILE"):
        on_files("p <= p@v3", one, f"v2.0={old}")
    with pytest.raises(PerfgateError, match="given twice"):
        on_files("p <= 1", one, one)


def test_the_commit_column_gives_revisions(project, monkeypatch):
    first, second = project.commit({}), project.commit({})
    project.git("tag", "v1", first)
    monkeypatch.chdir(project.root)
    rows = [("p", commit, value) for commit, value in ((first, 1), (second, 2)) for _ in range(3)]
    file = results(project.root / "r.csv", "benchmark,commit,value", rows)
    assert on_files(f"p = 2 and p@v1 = 1 and p@base = 1 and p@{first[:8]} = 1", file).evidence == "shown"


def test_welch_needs_only_a_mean_a_deviation_and_a_count(tmp_path):
    rows = [
        {"name": name, "fullname": name, "stats": {"mean": mean, "stddev": 0.3, "rounds": 9, "iterations": 1}}
        for name, mean in (("test_a", 1.4), ("test_b", 1.0))
    ]
    (tmp_path / "r.json").write_text(json.dumps({"machine_info": {}, "benchmarks": rows}))
    (found,) = assert_on_files("a <= b", [str(tmp_path / "r.json")], "welch", 0.05, 0).assertions
    expected = stats.ttest_ind_from_stats(1.4, 0.3, 9, 1.0, 0.3, 9, False, "greater").pvalue
    assert found.outcome == "fails" and found.comparisons[0].p == pytest.approx(expected)


def test_a_benchmark_that_failed_in_its_file_is_an_error(tmp_path):
    (tmp_path / "go.txt").write_text("BenchmarkA-8 10 5 ns/op\n--- FAIL: BenchmarkB\nFAIL\n")
    with pytest.raises(PerfgateError, match="BenchmarkB has no result"):
        on_files("A <= 1 or B <= 1", str(tmp_path / "go.txt"))


def test_the_command_gives_exit_codes_and_one_document(project):
    rows = [("fast", 1, 1.0), ("fast", 2, 1.1), ("slow", 1, 9.0), ("slow", 2, 9.1), ("once", 1, 1)]
    file = results(project.root / "r.csv", "benchmark,run,value", rows)
    failed = project.json("assert", "slow <= 2 * fast", "--results", file, "--interpretation", "welch")
    assert (failed.code, failed["verdict"], failed["assertions"][0]["evidence"]) == (1, "fail", "refuted")
    undecided = project.run("assert", "once <= fast", "--results", file)
    assert undecided.returncode == 0 and "undecided" in undecided.stdout and "Warning" in undecided.stderr
    wrong = project.run("assert", "fast <= <= slow", "--json")
    assert wrong.returncode == 2 and json.loads(wrong.stdout)["verdict"] == "error"
    assert wrong.stderr.endswith("  fast <= <= slow\n          ^\n")


def test_the_example_catches_linear_going_quadratic():
    script = Path(__file__).parents[2] / "examples/scaling.py"
    done = subprocess.run([sys.executable, script, *PERFGATE], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "fails (refuted)" in done.stdout and "with n = 200" in done.stdout


def test_markdown_shows_the_binding_and_both_sides_and_keeps_names_as_text():
    name = "<b>x|y</b>"
    samples = {f"{name}(n={n})": {"time": [n * n / 1000] * 2} for n in (1, 10)}
    outcomes = [
        AssertionOutcome(formula="quiet <= 1", outcome="skipped"),
        evaluate(f"for n in {{1, 10}}: '{name}'(n) <= n * 2 ms", samples),
        AssertionOutcome(formula="e <= 1", outcome="error", notes=["<i>e</i> crashed"], output="```\n<u>"),
    ]
    text = markdown.render(report_of([], assertions=outcomes))
    assert "| `n = 10` | `100 ms` | `20 ms` | refuted" in text and "`n = 1`" not in text
    assert text.index("fails") < text.index("error") < text.index("skipped")
    html = MarkdownIt("commonmark").enable("table").render(text)
    assert html.count("<table>") == 2 and not any(tag in html for tag in ("<b>", "<i>", "<u>"))
