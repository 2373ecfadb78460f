"""Whether to run a benchmark, and why. What cannot be known is run, whichever the predictor."""

from typing import NamedTuple

from perfgate.common.text import count, some
from perfgate.diff.diff import FileChange
from perfgate.model.config import Policy
from perfgate.model.plan import clipped
from perfgate.model.predictor import SCORE, STATIC_INDICATORS, Predictor
from perfgate.model.profile import Profile
from perfgate.selection.dependencies import Dependencies, Files
from perfgate.selection.impact import Impact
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
    catches_up: bool = False


class Selection(NamedTuple):
    run: bool
    reasons: list[str]
    indicators: dict[str, float | None]
    screens: bool = False
    """A screen may stand in for the full test."""


def decide(
    given: SelectionInput, profile: Profile | None, *, forced: str | None = None, why_unknown: str = ""
) -> Selection:
    """`forced` is a reason to run it whatever changed, and `why_unknown` says why it has no profile."""
    selection = _decide(given, profile, forced, why_unknown)
    return selection._replace(reasons=[clipped(reason, _LONGEST_REASON) for reason in selection.reasons])


def _decide(
    given: SelectionInput, profile: Profile | None, forced: str | None, why_unknown: str
) -> Selection:
    policy, predictor = given.policy, given.predictor
    impacts, indicators = _analyse(given, given.accumulated, profile)
    if policy.exclude:
        return Selection(False, ["the config excludes it"], indicators)
    reasons = [forced] if forced else []
    if policy.always_run:
        reasons.append("the config says always to run it")
    if profile is None:
        return Selection(
            True, reasons or [f"perfgate cannot tell what it touches: {why_unknown}"], indicators
        )
    own = indicators
    if given.own is not given.accumulated:
        earlier = impacts
        impacts, own = _analyse(given, given.own, profile)
        # Its own impacts may be only screened, which would say nothing of the earlier ones.
        paths = {each.place for each in impacts}
        unmeasured = [each for each in earlier if each.place not in paths]
        if given.catches_up and unmeasured and "touched" in predictor.reached(indicators):
            reasons.append(f"an earlier change landed without being measured: {unmeasured[0].reason}")
    highest = {name: max(value or 0, own[name] or 0) for name, value in indicators.items()}
    # Measuring head against base says nothing of an impact that lies before base.
    highest["touched"] = len(impacts)
    reached = predictor.reached(highest)
    reasons += [
        f"{name} is {highest[name]:.3g}, and its threshold {predictor.thresholds[name]:.3g}"
        for name in reached
        if name != "touched"
    ]
    shortfall = given.own.indicators.shortfall or given.accumulated.indicators.shortfall
    if shortfall and predictor.thresholds.keys() != {"touched"}:
        reasons.append(f"its indicators may be too low, because {shortfall}")
    # No indicator measures a change of dependencies or of untraced code.
    needs_no_profile = predictor.thresholds.keys() <= set(STATIC_INDICATORS)
    unsized = [
        impact for impact in impacts if not (impact.is_in_code or (impact.is_static and needs_no_profile))
    ]
    is_due_anyway = bool(reasons)
    decisive = impacts if "touched" in reached else unsized
    reasons += [impact.reason for impact in decisive[:_REASONS_SHOWN]]
    if len(decisive) > _REASONS_SHOWN:
        reasons.append(f"and {count(len(decisive) - _REASONS_SHOWN, 'more change')}")
    if impacts and not reasons:
        return Selection(False, [f"the predictor expects no effect, though {impacts[0].reason}"], indicators)
    screens = bool(impacts) and not is_due_anyway and all(each.is_screenable for each in impacts)
    return Selection(
        bool(reasons), reasons or [_why_unaffected(profile, given.own, policy)], indicators, screens
    )


def _analyse(
    given: SelectionInput, analysis: ImpactAnalysis, profile: Profile | None
) -> tuple[list[Impact], dict[str, float | None]]:
    """The impacts of one diff on the benchmark, and its indicators."""
    impacts = analysis.impacts(profile.reach, given.policy) if profile else []
    indicators = analysis.indicators.of(profile, len(impacts))
    if forest := given.predictor.forest:
        indicators[SCORE] = forest.score(given.benchmark, indicators) if profile else None
    return impacts, indicators


def _why_unaffected(profile: Profile, analysis: ImpactAnalysis, policy: Policy) -> str:
    diff = analysis.diff
    if not diff.files:
        return "base and head hold the same files"
    if policy.ignore and analysis.impacts(profile.reach):
        return "the config ignores the changed files that it uses"
    used = Dependencies.of(profile.reach)
    loaded = [
        file for file in diff.files if file.old_path in used.files.loaded or used.definitions.describes(file)
    ]
    if why := _why_code_is_unused(loaded, used.files):
        return why
    if diff.build_files:
        return f"nothing that it loads changed in {some(file.path for file in diff.files)}"
    if added := [
        each.name for file in loaded if file.code for each in file.code.functions if not each.before
    ]:
        return f"it does not use {some(added)}"
    if loaded:
        return f"only comments, docstrings or formatting changed in {some(file.path for file in loaded)}"
    if all(file.is_cosmetic for file in diff.files):
        return f"only comments or formatting changed in {some(file.path for file in diff.files)}"
    return f"it neither loads nor opens {some(file.path for file in diff.files)}"


def _why_code_is_unused(loaded: list[FileChange], files: Files) -> str:
    """Of the changes in files that the benchmark loads. Empty if there is nothing to name."""
    changes = {file: file.code for file in loaded if file.code}
    functions = [(file, each) for file, code in changes.items() for each in code.functions]
    ran = dict.fromkeys(
        each.name for file, each in functions if each.name in files.loaded.get(file.old_path, ())
    )
    never_ran = [each.name for _, each in functions if each.before and each.name not in ran]
    outside = {file: code.added_outside + code.removed_outside for file, code in changes.items()}
    unused = {each.name for statements in outside.values() for each in statements} - {"", *ran, *never_ran}
    clauses = []
    if ran:
        clauses.append(f"the lines that it runs in {some(ran)} are as they were")
    if never_ran:
        noun = "functions" if len(never_ran) > 1 else "function"
        clauses.append(f"it never runs the changed {noun} {some(never_ran)}")
    if unused:
        clauses.append(f"it does not use {some(sorted(unused))}")
    if not clauses and (paths := [file.path for file in outside if outside[file]]):
        return f"it uses nothing that changed in {some(paths)}"
    return "; ".join(clauses)
