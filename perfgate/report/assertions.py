"""The words for assertions, which every format of the report shares."""

from collections.abc import Sequence
from typing import get_args

from perfgate.common.text import count
from perfgate.model.assertion import AssertionOutcome, AssertionStatus, Claim, OperandSummary
from perfgate.report import wording
from perfgate.report.escaping import one_line, printable

SHOWN = 10


def status(outcome: AssertionOutcome) -> str:
    is_decided = outcome.outcome in ("holds", "fails")
    return f"{outcome.outcome} ({outcome.evidence})" if is_decided else outcome.outcome


def worst_first(outcomes: Sequence[AssertionOutcome]) -> list[AssertionOutcome]:
    return sorted(outcomes, key=lambda each: get_args(AssertionStatus).index(each.outcome))


def decisive_claims(outcome: AssertionOutcome) -> list[Claim]:
    """The comparisons that the outcome rests on, the doubtful ones first if it holds."""
    claims = [claim for claim in outcome.comparisons if claim.decisive]
    return sorted(claims, key=lambda claim: claim.evidence != outcome.evidence)


def binding(claim: Claim) -> str:
    values = {name: each if isinstance(each, str) else f"{each:.15g}" for name, each in claim.binding.items()}
    return ", ".join(f"{name} = {value}" for name, value in values.items())


def sides(claim: Claim) -> tuple[str, str]:
    if claim.left is None or claim.right is None:
        return "unknown", "unknown"
    left, right = wording.quantity(claim.left, claim.unit), wording.quantity(claim.right, claim.unit)
    if left == right and claim.evidence == "refuted" and claim.left != claim.right:
        return f"{claim.left:.10g} {claim.unit}".strip(), f"{claim.right:.10g} {claim.unit}".strip()
    return left, right


def evidence(claim: Claim) -> str:
    if claim.p is None:
        return claim.evidence
    return f"{claim.evidence}, " + ("p < 0.0001" if claim.p < 1e-4 else f"p = {claim.p:.2g}")


def operand(each: OperandSummary) -> str:
    name = each.benchmark + (f"@{each.revision}" if each.revision else "")
    amount = wording.quantity(each.mean, each.unit)
    return f"{name}: mean {each.metric} {amount} in {count(each.runs, 'run')}"


def remarks(outcome: AssertionOutcome) -> list[str]:
    notes = [claim.note for claim in outcome.comparisons if claim.note]
    why = outcome.reasons if outcome.outcome in ("skipped", "pending") else []
    return list(dict.fromkeys(why + outcome.notes + notes))


def lines(outcome: AssertionOutcome) -> list[str]:
    """The formula with its outcome, and then why, indented."""
    found, claims = [f"{status(outcome)}: {one_line(outcome.formula, 1000)}"], decisive_claims(outcome)
    for claim in claims[:SHOWN]:
        is_whole = claim.text == " ".join(outcome.formula.split())
        what = [f"with {binding(claim)}"] if claim.binding else []
        if not is_whole:
            what.append(claim.text)
        numbers = [] if claim.left is None else ["left {}, right {}".format(*sides(claim))]
        if what or numbers:
            found.append("  " + one_line(": ".join([*what, "; ".join([*numbers, evidence(claim)])]), 400))
        found += [f"    {one_line(operand(each), 300)}" for each in claim.operands[:SHOWN]]
    if len(claims) > SHOWN:
        found.append(f"  and {len(claims) - SHOWN:,} more")
    found += [f"  {one_line(remark, 600)}" for remark in remarks(outcome)[:SHOWN]]
    return found + [f"  | {line}" for line in printable(outcome.output).splitlines()]
