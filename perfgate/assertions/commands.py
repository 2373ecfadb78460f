"""Assertions in the gate, and on their own."""

import contextlib
from collections.abc import Mapping, Sequence
from pathlib import Path

from perfgate.assertions.parsing import parse
from perfgate.assertions.revisions import ListedRevision, ListedRevisions
from perfgate.common.progress import Progress
from perfgate.config.sources import load_setup
from perfgate.errors import PerfgateError
from perfgate.git import Repository, revisions
from perfgate.git.remote import Remote
from perfgate.model.assertion import AssertionDecision, AssertionOutcome, AssertionReport, Interpretation
from perfgate.model.config import Setup
from perfgate.model.plan import Plan
from perfgate.model.profile import Inventory
from perfgate.workspace import interpreter
from perfgate.workspace.side import Side
from perfgate.workspace.workspace import open_workspace


def run_assertions(
    plan: Plan,
    base_side: Side,
    head_side: Side,
    at_base: Mapping[str, Inventory],
    at_head: Mapping[str, Inventory],
    decisions: Sequence[AssertionDecision],
    alpha: float,
    progress: Progress,
    remote: Remote | None = None,
) -> list[AssertionOutcome]:
    """One outcome for each decision. With a chance of at most `alpha`, any true assertion fails.

    The inventories are by suite, and a suite that they lack is listed if need be. A wrong name or unit
    raises PerfgateError before anything is measured.
    """
    due = [each for each in decisions if each.run]
    outcomes = {each.formula: AssertionOutcome(formula=each.formula, outcome="skipped") for each in decisions}
    if due:
        from perfgate.assertions.measuring import AssertionMeasurer

        head, base = (
            ListedRevision(head_side, at_head, progress),
            ListedRevision(base_side, at_base, progress),
        )
        listed_revisions = ListedRevisions(head, base, plan.setup.files, progress, remote)
        for outcome in AssertionMeasurer(listed_revisions, plan.setup.policy, progress).carry_out(
            [each.formula for each in due],
            alpha / len(due),
            dropped=[each.formula for each in due if each.dropped],
            interpretation=plan.setup.policy.interpretation,
            own_interpretations=_interpretations(plan.setup),
        ):
            if outcome.evidence == "not shown":
                # No budget bounds how often a true claim goes unshown, so that must not fail a check.
                outcome.outcome = "undecided"
                outcome.notes.append("the difference that it claims was neither shown nor refuted")
            if "@" in outcome.formula:
                outcome.notes += listed_revisions.warnings
            outcomes[outcome.formula] = outcome
    for each in decisions:
        outcomes[each.formula].reasons = each.reasons
    return list(outcomes.values())


def _interpretations(setup: Setup) -> dict[str, Interpretation]:
    """Base's, so that a change cannot ease its own test. A new assertion brings its own."""
    new = {
        text: name for text, name in setup.head.interpretations.items() if text not in setup.policy.assertions
    }
    return setup.policy.interpretations | new


def assert_by_measuring(
    repo: Repository,
    text: str,
    progress: Progress,
    *,
    base: str | None,
    head: str | None,
    config: Path | None,
    interpretation: Interpretation,
    alpha: float,
    runs: int | None,
    seed: int,
) -> AssertionReport:
    from perfgate.assertions.measuring import AssertionMeasurer

    revision = revisions.resolve(repo, head) if head is not None else revisions.work_tree(repo)
    setup = load_setup(repo, revision, revision, config)
    with open_workspace() as workspace:
        side = Side("head", repo, revision, setup.head, interpreter.find(setup.head, repo.root), workspace)
        listed_revisions = ListedRevisions(ListedRevision(side, {}, progress), base, setup.files, progress)
        (outcome,) = AssertionMeasurer(listed_revisions, setup.policy, progress).carry_out(
            [text], alpha, interpretation=interpretation, runs=runs, seed=seed
        )
    return _report(outcome, side.warnings + listed_revisions.warnings)


def assert_on_files(
    text: str, files: Sequence[str], interpretation: Interpretation, alpha: float, seed: int
) -> AssertionReport:
    from perfgate.assertions.evaluation import evaluate
    from perfgate.assertions.recorded import Records

    formula, records = parse(text), Records(files, _commit_of)
    return _report(evaluate(formula, records.bind(formula), interpretation, alpha, seed), records.warnings)


def _commit_of(name: str) -> str | None:
    with contextlib.suppress(PerfgateError):
        return Repository.find(Path.cwd()).lookup(f"{name}^{{commit}}")
    return None


def _report(outcome: AssertionOutcome, warnings: list[str]) -> AssertionReport:
    report = AssertionReport(verdict="inconclusive", exit_code=0, assertions=[outcome], warnings=warnings)
    if outcome.outcome == "holds":
        report.verdict = "pass"
    elif outcome.outcome != "undecided":
        report.verdict, report.exit_code = ("fail", 1) if outcome.outcome == "fails" else ("error", 2)
    return report
