"""Decides which benchmarks of a plan to run, from the diff, the profiles and the predictor."""

from functools import cached_property

from msgspec.structs import replace

from perfgate.common.quantities import seconds
from perfgate.diff import kinds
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
from perfgate.workspace.interpreter import Interpreter


class Selector:
    """`check` gives one selector to both stages, so that the store is read and the diff analysed once."""

    def __init__(
        self, repo: Repository, plan: Plan, remote: Remote | None = None, python: Interpreter | None = None
    ) -> None:
        self.repo = repo
        self.plan = plan
        self.remote = remote
        self.setup = plan.setup
        self.pair = RevisionPair(
            repo,
            plan.setup,
            plan.base,
            plan.head,
            remote,
            trusts_cache=not plan.scheduled,
            newer_python=python.if_newer if python else "",
            keywords=plan.keywords,
        )
        self.needs_run = True
        """False once planning has shown that `run` would execute nothing, and add nothing to the plan."""
        self._lineage = Lineage(repo, plan.base, plan.head, remote)
        self._earlier: dict[tuple[str, str], CachedProfiles] = {}

    @cached_property
    def ledger(self) -> Ledger:
        return self.pair.cache.ledger()

    def decide(self, suite: str, name: str, cached: CachedProfiles) -> Decision:
        policy, profile = self.pair.policy(suite, name), cached.profiles.get(name)
        since = self._since(name, cached)
        accumulated = (
            self.pair.profile_cache.analysis(since.tree, self.plan.head.tree)
            if since.commit
            else self.pair.analysis
        )
        given = decision.SelectionInput(
            name, policy, self.setup.predictor, self.pair.analysis, accumulated, self.plan.catches_up
        )
        forced = self._forced(suite) or self._why_blind(cached)
        if not (forced or since.commit or self.setup.predictor.thresholds.keys() == {"touched"}):
            forced = "it has not been benchmarked yet, so its accumulated change is unknown"
        selection = decision.decide(given, profile, forced=forced, why_unknown=cached.why_unknown(name))
        return Decision(
            name=name,
            suite=suite,
            run=selection.run,
            path="screen" if selection.screens else None,
            reasons=selection.reasons,
            indicators=selection.indicators,
            since=since,
            seconds=self._estimate(name, policy, profile),
        )

    def would_have_skipped(self, suite: str, name: str, cached: CachedProfiles, since: Since) -> bool:
        """Whether the predictor skips the whole range from a commit to head, by the profile valid there."""
        if (suite, since.tree) not in self._earlier:
            definition = self.setup.base.benchmarks[suite]
            self._earlier[suite, since.tree] = self.pair.profile_cache.valid_at(
                definition, cached.snapshots, since.tree
            )
        analysis = self.pair.profile_cache.analysis(since.tree, self.plan.head.tree)
        given = decision.SelectionInput(
            name, self.pair.policy(suite, name), self.setup.predictor, analysis, analysis
        )
        return not decision.decide(given, self._earlier[suite, since.tree].profiles.get(name)).run

    def level(self, name: str) -> Since | None:
        """The baseline: the commit whose speed was last accepted. It need not be in base's history."""
        baseline = self.ledger.levels.get(name)
        if baseline and self.remote and not self.remote.bring([baseline]):
            # This raises if the remote is down, so that an outage is not taken for a lost baseline.
            self.remote.refs("HEAD")
        if not (baseline and self.repo.lookup(f"{baseline}^{{tree}}")):
            return None
        if self.remote and self.repo.distance(baseline, self.plan.head.commit) is None:
            self.remote.deepen(self.plan.head.commit)
        tree = self.repo.text("rev-parse", f"{baseline}^{{tree}}")
        return Since(baseline, self.repo.distance(baseline, self.plan.head.commit), tree)

    def _forced(self, suite: str) -> str | None:
        if self.plan.full:
            return "a full run was asked for"
        if self.setup.base.recipe != self.setup.head.recipe:
            return "the config's python, build, env or inputs changed"
        return None if self.pair.runs_alike(suite) else f"[benchmarks.{suite}] changed in the config"

    def _why_blind(self, cached: CachedProfiles) -> str | None:
        """Profiles of benchmarks that never ran say nothing of what they would run."""
        all_skipped = cached.profiles and all(each.skip is not None for each in cached.profiles.values())
        if all_skipped and not all(kinds.is_documentation(path) for path in self.pair.analysis.diff.by_path):
            return "its harness skipped the whole suite when it was profiled"
        return None

    def _since(self, name: str, cached: CachedProfiles) -> Since:
        """The last benchmarked commit. For a benchmark that has only been profiled, its first profile's."""
        measured = [
            (each.commit, each.tree)
            for each in self.ledger.benchmarks.get(name, ())
            if cached.interpreter in (None, each.interpreter)
        ]
        if found := self._lineage.nearest(measured):
            return found
        first = [self.ledger.first_skipped[name]] if name in self.ledger.first_skipped else []
        profiled = [(each.commit, each.tree) for each in reversed(cached.snapshots) if name in each.profiles]
        for candidate in first + profiled:
            if found := self._lineage.nearest([candidate]):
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
