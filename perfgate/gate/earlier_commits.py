"""Pairing head with earlier commits: the last benchmarked one, and the baseline."""

from collections.abc import Iterator
from functools import partial

from msgspec.structs import replace

from perfgate.common.progress import Progress
from perfgate.config import sources
from perfgate.errors import PerfgateError
from perfgate.gate import culprit
from perfgate.gate.pairing import measure_benchmarks
from perfgate.gate.suite_run import SuiteRun
from perfgate.gate.verdict import row_of
from perfgate.model.plan import Revision, Since
from perfgate.model.results import Measurement, Pairing
from perfgate.selection import blame
from perfgate.selection.revision_pair import RevisionPair
from perfgate.selection.selector import Selector
from perfgate.stats.sequential import FALSE_ALARM_RATE
from perfgate.workspace.workspace import Workspace


def pair_with_earlier_commits(
    selector: Selector, suite_runs: list[SuiteRun], workspace: Workspace, progress: Progress
) -> None:
    """Add to each measured benchmark the pairings that it needs. Each earlier commit is run once."""
    wanted: dict[str, list[tuple[SuiteRun, Measurement, Pairing]]] = {}
    for suite_run in suite_runs:
        for result in suite_run.results.values():
            if result.status != "measured":
                continue
            for pairing in _pairings(selector, suite_run, result):
                if pairing.since.tree == selector.plan.base.tree:
                    pairing.series, pairing.suspects = result.series, result.suspects
                    pairing.explanation = result.explanation if pairing is result.drift else None
                else:
                    wanted.setdefault(str(pairing.since.commit), []).append((suite_run, result, pairing))
    # At most one pairing of a benchmark can fail the check, so each gets the benchmark's whole share.
    alpha = min((each.alpha for run in suite_runs for each in run.results.values()), default=FALSE_ALARM_RATE)
    for commit, entries in wanted.items():
        base = Revision(commit, entries[0][2].since.tree)
        try:
            suite_of = {result.name: result.suite for _, result, _ in entries}
            analysis = selector.pair.profile_cache.analysis(base.tree, selector.plan.head.tree)
            suspects = {
                result.name: blame.suspects(analysis, None, suite_run.head_profile(result.name))
                for suite_run, result, _ in entries
            }
            # Only a full run shows the numbers of an earlier commit, so only it needs their stacks.
            to_explain = suspects if selector.plan.scheduled else None
            pair = _pair_with_head(selector, base)
            found = measure_benchmarks(pair, suite_of, workspace, progress, alpha, to_explain)
        except PerfgateError:
            continue  # An old commit need not run any more. Its pairings stay empty, and say so.
        for suite_run, result, pairing in entries:
            if (earlier := found.get(result.name)) and earlier.status == "measured" and not earlier.caveat:
                pairing.series = earlier.series
                pairing.suspects = earlier.suspects or suspects[result.name]
                pairing.explanation = earlier.explanation if pairing is result.drift else None
                if (
                    pairing is result.accumulated
                    and selector.plan.catches_up
                    and _outcome(selector, earlier) == "regressed"
                ):
                    asking = partial(_has_regressed, selector, result, base, workspace, progress)
                    pairing.culprit = culprit.find(
                        selector, pairing.since, suite_run.head_profile(result.name), asking
                    )


def _outcome(selector: Selector, measured: Measurement) -> str:
    return row_of(measured, selector.setup.policy).outcome


def _has_regressed(
    selector: Selector,
    result: Measurement,
    start: Revision,
    workspace: Workspace,
    progress: Progress,
    commit: Revision,
) -> bool | None:
    try:
        pair = _pair_with_head(selector, start, commit)
        found = measure_benchmarks(pair, {result.name: result.suite}, workspace, progress).get(result.name)
    except PerfgateError:
        return None
    return (
        {"regressed": True, "unchanged": False, "improved": False}.get(_outcome(selector, found))
        if found
        else None
    )


def _pairings(selector: Selector, suite_run: SuiteRun, result: Measurement) -> Iterator[Pairing]:
    plan, since = selector.plan, result.since
    looks_back = since.benchmarked or plan.scheduled or plan.catches_up
    if (
        since.commit
        and looks_back
        and (plan.scheduled or _has_drifted(selector, suite_run, result.name, since))
    ):
        result.accumulated = Pairing(since=since)
        is_audited = plan.scheduled and since.tree != plan.head.tree
        result.audited = is_audited and selector.would_have_skipped(
            result.suite, result.name, suite_run.known, since
        )
        yield result.accumulated
    never_measured = since if since.commit and not since.benchmarked else None
    if plan.scheduled and (level := selector.level(result.name) or never_measured):
        result.drift = Pairing(since=level)
        yield result.drift


def _has_drifted(selector: Selector, suite_run: SuiteRun, name: str, since: Since) -> bool:
    """Whether base may differ from the last benchmarked commit. If not, one stands for the other."""
    profile = suite_run.known.profiles.get(name)
    if since.tree == selector.plan.base.tree:
        return False
    # From base backwards, since base is what the profile describes.
    return not profile or bool(
        selector.pair.profile_cache.analysis(selector.plan.base.tree, since.tree).impacts(profile.reach)
    )


def _pair_with_head(selector: Selector, base: Revision, head: Revision | None = None) -> RevisionPair:
    setup = selector.setup
    own = sources.from_revision(selector.repo, base, tuple(setup.files)) if setup.files else None
    earlier = replace(setup, base=own or setup.base)
    return RevisionPair(
        selector.repo,
        earlier,
        base,
        head or selector.plan.head,
        selector.remote,
        newer_python=selector.pair.newer_python,
    )
