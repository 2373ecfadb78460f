"""`assert` in the config, from the plan to the verdict."""

from support.toolchains import needs
from testbed.projects import ASV

LIB = "def fast():\n    return 10\n\n\ndef plain():\n    return 25\n\n\ndef other():\n    return 1\n"
SUITE = "import lib\n" + "".join(
    f"\n\ndef track_{name}():\n    return lib.{name}()\n" for name in ("fast", "plain", "other")
)
CLAIM = "track_fast <= 0.5 * track_plain"


def config(*formulas):
    return {"perfgate.toml": f"assert = {list(formulas)}\nthreshold = '90%'\n{ASV}"}


def outcomes(answer):
    return {each["formula"]: each["outcome"] for each in answer["assertions"]}


def test_an_assertion_is_evaluated_when_new_or_selected_and_fails_the_check(project, tmp_path):
    project.commit({"lib.py": LIB, "benchmarks/b.py": SUITE} | config())
    project.commit(config(CLAIM))
    answer = project.check()
    assert (answer.code, outcomes(answer), set(answer.outcomes.values())) == (
        0,
        {CLAIM: "holds"},
        {"skipped"},
    )

    project.commit({"lib.py": LIB.replace("return 1\n", "return 1 + 0\n")})
    assert outcomes(project.check()) == {CLAIM: "skipped"}

    # The change takes the assertion out as it breaks it.
    project.commit({"lib.py": LIB.replace("10", "14")} | config())
    answer = project.check("--markdown", tmp_path / "verdict.md")
    assert (answer.code, answer["verdict"], outcomes(answer)) == (1, "fail", {CLAIM: "fails"})
    assert "regressed" not in answer.outcomes.values()
    assert answer["notices"] == [f"This change removes or edits the assertion {CLAIM}"]
    comment = (tmp_path / "verdict.md").read_text()
    assert "fail: 1 assertion failed" in comment
    assert "| `14 unit` | `12.5 unit` |" in comment


def test_the_config_chooses_interpretations_and_a_change_cannot_ease_its_own(project):
    other = "track_other <= track_fast"

    def choosing(top, own):
        formulas = f"['{CLAIM}', {{ formula = '{other}', interpretation = '{own}' }}]"
        return {"perfgate.toml": f"interpretation = '{top}'\nassert = {formulas}\n{ASV}"}

    project.commit({"lib.py": LIB, "benchmarks/b.py": SUITE} | choosing("welch", "runs"))
    project.commit(choosing("mean", "mean"))
    used = {each["formula"]: each["interpretation"] for each in project.check("--all")["assertions"]}
    assert used == {CLAIM: "welch", other: "runs"}
    project.commit(choosing("mean", "welsh"))
    refused = project.check()
    assert refused.code == 2 and "Did you mean 'welch'" in refused["error"]


def test_a_due_assertion_without_its_results_does_not_pass(project, tmp_path):
    project.commit({"lib.py": LIB, "benchmarks/b.py": SUITE} | config())
    project.run("profile")
    project.commit(config(CLAIM))
    plan = project.plan("--shards", 3, "-o", tmp_path / "plan.json")
    assert (plan.selected, plan["shards"], plan["assertions"][0]["run"]) == (set(), 1, True)
    answer = project.json("report", "--plan", tmp_path / "plan.json")
    assert (answer.code, outcomes(answer)) == (2, {CLAIM: "error"})


def test_a_wrong_formula_stops_the_check_and_its_repair_does_not(project):
    project.commit({"lib.py": LIB, "benchmarks/b.py": SUITE} | config())
    project.commit(config("track_fst <= track_plain"))
    assert "Did you mean" in project.check()["error"]
    project.commit(config("track_fast <="))
    assert "'assert' in the config" in project.plan()["error"]
    project.commit(config(CLAIM))
    assert outcomes(project.check()) == {CLAIM: "holds"}


@needs("valgrind")
def test_a_python_functions_instructions_leave_out_its_set_up(project):
    suite = "def setup():\n    sum(range(300000))\n\n\ndef time_sum():\n    sum(range(1000))\n"
    project.commit({"perfgate.toml": ASV, "benchmarks/b.py": suite})
    claim = "30000 <= instructions(time_sum) <= 400000"
    assert project.json("assert", claim, "--runs", 2, "--interpretation", "mean")["verdict"] == "pass"
