"""`doctor --prove`: slows a suite's hottest function in a scratch checkout, and runs the gate on that."""

import codecs
from collections.abc import Iterator
from typing import NamedTuple

from perfgate.common.checks import Check
from perfgate.common.progress import Progress
from perfgate.common.text import count, lies_in
from perfgate.config.narrowing import Narrowing
from perfgate.diff import kinds
from perfgate.errors import PerfgateError
from perfgate.gate.plan import make_plan
from perfgate.gate.profile import profile_suite
from perfgate.gate.run import run_plan
from perfgate.gate.verdict import row_of
from perfgate.git import Entry, Repository
from perfgate.harnesses import harness_named
from perfgate.harnesses.detection import BENCHMARK_PATH
from perfgate.languages.definitions import language_of
from perfgate.languages.python.source import analyse
from perfgate.languages.table import is_python
from perfgate.model.config import Setup
from perfgate.model.overview import ProfileSummary
from perfgate.model.plan import Place, Plan, Revision
from perfgate.model.profile import MODULE, Profile, Snapshot
from perfgate.model.report import Row
from perfgate.onboarding import delays
from perfgate.onboarding.loading import advice
from perfgate.onboarding.slowdown import slowed
from perfgate.selection.profiling import profiler_for
from perfgate.selection.selector import Selector
from perfgate.workspace import interpreter
from perfgate.workspace.side import Side
from perfgate.workspace.workspace import Workspace

_ATTEMPTS = 3
"""A function is charged for the lambdas and generated code that it made, which a delay in it misses."""


class _Target(NamedTuple):
    benchmark: str
    seconds: float
    place: Place


class Proof:
    """Of one suite. Nothing is written to the work tree or the store."""

    def __init__(
        self,
        repo: Repository,
        revision: Revision,
        setup: Setup,
        suite: str,
        workspace: Workspace,
        progress: Progress,
    ) -> None:
        self._repo, self._revision, self._setup, self._suite = repo, revision, setup, suite
        self._workspace, self._progress = workspace, progress
        self._texts: dict[str, bytes] = {}
        self._python = interpreter.find(setup.head, repo.root)

    def checks(self, narrowing: Narrowing) -> list[Check]:
        """One for each step, up to the first that fails. None if `-k` leaves the whole suite out."""
        try:
            snapshot, profiled = self._profile(narrowing)
            if profiled is None or profiled.status == "problem":
                return [profiled] if profiled else []
            attempts = []
            for target in self._targets(snapshot)[:_ATTEMPTS]:
                attempts.append(list(self._steps(target, snapshot, narrowing)))
                if all(each.status == "ok" for each in attempts[-1]):
                    return [profiled, *attempts[-1]]
        except PerfgateError as error:
            return [self._check("proved", False, str(error))]
        unfit = (
            "none of its timed benchmarks was seen to run a function of the project that can be slowed. "
            "Check that the benchmarks use the checkout and not an installed copy, that compiled code has "
            "debug lines, and that bundles have source maps"
        )
        return [profiled, *(attempts[0] if attempts else [self._check("slowed", False, unfit)])]

    def _check(self, step: str, is_ok: bool, detail: str) -> Check:
        return Check(f"{self._suite}: {step}", "ok" if is_ok else "problem", detail)

    def _profile(self, narrowing: Narrowing) -> tuple[Snapshot, Check | None]:
        config = self._setup.head
        with self._workspace.scope() as scope:
            side = Side("base", self._repo, self._revision, config, self._python, scope)
            profiler = profiler_for(side, self._suite, self._progress)
            summaries = profile_suite(profiler, config, narrowing)
            return profiler.snapshot, self._profiled(summaries, side) if summaries else None

    def _profiled(self, summaries: list[ProfileSummary], side: Side) -> Check:
        if failed := [each for each in summaries if each.error]:
            why = advice(side, self._suite, *(each.error or "" for each in failed))
            what = f"{count(len(failed), 'benchmark')} failed, such as {failed[0].name}; {why}"
            return self._check("profiled", False, f"{what}. `perfgate profile` shows the whole output")
        if all(each.skip is not None for each in summaries):
            what = f"its harness skips every benchmark ({summaries[0].skip})"
            return self._check("profiled", False, f"{what}. Install what that needs, or set 'args' or 'env'")
        return self._check("profiled", True, count(sum(each.skip is None for each in summaries), "benchmark"))

    def _targets(self, snapshot: Snapshot) -> list[_Target]:
        """The hottest functions first, each with the benchmark that spends most of its time there."""
        harness = harness_named(self._setup.head.benchmarks[self._suite].harness)
        found: dict[Place, list[tuple[float, _Target]]] = {}
        for name, profile in snapshot.wholes(snapshot.profiles):
            if harness.usual_unit(name) != "s" and not harness.reports_own_metrics:
                continue
            for path, function in self._timed_functions(profile):
                cost = profile.cost(path, function)
                # Work decides between functions that were too quick to be sampled.
                weight = cost.share + cost.work / max(profile.work, 1) / 100
                if weight or not (profile.work or is_python(path)):
                    place = Place(path, cost.line, function)
                    found.setdefault(place, []).append((weight, _Target(name, profile.seconds, place)))
        ranked = sorted(found.values(), key=lambda uses: -sum(weight for weight, _ in uses))
        return [max(uses, key=lambda use: use[0])[1] for uses in ranked]

    def _timed_functions(self, profile: Profile) -> Iterator[tuple[str, str]]:
        """Those of the project's files, without the benchmarks' own."""
        tree = self._revision.tree
        files = self._repo.files(tree)
        folders = [each for each in self._setup.head.benchmarks[self._suite].paths if each != "."]
        for path, functions in profile.reach.in_timed_call.items():
            is_the_suites = path == profile.module or any(lies_in(path, each) for each in folders)
            if is_python(path) and path in files and not is_the_suites:
                yield from ((path, function) for function in functions - {MODULE})
        for path, functions in profile.reach.functions.items():
            is_the_suites = path == profile.module or kinds.is_test(path) or bool(BENCHMARK_PATH.search(path))
            if language_of(path) and path in files and not (is_the_suites or path.endswith("_test.go")):
                text = self._text(path)
                yield from ((path, each) for each in functions if delays.can_be_slowed(path, text, each))

    def _text(self, path: str) -> bytes:
        if path not in self._texts:
            self._texts[path] = (self._repo.read(self._revision.tree, path) or b"").removeprefix(
                codecs.BOM_UTF8
            )
        return self._texts[path]

    def _steps(self, target: _Target, snapshot: Snapshot, narrowing: Narrowing) -> Iterator[Check]:
        name, place = target.benchmark, target.place
        yield self._check("slowed", True, f"{place}, which {name} runs")
        plan = Plan(
            base=self._revision, head=self._slowed(target), setup=self._setup, only={name: self._suite}
        )
        plan.keywords = list(narrowing.keywords)
        selector = Selector(self._repo, plan, python=self._python)
        selector.pair.unsaved = [snapshot]
        [decision] = (each for each in make_plan(selector, self._python).benchmarks if each.name == name)
        if not decision.run:
            fix = "Check 'ignore' and 'predictor' in the config"
            yield self._check("selected", False, f"{name} was skipped: {decision.reasons[0]}. {fix}")
            return
        yield self._check("selected", True, decision.reasons[0])
        plan.assertions = []
        results = run_plan(
            selector, self._progress, caching=False, looks_back=False, workspace=self._workspace
        )
        [row] = (row_of(each, self._setup.policy) for each in results.benchmarks if each.name == name)
        if why := _why_not_caught(row):
            yield self._check("caught", False, why)
            return
        change = max(each.change for each in row.metrics.values() if each.outcome == "regressed")
        yield self._check("caught", True, f"{name} regressed by {change:+,.0%}")
        is_blamed = any(
            (each.place.path, each.place.function) == (place.path, place.function) for each in row.suspects
        )
        what = (
            "is among the suspects" if is_blamed else "is not among the suspects. Please report that as a bug"
        )
        yield self._check("blamed", is_blamed, f"{place.function} {what}")

    def _slowed(self, target: _Target) -> Revision:
        repo, tree, path = self._repo, self._revision.tree, target.place.path
        text, function = self._text(path), target.place.function
        if not is_python(path):
            blob = repo.write_blob(delays.slowed(path, text, function, target.seconds))
        elif (source := analyse(text, self._python.if_newer)) and function in source.functions:
            blob = repo.write_blob(slowed(text, source, function, target.seconds))
        else:
            raise PerfgateError(
                f"{path} cannot be slowed, as the build rewrites it. Choose other benchmarks with -k"
            )
        edited = repo.edit_tree(tree, {path: Entry(repo.files(tree)[path].mode, blob)})
        return Revision(self._revision.commit, edited)


def _why_not_caught(row: Row) -> str:
    if row.outcome == "regressed":
        return "" if row.gates else f"{row.name} regressed, but fails no check. Take it out of 'report_only'"
    fixes = {
        "unchanged": "Check 'threshold' and 'metrics', and that the benchmark times this code",
        "inconclusive": "If the budget ran out, raise 'budget' and 'benchmark_budget'",
    }
    said = "; ".join([f"{row.name} came out as {row.outcome}", *row.notes, *row.output.splitlines()[-1:]])
    return f"{said}. {fixes.get(row.outcome, 'Run `perfgate check --all` to see more')}"
