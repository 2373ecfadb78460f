"""The `run` stage: the only one that executes the project's code."""

import random
import time

from perfgate.common.progress import Progress
from perfgate.common.quantities import seconds
from perfgate.errors import PerfgateError
from perfgate.gate import assertions, failures
from perfgate.gate.earlier_commits import look_back
from perfgate.gate.edited_benchmarks import Edit
from perfgate.gate.sides import Sides, this_machine
from perfgate.gate.suite_run import SuiteRun
from perfgate.git import GitError
from perfgate.model.assertion import AssertionOutcome
from perfgate.model.plan import Plan, Shard
from perfgate.model.results import Results
from perfgate.sampling.experiment import BASE, HEAD, Experiment
from perfgate.sampling.scheduler import Sampler
from perfgate.selection import blame
from perfgate.selection.selector import Selector
from perfgate.stats.sequential import FALSE_ALARM_RATE
from perfgate.workspace.processes import Failure
from perfgate.workspace.workspace import open_workspace


def run_plan(
    selector: Selector,
    progress: Progress,
    shard: int | None = None,
    *,
    caching: bool = True,
    looks_back: bool = True,
    alpha: float | None = None,
) -> Results:
    """Carry out a plan, or one shard of it. Every decision is made again, now that the environment shows."""
    repo, plan, remote = selector.repo, selector.plan, selector.remote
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
    with open_workspace():  # The earlier commits are paired with the head that is built already.
        with open_workspace() as workspace:
            run = _Run(
                selector,
                Sides(repo, plan, selector.pair.analysis.diff, workspace),
                Shard(plan, shard),
                progress,
            )
            results = run.carry_out(caching, alpha)
        if looks_back:
            # At most one pairing of a benchmark can fail the check, so each gets the benchmark's whole share.
            share = min((each.alpha for each in results.benchmarks), default=None)

            def again(earlier: Plan) -> Results:
                return run_plan(
                    Selector(repo, earlier, remote), progress, caching=False, looks_back=False, alpha=share
                )

            look_back(selector, run.suite_runs, again)
    results.seconds = time.monotonic() - started
    return results


class _Run:
    def __init__(self, selector: Selector, sides: Sides, shard: Shard, progress: Progress) -> None:
        self._selector = selector
        self._sides = sides
        self._progress = progress
        self._shard = shard
        self._sampler = Sampler(seconds(selector.setup.policy.budget), progress, random.Random())
        self.suite_runs = [
            SuiteRun(suite, selector, sides, progress)
            for suite in dict.fromkeys(selector.plan.only.values() or selector.setup.suites)
        ]
        self._warnings: list[str] = []
        self._assertions: list[AssertionOutcome] = []

    def carry_out(self, caching: bool, alpha: float | None) -> Results:
        for suite_run in self.suite_runs:
            suite_run.select(self._shard)
        if caching:
            self._save_profiles()
        alpha_of_benchmarks = self._assert(FALSE_ALARM_RATE / self._shard.count)
        self._sampler.try_out(
            [experiment for suite_run in self.suite_runs for experiment in suite_run.experiments]
        )
        for suite_run in self.suite_runs:
            self._compare_like_for_like(suite_run)
        sound = [
            experiment
            for suite_run in self.suite_runs
            for experiment in suite_run.experiments
            if experiment.is_sound
        ]
        for experiment in sound:
            experiment.alpha = alpha or alpha_of_benchmarks / len(sound)
        self._warnings += self._sampler.measure(sound)
        for suite_run in self.suite_runs:
            suite_run.profile_head(
                [
                    each.name
                    for each in suite_run.experiments
                    if not isinstance(each.trouble.get(HEAD), Failure)
                ]
            )
            for experiment in suite_run.experiments:
                self._conclude(suite_run, experiment)
        if caching and any(suite_run.experiments for suite_run in self.suite_runs):
            self._save_profiles()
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
            plan, self._sides, at_base, at_head, own, share, self._progress, remote
        )
        return alpha - share

    def _compare_like_for_like(self, suite_run: SuiteRun) -> None:
        modules = {module for experiment in suite_run.experiments for module in experiment.modules}
        waiting = {}
        for index, experiment in enumerate(suite_run.experiments):
            if experiment.is_sound:
                edit = Edit(
                    experiment,
                    suite_run.known.profiles.get(experiment.name),
                    self._selector.pair.analysis,
                    modules,
                )
                result = suite_run.results[experiment.name]
                result.edited = edit.is_edited
                if edit.is_separable:
                    waiting[index] = edit.variants(self._sides)
                elif edit.is_edited:
                    result.notes.append("this change edits the script that it runs; each side ran its own")
        while attempts := {index: found for index, each in waiting.items() if (found := next(each, None))}:
            self._sampler.try_out([variant for variant, _ in attempts.values()])
            for index, (variant, version) in attempts.items():
                if variant.is_sound:
                    del waiting[index]
                    suite_run.experiments[index] = variant
                    suite_run.results[variant.name].notes.append(
                        f"this change edits it; both sides ran {version}'s version"
                    )
        for index in waiting:
            result = suite_run.results[suite_run.experiments[index].name]
            result.status = "incomparable"
            result.notes.append(
                "this change edits it, and neither version runs on both sides; each ran its own"
            )

    def _conclude(self, suite_run: SuiteRun, experiment: Experiment) -> None:
        result = suite_run.results[experiment.name]
        if not experiment.is_sound:
            profile = suite_run.known.profiles.get(experiment.name)
            has_run = profile is not None and profile.reach.evidence != "static"
            failures.explain(result, experiment, base_should_work=has_run or bool(self._sides.caveat))
            return
        result.series, result.alpha, result.seconds = (
            experiment.series,
            experiment.alpha,
            round(experiment.seconds, 3),
        )
        if not experiment.processes:
            first, second = (experiment.trials[side].seconds for side in (BASE, HEAD))
            result.notes.append(f"a single trial took {first:.3g} s at base and {second:.3g} s at head")
        result.caveat = self._sides.caveat
        if experiment.mishaps:
            failures.explain_mishaps(result, experiment.mishaps)
        if suite_run.head and (failure := suite_run.head.failures.get(experiment.name)):
            result.notes.append(f"it cannot be profiled, so it is never skipped: when traced it {failure}")
        base, head = suite_run.known.profiles.get(experiment.name), suite_run.head_profile(experiment.name)
        result.suspects = blame.suspects(self._selector.pair.analysis, base, head)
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
        for result in results:
            failures.refuse_full_disk(result)
        is_complete = all(result.status != "error" for result in results)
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
