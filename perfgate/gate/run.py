"""The `run` stage: the only one that executes the project's code."""

import contextlib
import time

from perfgate.common.progress import Progress
from perfgate.errors import PerfgateError
from perfgate.gate import assertions
from perfgate.gate.earlier_commits import pair_with_earlier_commits
from perfgate.gate.explaining import explain_regressions
from perfgate.gate.interruption import Interrupted
from perfgate.gate.measuring import BenchmarkExperiment
from perfgate.gate.pairing import PairMeasurer
from perfgate.gate.sides import Sides, this_machine
from perfgate.gate.suite_run import SuiteRun
from perfgate.git import GitError
from perfgate.model.assertion import AssertionOutcome
from perfgate.model.plan import Shard
from perfgate.model.results import Results
from perfgate.sampling.paired import BASE, HEAD
from perfgate.selection import blame
from perfgate.selection.selector import Selector
from perfgate.stats.sequential import FALSE_ALARM_RATE
from perfgate.workspace.workspace import Workspace, open_workspace


def run_plan(
    selector: Selector,
    progress: Progress,
    shard: int | None = None,
    *,
    caching: bool = True,
    looks_back: bool = True,
    workspace: Workspace | None = None,
) -> Results:
    """Carry out a plan, or one shard of it. Every decision is made again, now that the environment shows."""
    repo, plan = selector.repo, selector.plan
    for revision in (plan.base, plan.head):
        if not repo.lookup(f"{revision.tree}^{{tree}}"):
            raise PerfgateError(
                f"This clone lacks {revision.commit}, which the plan names. Fetch it, or plan again."
            )
    if shard is not None and not 0 <= shard < max(plan.shards, 1):
        raise PerfgateError(
            f"The plan has no shard {shard}. They are numbered 0 to {max(plan.shards, 1) - 1}."
        )
    started = time.monotonic()
    with contextlib.nullcontext(workspace) if workspace else open_workspace() as checkouts:
        # The earlier commits are paired with the head that this scope leaves built.
        with checkouts.scope() as scope:
            run = _PlanRun(selector, Sides(selector.pair, scope), Shard(plan, shard), progress)
            results = run.carry_out(caching)
        if looks_back:
            pair_with_earlier_commits(selector, run.suite_runs, checkouts, progress)
    results.seconds = time.monotonic() - started
    return results


class _PlanRun:
    def __init__(self, selector: Selector, sides: Sides, shard: Shard, progress: Progress) -> None:
        self._selector = selector
        self._sides = sides
        self._progress = progress
        self._shard = shard
        self.suite_runs = [
            SuiteRun(suite, selector, sides, progress)
            for suite in dict.fromkeys(selector.plan.only.values() or selector.setup.suites)
        ]
        self._warnings: list[str] = []
        self._assertions: list[AssertionOutcome] = []

    def carry_out(self, caching: bool) -> Results:
        measurer = PairMeasurer(self._selector.pair, self._sides, self.suite_runs, self._progress)
        try:
            return self._carry_out(measurer, caching)
        except KeyboardInterrupt:
            if caching:
                self._save_profiles()
            measurer.conclude_settled()
            results = [result for suite_run in self.suite_runs for result in suite_run.results.values()]
            decided = [each for each in results if each.status != "measured" or each.series]
            waiting = sum(len(suite_run.listed) for suite_run in self.suite_runs) - len(decided)
            raise Interrupted(decided, waiting, self._selector.setup.policy) from None

    def _carry_out(self, measurer: PairMeasurer, caching: bool) -> Results:
        for suite_run in self.suite_runs:
            suite_run.select(self._shard)
        if caching:
            self._save_profiles()
        if not any(each.all_names and each.does_not_load for each in self.suite_runs):
            names = [name for each in self.suite_runs for name in each.all_names]
            self._selector.pair.narrowing.refuse_if_none_of(names)
        alpha_of_benchmarks = self._assert(FALSE_ALARM_RATE / self._shard.count)
        measurer.try_out()
        profiled_late = [suite_run for suite_run in self.suite_runs if suite_run.profile_base_late()]
        if caching and profiled_late:
            self._save_profiles()
        sound = measurer.align_edited()
        if not self._sides.caveat:
            for suite_run in self.suite_runs:
                suite_run.start_screens()
        self._warnings += measurer.measure(sound, alpha_of_benchmarks / max(len(sound), 1))
        for suite_run in self.suite_runs:
            suite_run.flag_unpaired()
            suite_run.profile_head()
            for experiment in suite_run.experiments:
                if experiment.is_sound:
                    self._name_suspects(suite_run, experiment)
        if caching and any(suite_run.experiments for suite_run in self.suite_runs):
            self._save_profiles()
        explain_regressions(self.suite_runs, self._selector.pair.analysis.diff, self._progress)
        return self._results()

    def _assert(self, alpha: float) -> float:
        """Evaluate this shard's assertions, and return what they leave of the false-alarm budget."""
        plan = self._selector.plan
        if plan.only or not plan.assertions:
            return alpha
        from perfgate.assertions.commands import run_assertions

        decisions = [each for suite_run in self.suite_runs for each in suite_run.decisions()]
        own = [each for each in assertions.decide(plan.setup, decisions) if self._shard.owns(each.formula)]
        due, experiments = (
            sum(each.run for each in own),
            sum(len(suite_run.experiments) for suite_run in self.suite_runs),
        )
        share = alpha * due / max(due + experiments, 1)
        at_base, at_head = (
            {
                suite_run.suite: suite_run.inventories[side]
                for suite_run in self.suite_runs
                if (suite_run.base, suite_run.head)[side] and not suite_run.is_excluded
            }
            for side in (BASE, HEAD)
        )
        remote = self._selector.remote
        self._assertions = run_assertions(
            plan, self._sides.base, self._sides.head, at_base, at_head, own, share, self._progress, remote
        )
        return alpha - share

    def _name_suspects(self, suite_run: SuiteRun, experiment: BenchmarkExperiment) -> None:
        name = experiment.name
        result = suite_run.results[name]
        if suite_run.head and (failure := suite_run.head.failures.get(name)):
            result.notes.append(f"it cannot be profiled, so it is never skipped: when traced it {failure}")
        base, head = suite_run.known.profiles.get(name), suite_run.head_profile(name)
        result.suspects = blame.suspects(
            self._selector.pair.analysis, base, head, suite_run.shares_in_extensions(experiment)
        )
        if not result.edited:
            result.growth = blame.growth(self._selector.pair.analysis.diff, base, head)

    def _trees_in_use(self) -> set[str]:
        return {self._selector.plan.base.tree}.union(
            *(suite_run.known.trees_used for suite_run in self.suite_runs)
        )

    def _save_profiles(self) -> None:
        self._sides.base.workspace.verify()
        cache = self._selector.pair.cache
        snapshots = [snapshot for suite_run in self.suite_runs for snapshot in suite_run.snapshots]
        try:
            cache.ref.update(cache.saving(snapshots, self._trees_in_use()), "Cache profiles")
        except GitError as error:
            self._warnings.append(
                f"The profiles could not be cached, so the next check repeats them: {error}"
            )

    def _results(self) -> Results:
        suite_runs, selector = self.suite_runs, self._selector
        profiles = [profile for suite_run in suite_runs for profile in suite_run.known.profiles.values()]
        profiles += filter(
            None, (suite_run.head_profile(name) for suite_run in suite_runs for name in suite_run.results)
        )
        results = [result for suite_run in suite_runs for result in suite_run.results.values()]
        is_complete = all(result.status != "error" for result in results) and not selector.plan.keywords
        return Results(
            plan=selector.plan,
            shard=self._shard.index,
            machine=this_machine(self._sides.head.interpreter.key),
            listed=[name for suite_run in suite_runs for name in suite_run.listed],
            benchmarks=results,
            assertions=self._assertions,
            unreached=blame.unreached(selector.pair.analysis.diff, profiles) if is_complete else [],
            warnings=self._warnings + self._sides.warnings + selector.pair.cache.warnings,
            trees_in_use=self._trees_in_use(),
            snapshots=[snapshot for suite_run in suite_runs for snapshot in suite_run.snapshots],
        )
