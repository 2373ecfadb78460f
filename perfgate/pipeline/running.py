"""The `run` stage: the only one that executes the project's code."""

import random
import time
from functools import partial

from perfgate.config.quantities import seconds
from perfgate.errors import PerfgateError
from perfgate.git import GitError, Repository
from perfgate.git.remote import Remote
from perfgate.measure.contest import BASE, HEAD, Contest
from perfgate.measure.processes import Failure
from perfgate.measure.progress import Progress
from perfgate.measure.sampling import Sampler
from perfgate.measure.workspace import open_workspace
from perfgate.model.assertion import AssertionOutcome
from perfgate.model.plan import Plan, Shard
from perfgate.model.results import Results
from perfgate.pipeline import asserting_gate, trouble
from perfgate.pipeline.like_for_like import Edit
from perfgate.pipeline.looking_back import look_back
from perfgate.pipeline.review import Review
from perfgate.pipeline.selection import Selector
from perfgate.pipeline.sides import Sides, this_machine
from perfgate.predict import blame
from perfgate.stats.sequential import FALSE_ALARM_RATE


def run_plan(
    repo: Repository,
    plan: Plan,
    progress: Progress,
    shard: int | None = None,
    remote: Remote | None = None,
    *,
    caching: bool = True,
    looks_back: bool = True,
    alpha: float | None = None,
) -> Results:
    """Carry out a plan, or one shard of it. Every decision is made again, now that the environment shows."""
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
    selector = Selector(repo, plan, remote)
    with open_workspace():  # The earlier commits are paired with the head that is built already.
        with open_workspace() as workspace:
            run = _Run(
                selector, Sides(repo, plan, selector.contact.diff, workspace), Shard(plan, shard), progress
            )
            results = run.carry_out(caching, alpha)
        if looks_back:
            # At most one pairing of a benchmark can fail the check, so each gets the benchmark's whole share.
            share = min((each.alpha for each in results.benchmarks), default=None)
            again = partial(
                run_plan, repo, progress=progress, remote=remote, caching=False, looks_back=False, alpha=share
            )
            look_back(selector, run.reviews, again)
    results.seconds = time.monotonic() - started
    return results


class _Run:
    def __init__(self, selector: Selector, sides: Sides, shard: Shard, progress: Progress) -> None:
        self._selector = selector
        self._sides = sides
        self._progress = progress
        self._shard = shard
        self._sampler = Sampler(seconds(selector.setup.policy.budget), progress, random.Random())
        self.reviews = [
            Review(suite, selector, sides, progress)
            for suite in dict.fromkeys(selector.plan.only.values() or selector.setup.suites)
        ]
        self._warnings: list[str] = []
        self._assertions: list[AssertionOutcome] = []

    def carry_out(self, caching: bool, alpha: float | None) -> Results:
        for review in self.reviews:
            review.select(self._shard)
        if caching:
            self._save_profiles()
        alpha_of_benchmarks = self._assert(FALSE_ALARM_RATE / self._shard.count)
        self._sampler.try_out([contest for review in self.reviews for contest in review.contests])
        for review in self.reviews:
            self._compare_like_for_like(review)
        sound = [contest for review in self.reviews for contest in review.contests if contest.is_sound]
        for contest in sound:
            contest.alpha = alpha or alpha_of_benchmarks / len(sound)
        self._warnings += self._sampler.measure(sound)
        for review in self.reviews:
            review.profile_head(
                [each.name for each in review.contests if not isinstance(each.trouble.get(HEAD), Failure)]
            )
            for contest in review.contests:
                self._conclude(review, contest)
        if caching and any(review.contests for review in self.reviews):
            self._save_profiles()
        return self._results()

    def _assert(self, alpha: float) -> float:
        """Evaluate this shard's assertions, and return what they leave of the false-alarm budget."""
        plan = self._selector.plan
        if plan.only or not plan.assertions:
            return alpha
        from perfgate.pipeline.asserting import run_assertions

        decisions = [each for review in self.reviews for each in review.decisions()]
        own = [
            each for each in asserting_gate.decide(plan.setup, decisions) if self._shard.owns(each.formula)
        ]
        due, contests = sum(each.run for each in own), sum(len(review.contests) for review in self.reviews)
        share = alpha * due / max(due + contests, 1)
        at_base, at_head = (
            {
                review.suite: review.inventories[side]
                for review in self.reviews
                if (review.base, review.head)[side] and not review.is_excluded
            }
            for side in (BASE, HEAD)
        )
        remote = self._selector.remote
        self._assertions = run_assertions(
            plan, self._sides, at_base, at_head, own, share, self._progress, remote
        )
        return alpha - share

    def _compare_like_for_like(self, review: Review) -> None:
        modules = {module for contest in review.contests for module in contest.modules}
        waiting = {}
        for index, contest in enumerate(review.contests):
            if contest.is_sound:
                edit = Edit(contest, review.known.profiles.get(contest.name), self._selector.contact, modules)
                result = review.results[contest.name]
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
                    review.contests[index] = variant
                    review.results[variant.name].notes.append(
                        f"this change edits it; both sides ran {version}'s version"
                    )
        for index in waiting:
            result = review.results[review.contests[index].name]
            result.status = "incomparable"
            result.notes.append(
                "this change edits it, and neither version runs on both sides; each ran its own"
            )

    def _conclude(self, review: Review, contest: Contest) -> None:
        result = review.results[contest.name]
        if not contest.is_sound:
            profile = review.known.profiles.get(contest.name)
            has_run = profile is not None and profile.reach.evidence != "static"
            trouble.explain(result, contest, base_should_work=has_run or bool(self._sides.caveat))
            return
        result.series, result.alpha, result.seconds = contest.series, contest.alpha, round(contest.seconds, 3)
        if not contest.processes:
            first, second = (contest.trials[side].seconds for side in (BASE, HEAD))
            result.notes.append(f"a single trial took {first:.3g} s at base and {second:.3g} s at head")
        result.caveat = self._sides.caveat
        if contest.mishaps:
            trouble.explain_mishaps(result, contest.mishaps)
        if review.head and (failure := review.head.failures.get(contest.name)):
            result.notes.append(f"it cannot be profiled, so it is never skipped: when traced it {failure}")
        base, head = review.known.profiles.get(contest.name), review.head_profile(contest.name)
        result.suspects = blame.suspects(self._selector.contact, base, head)
        if not result.edited:
            result.growth = blame.growth(self._selector.contact.diff, base, head)

    def _trees_in_use(self) -> set[str]:
        return {self._selector.plan.base.tree}.union(*(review.known.trees_used for review in self.reviews))

    def _save_profiles(self) -> None:
        self._sides.base.workspace.verify()
        cache = self._selector.cache
        snapshots = [snapshot for review in self.reviews for snapshot in review.snapshots]
        try:
            cache.ref.update(cache.saving(snapshots, self._trees_in_use()), "Cache profiles")
        except GitError as error:
            self._warnings.append(
                f"The profiles could not be cached, so the next check repeats them: {error}"
            )

    def _results(self) -> Results:
        reviews, selector = self.reviews, self._selector
        profiles = [profile for review in reviews for profile in review.known.profiles.values()]
        profiles += filter(None, (review.head_profile(name) for review in reviews for name in review.results))
        results = [result for review in reviews for result in review.results.values()]
        for result in results:
            trouble.refuse_full_disk(result)
        is_complete = all(result.status != "error" for result in results)
        return Results(
            plan=selector.plan,
            shard=self._shard.index,
            machine=this_machine(self._sides.head.interpreter.key),
            listed=[name for review in reviews for name in review.listed],
            benchmarks=results,
            assertions=self._assertions,
            unreached=blame.unreached(selector.contact.diff, profiles) if is_complete else [],
            warnings=self._warnings + self._sides.warnings + selector.cache.warnings,
            trees_in_use=self._trees_in_use(),
            snapshots=[snapshot for review in reviews for snapshot in review.snapshots],
        )
