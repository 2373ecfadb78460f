"""Decides which benchmarks of a plan to run, from the diff, the profiles and the predictor."""

from functools import cached_property

from msgspec.structs import replace

from perfgate.common.quantities import seconds
from perfgate.git import Repository
from perfgate.git.remote import Remote
from perfgate.model.config import Policy
from perfgate.model.plan import Decision, Plan, Since
from perfgate.model.profile import Profile
from perfgate.selection import decision
from perfgate.selection.estimates import usual_seconds
from perfgate.selection.lineage import Lineage
from perfgate.selection.profile_cache import CachedProfiles
from perfgate.selection.revision_pair import RevisionPair
from perfgate.store.cache import Ledger


class Selector:
    """`check` gives one selector to both stages, so that the store is read and the diff analysed once."""

    def __init__(self, repo: Repository, plan: Plan, remote: Remote | None = None) -> None:
        self.repo = repo
        self.plan = plan
        self.remote = remote
        self.setup = plan.setup
        self.pair = RevisionPair(
            repo, plan.setup, plan.base, plan.head, remote, trusts_cache=not plan.scheduled
        )
        self._lineage = Lineage(repo, plan.base, plan.head, remote)
        self._earlier: dict[tuple[str, str], CachedProfiles] = {}

    @cached_property
    def ledger(self) -> Ledger:
        return self.pair.cache.ledger()

    def decide(self, suite: str, name: str, known: CachedProfiles) -> Decision:
        policy, profile, since = (
            self.pair.policy(suite, name),
            known.profiles.get(name),
            self._since(name, known),
        )
        accumulated = (
            self.pair.profile_cache.analysis(since.tree, self.plan.head.tree)
            if since.commit
            else self.pair.analysis
        )
        question = decision.SelectionInput(
            name, policy, self.setup.predictor, self.pair.analysis, accumulated
        )
        forced = self._forced(suite)
        if not (forced or since.commit or self.setup.predictor.thresholds.keys() == {"touched"}):
            forced = "it has not been benchmarked yet, so its accumulated change is unknown"
        answer = decision.decide(question, profile, forced=forced, why_unknown=known.why_unknown(name))
        return Decision(
            name=name,
            suite=suite,
            run=answer.run,
            reasons=answer.reasons,
            indicators=answer.indicators,
            since=since,
            seconds=self._estimate(name, policy, profile),
        )

    def would_have_skipped(self, suite: str, name: str, known: CachedProfiles, since: Since) -> bool:
        """Whether the predictor passes over all that has happened since a commit, by the profile it had."""
        if (suite, since.tree) not in self._earlier:
            definition = self.setup.base.benchmarks[suite]
            self._earlier[suite, since.tree] = self.pair.profile_cache.knowledge(
                definition, known.snapshots, since.tree
            )
        analysis = self.pair.profile_cache.analysis(since.tree, self.plan.head.tree)
        question = decision.SelectionInput(
            name, self.pair.policy(suite, name), self.setup.predictor, analysis, analysis
        )
        return not decision.decide(question, self._earlier[suite, since.tree].profiles.get(name)).run

    def level(self, name: str) -> Since | None:
        """The commit whose speed was last accepted. It need not be in base's history."""
        level = self.ledger.levels.get(name)
        if level and self.remote and not self.remote.bring([level]):
            self.remote.refs(
                "HEAD"
            )  # Raises if the remote is down, which must not cost a benchmark its level.
        if not (level and self.repo.lookup(f"{level}^{{tree}}")):
            return None
        if self.remote and self.repo.distance(level, self.plan.head.commit) is None:
            self.remote.deepen(self.plan.head.commit)
        tree = self.repo.text("rev-parse", f"{level}^{{tree}}")
        return Since(level, self.repo.distance(level, self.plan.head.commit), tree)

    def _forced(self, suite: str) -> str | None:
        if self.plan.full:
            return "a full run was asked for"
        if self.setup.base.recipe != self.setup.head.recipe:
            return "the config's python, build, env or inputs changed"
        return None if self.pair.runs_alike(suite) else f"[benchmarks.{suite}] changed in the config"

    def _since(self, name: str, known: CachedProfiles) -> Since:
        """The last benchmarked commit. For a benchmark that has only been profiled, its first profile's."""
        measured = [
            (each.commit, each.tree)
            for each in self.ledger.benchmarks.get(name, ())
            if known.interpreter in (None, each.interpreter)
        ]
        if found := self._lineage.nearest(measured):
            return found
        for snapshot in reversed(known.snapshots):
            if name in snapshot.profiles and (
                found := self._lineage.nearest([(snapshot.commit, snapshot.tree)])
            ):
                return replace(found, benchmarked=False)
        return Since()

    def _estimate(self, name: str, policy: Policy, profile: Profile | None) -> float | None:
        """Seconds to measure a benchmark: as last time, or else worked out from its profile."""
        if policy.exclude or (profile and profile.skip):
            return 0.0
        if measured := self.ledger.benchmarks.get(name):
            return measured[0].seconds
        budget = seconds(self.setup.policy.budget)
        return round(min(usual_seconds(profile.seconds, policy), budget), 3) if profile else None
