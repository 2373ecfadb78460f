"""Whether to run a benchmark, and why. What cannot be known is run, whichever the predictor."""

from typing import NamedTuple

from perfgate.common.text import count, some
from perfgate.model.config import Policy
from perfgate.model.plan import clipped
from perfgate.model.predictor import SCORE, STATIC_INDICATORS, Predictor
from perfgate.model.profile import Profile
from perfgate.selection.definition_impacts import is_compiled
from perfgate.selection.impact_analysis import ImpactAnalysis

_REASONS_SHOWN = 5
_LONGEST_REASON = 500


class SelectionInput(NamedTuple):
    benchmark: str
    policy: Policy
    predictor: Predictor
    own: ImpactAnalysis
    """From base to head."""
    accumulated: ImpactAnalysis
    """From the last benchmarked commit to head."""


class Selection(NamedTuple):
    run: bool
    reasons: list[str]
    indicators: dict[str, float | None]


def decide(
    question: SelectionInput, profile: Profile | None, *, forced: str | None = None, why_unknown: str = ""
) -> Selection:
    answer = _decide(question, profile, forced, why_unknown)
    return answer._replace(reasons=[clipped(reason, _LONGEST_REASON) for reason in answer.reasons])


def _decide(
    question: SelectionInput, profile: Profile | None, forced: str | None, why_unknown: str
) -> Selection:
    policy, predictor = question.policy, question.predictor
    indicators = _indicators(question, question.accumulated, profile)
    if policy.exclude:
        return Selection(False, ["the config excludes it"], indicators)
    reasons = ([forced] if forced else []) + ["the config says always to run it"] * policy.always_run
    if profile is None:
        return Selection(
            True, reasons or [f"perfgate cannot tell what it touches: {why_unknown}"], indicators
        )
    impacts = question.own.impacts(profile.reach, policy)
    # Measuring head against base says nothing of a touch that lies before base.
    own = indicators if question.own is question.accumulated else _indicators(question, question.own, profile)
    highest = {name: max(value or 0, own[name] or 0) for name, value in indicators.items()} | {
        "touched": len(impacts)
    }
    reached = predictor.reached(highest)
    reasons += [
        f"{name} is {highest[name]:.3g}, and its threshold {predictor.thresholds[name]:.3g}"
        for name in reached
        if name != "touched"
    ]
    shortfall = question.own.indicators.shortfall or question.accumulated.indicators.shortfall
    if shortfall and predictor.thresholds.keys() != {"touched"}:
        reasons.append(f"its indicators may be too low, because {shortfall}")
    # No indicator measures a change of dependencies or of untraced code.
    needs_no_profile = predictor.thresholds.keys() <= set(STATIC_INDICATORS)
    unsized = [
        impact for impact in impacts if not (impact.is_in_code or (impact.is_static and needs_no_profile))
    ]
    decisive = impacts if "touched" in reached else unsized
    reasons += [impact.reason for impact in decisive[:_REASONS_SHOWN]]
    if len(decisive) > _REASONS_SHOWN:
        reasons.append(f"and {count(len(decisive) - _REASONS_SHOWN, 'more change')}")
    if impacts and not reasons:
        return Selection(False, [f"the predictor expects no effect, though {impacts[0].reason}"], indicators)
    return Selection(bool(reasons), reasons or [_why_untouched(profile, question.own, policy)], indicators)


def _indicators(
    question: SelectionInput, analysis: ImpactAnalysis, profile: Profile | None
) -> dict[str, float | None]:
    touched = len(analysis.impacts(profile.reach, question.policy)) if profile else 0
    found = analysis.indicators.of(profile, touched)
    if forest := question.predictor.forest:
        found[SCORE] = forest.score(question.benchmark, found) if profile else None
    return found


def _why_untouched(profile: Profile, analysis: ImpactAnalysis, policy: Policy) -> str:
    diff = analysis.diff
    if not diff.files:
        return "base and head hold the same files"
    if policy.ignore and analysis.impacts(profile.reach):
        return "the config ignores the changed files that it uses"
    reach = profile.reach
    loaded = [
        file
        for file in diff.files
        if file.old_path in reach.functions or file.old_path in reach.covered or is_compiled(file, reach)
    ]
    changed = [(file, function) for file in loaded if file.code for function in file.code.functions]
    passed = dict.fromkeys(each.name for file, each in changed if reach.ran(file.old_path, each.name))
    idle = [each.name for _, each in changed if each.before and each.name not in passed]
    others = [file for file in loaded if file.code and (file.code.added_outside or file.code.removed_outside)]
    unused = {
        each.name
        for file in others
        if file.code
        for each in file.code.added_outside + file.code.removed_outside
    }
    unused -= {"", *passed, *idle}
    clauses = [
        *[f"the lines that it runs in {some(passed)} are as they were"] * bool(passed),
        *[f"it never runs the changed {'functions' if len(idle) > 1 else 'function'} {some(idle)}"]
        * bool(idle),
        *[f"it does not use {some(sorted(unused))}"] * bool(unused),
    ]
    if clauses or others:
        return "; ".join(clauses) or f"it uses nothing that changed in {some(file.path for file in others)}"
    if diff.build_files:
        return f"nothing that it loads changed in {some(file.path for file in diff.files)}"
    if added := [each.name for _, each in changed if not each.before]:
        return f"it does not use {some(added)}"
    if loaded:
        return f"only comments, docstrings or formatting changed in {some(file.path for file in loaded)}"
    if all(file.is_cosmetic for file in diff.files):
        return f"only comments or formatting changed in {some(file.path for file in diff.files)}"
    return f"it neither loads nor opens {some(file.path for file in diff.files)}"
