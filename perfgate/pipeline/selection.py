"""What `plan` and `run` share in deciding: the diff, the cache and the predictor."""

from collections.abc import Callable
from functools import cached_property

from perfgate.config.policy import policy_for
from perfgate.config.quantities import seconds
from perfgate.git import Repository
from perfgate.measure.interpreter import Interpreter
from perfgate.model.config import Policy
from perfgate.model.plan import Plan
from perfgate.model.profile import Profile
from perfgate.predict import safe
from perfgate.predict.knowledge import Knowledge, Recall
from perfgate.profiles import keys
from perfgate.stats.sequential import LOOKS, PAIRS_TO_CLEAR_TAIL
from perfgate.store.cache import Cache, Ledger

Fetch = Callable[[list[str]], None]
"""Brings commits that a shallow clone lacks."""


def no_fetch(commits: list[str]) -> None:
    """A check on a laptop keeps off the network."""


class Selector:
    def __init__(self, repo: Repository, plan: Plan, fetch: Fetch = no_fetch) -> None:
        self.repo = repo
        self.plan = plan
        self.setup = plan.setup
        self.cache = Cache(repo, plan.setup.policy.store)
        self._recall = Recall(repo, fetch)
        self.contact = self._recall.contact(plan.base.tree, plan.head.tree)

    @cached_property
    def ledger(self) -> Ledger:
        return self.cache.ledger()

    def policy(self, suite: str, name: str) -> Policy:
        return policy_for(self.setup.policy, suite, name)

    def knowledge(self, suite: str, interpreter: Interpreter | None) -> Knowledge:
        """The cached profiles that hold at base. Without an interpreter, those of the last one used."""
        config = self.setup.base
        snapshots = [] if self.plan.refresh else self.cache.snapshots(suite)
        newest = snapshots[0] if snapshots else None
        wanted = {
            "recipe": keys.recipe(config, suite),
            "interpreter": interpreter.key if interpreter else newest and newest.interpreter,
        }
        if interpreter:
            wanted["environment"] = keys.environment(config, suite, interpreter, self.repo.root)
        fitting = [each for each in snapshots if all(getattr(each, key) == wanted[key] for key in wanted)]
        known = self._recall.knowledge(config.benchmarks[suite], fitting, self.plan.base.tree)
        if newest and not fitting:
            differing = next(key for key in wanted if getattr(newest, key) != wanted[key])
            known.rejected = {
                "recipe": "was taken with another config",
                "interpreter": f"was taken with {newest.interpreter}, not {wanted['interpreter']}",
                "environment": "was taken with other installed packages, inputs or outside files",
            }[differing]
        return known

    def runs_alike(self, suite: str) -> bool:
        """Whether both sides' configs run a suite in the same way."""
        return keys.recipe(self.setup.base, suite) == keys.recipe(self.setup.head, suite)

    def predict(self, suite: str, name: str, known: Knowledge) -> safe.Prediction:
        forced = None
        if self.plan.full:
            forced = "a full run was asked for"
        elif self.setup.base.recipe != self.setup.head.recipe:
            forced = "the config's python, build, env or inputs changed"
        elif not self.runs_alike(suite):
            forced = f"[benchmarks.{suite}] changed in the config"
        profile, why = known.profiles.get(name), known.why_unknown(name)
        return safe.predict(self.policy(suite, name), profile, self.contact, forced=forced, why_unknown=why)

    def estimate(self, suite: str, name: str, profile: Profile | None) -> float | None:
        """Seconds to measure a benchmark: as last time, or else worked out from its profile."""
        policy = self.policy(suite, name)
        if policy.exclude or (profile and profile.skip):
            return 0.0
        if measured := self.ledger.benchmarks.get(name):
            return measured[0].seconds
        if profile is None:
            return None
        pair = 2 * max(profile.seconds, policy.window)
        usual = min(pair * (PAIRS_TO_CLEAR_TAIL + LOOKS[1]), max(policy.benchmark_budget, pair * LOOKS[0]))
        return round(min(usual, seconds(self.setup.policy.budget)), 3)
