"""What `plan` and `run` share in deciding: the diff, the cache and the predictor."""

import operator
from functools import cache, cached_property
from typing import ClassVar

from msgspec.structs import replace

from perfgate.config.policy import policy_for
from perfgate.config.quantities import seconds
from perfgate.git import Repository
from perfgate.git.remote import Remote
from perfgate.measure.interpreter import Interpreter
from perfgate.model.config import Policy
from perfgate.model.plan import Decision, Plan, Since
from perfgate.model.profile import Profile, Snapshot
from perfgate.pipeline.estimates import usual_seconds
from perfgate.predict import decision
from perfgate.predict.knowledge import Knowledge, Recall
from perfgate.predict.lineage import Lineage
from perfgate.predict.notebook import Notebook
from perfgate.profiles import keys
from perfgate.store.cache import Cache, Ledger


class _Read:
    """What deciding has read. A `check` plans and runs in one process, and reads it once."""

    left: ClassVar["_Read | None"] = None

    def __init__(self, repo: Repository, plan: Plan, remote: Remote | None) -> None:
        self._of = repo, plan, remote
        self.cache = Cache(repo, plan.setup.policy.store)
        self.notebook = Notebook(repo.git_dir / "perfgate" / "notes.json")
        self.recall = Recall(repo, remote, self.notebook)
        self.lineage = Lineage(repo, plan.base, plan.head, remote)
        self.known: dict[str, tuple[Interpreter | None, Knowledge]] = {}

    @classmethod
    def taken_over(cls, repo: Repository, plan: Plan, remote: Remote | None) -> "_Read | None":
        left, cls.left = cls.left, None
        return left if left and all(map(operator.is_, left._of, (repo, plan, remote))) else None


class Selector:
    """With a remote, commits that a shallow clone lacks are fetched. A laptop keeps off the network."""

    def __init__(self, repo: Repository, plan: Plan, remote: Remote | None = None) -> None:
        self.repo = repo
        self.plan = plan
        self.remote = remote
        self.setup = plan.setup
        self._read = _Read.taken_over(repo, plan, remote) or _Read(repo, plan, remote)
        self.cache, self.recall, self._lineage = self._read.cache, self._read.recall, self._read.lineage
        # The reasons for a skip name what changed here, so this diff is always analysed afresh.
        self.contact = self.recall.contact(plan.base.tree, plan.head.tree, is_noted=False)
        self.runs_alike = cache(self._runs_alike)
        self._earlier: dict[tuple[str, str], Knowledge] = {}

    def hand_on(self) -> None:
        """Leave what was found out to this plan's run, and to later plans."""
        self._read.notebook.save()
        # With a remote, the store may be fetched again before the run.
        _Read.left = None if self.remote else self._read

    @cached_property
    def ledger(self) -> Ledger:
        return self.cache.ledger()

    def policy(self, suite: str, name: str) -> Policy:
        return policy_for(self.setup.policy, suite, name)

    def knowledge(self, suite: str, interpreter: Interpreter | None) -> Knowledge:
        """The cached profiles that hold at base. Without an interpreter, those of the last one used."""
        if (earlier := self._read.known.pop(suite, None)) and earlier[0] == interpreter:
            return earlier[1]
        snapshots, rejected = self._snapshots(suite, interpreter)
        known = self.recall.knowledge(
            self.setup.base.benchmarks[suite], [] if self.plan.scheduled else snapshots, self.plan.base.tree
        )
        known.rejected, known.snapshots = known.rejected or rejected, snapshots
        known.interpreter = interpreter.key if interpreter else None
        self._read.known[suite] = interpreter, known
        return known

    def _snapshots(self, suite: str, interpreter: Interpreter | None) -> tuple[list[Snapshot], str]:
        """Those that fit this config and environment, and why none does."""
        config, snapshots = self.setup.base, self.cache.snapshots(suite)
        if not snapshots:
            return [], ""
        newest = snapshots[0]
        wanted = {
            "recipe": keys.recipe(config, suite),
            "interpreter": interpreter.key if interpreter else newest.interpreter,
        }
        if interpreter:
            wanted["environment"] = keys.environment(config, suite, interpreter, self.repo.root)
        if fitting := [
            each for each in snapshots if all(getattr(each, key) == wanted[key] for key in wanted)
        ]:
            return fitting, ""
        return [], {
            "recipe": "was taken with another config",
            "interpreter": f"was taken with {newest.interpreter}, not {wanted['interpreter']}",
            "environment": "was taken with other installed packages, inputs or outside files",
        }[next(key for key in wanted if getattr(newest, key) != wanted[key])]

    def _runs_alike(self, suite: str) -> bool:
        """Whether both sides' configs run a suite in the same way."""
        return keys.recipe(self.setup.base, suite) == keys.recipe(self.setup.head, suite)

    def decide(self, suite: str, name: str, known: Knowledge) -> Decision:
        policy, profile, since = self.policy(suite, name), known.profiles.get(name), self._since(name, known)
        accumulated = self.recall.contact(since.tree, self.plan.head.tree) if since.commit else self.contact
        question = decision.Question(name, policy, self.setup.predictor, self.contact, accumulated)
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

    def would_have_skipped(self, suite: str, name: str, known: Knowledge, since: Since) -> bool:
        """Whether the predictor passes over all that has happened since a commit, by the profile it had."""
        if (suite, since.tree) not in self._earlier:
            definition = self.setup.base.benchmarks[suite]
            self._earlier[suite, since.tree] = self.recall.knowledge(definition, known.snapshots, since.tree)
        contact = self.recall.contact(since.tree, self.plan.head.tree)
        question = decision.Question(name, self.policy(suite, name), self.setup.predictor, contact, contact)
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
        return None if self.runs_alike(suite) else f"[benchmarks.{suite}] changed in the config"

    def _since(self, name: str, known: Knowledge) -> Since:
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
