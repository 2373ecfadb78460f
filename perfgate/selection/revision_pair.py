"""Two revisions under one setup: the diff between them, and the cached profiles that hold at base."""

from collections.abc import Sequence
from functools import cache

from perfgate.config.narrowing import Narrowing
from perfgate.config.policy import policy_for
from perfgate.git import Repository
from perfgate.git.remote import Remote
from perfgate.model.config import Policy, Setup
from perfgate.model.plan import Revision
from perfgate.model.profile import Snapshot
from perfgate.selection import profile_keys
from perfgate.selection.analysis_cache import AnalysisCache
from perfgate.selection.profile_cache import CachedProfiles, ProfileCache
from perfgate.store.cache import Cache
from perfgate.workspace.interpreter import Interpreter


class RevisionPair:
    """With a remote, commits that a shallow clone lacks are fetched. Without one, nothing is."""

    def __init__(
        self,
        repo: Repository,
        setup: Setup,
        base: Revision,
        head: Revision,
        remote: Remote | None = None,
        *,
        trusts_cache: bool = True,
        newer_python: str = "",
        keywords: Sequence[str] = (),
    ) -> None:
        self.repo, self.setup, self.base, self.head = repo, setup, base, head
        self.newer_python = newer_python
        self.narrowing = Narrowing(setup.policy, keywords)
        self.unsaved: list[Snapshot] = []
        """Profiles to use as if they were cached."""
        self.cache = Cache(repo, setup.policy.store)
        self.analysis_cache = AnalysisCache(repo.git_dir / "perfgate" / "notes.json")
        self.profile_cache = ProfileCache(repo, remote, self.analysis_cache, newer_python)
        # The reasons for a skip name what changed here, so this diff is always analysed afresh.
        self.analysis = self.profile_cache.analysis(base.tree, head.tree, uses_cache=False)
        self.runs_alike = cache(self._runs_alike)
        self._trusts_cache = trusts_cache
        self._by_suite: dict[str, tuple[Interpreter | None, CachedProfiles]] = {}

    def policy(self, suite: str, name: str) -> Policy:
        return policy_for(self.setup.policy, suite, name)

    def cached_profiles(self, suite: str, interpreter: Interpreter | None) -> CachedProfiles:
        """Those that hold at base. Without an interpreter, those of the last one used."""
        if suite in self._by_suite and self._by_suite[suite][0] == interpreter:
            return self._by_suite[suite][1]
        snapshots, rejected = self._snapshots(suite, interpreter)
        cached = self.profile_cache.valid_at(
            self.setup.base.benchmarks[suite], snapshots if self._trusts_cache else [], self.base.tree
        )
        if inventory := cached.inventory:
            still_left_out = self.narrowing.leaves_out(suite, inventory.prefixes)
            cached.inventory = inventory if set(inventory.left_out) <= set(still_left_out) else None
        cached.rejected, cached.snapshots = cached.rejected or rejected, snapshots
        cached.interpreter = interpreter.key if interpreter else None
        self._by_suite[suite] = interpreter, cached
        return cached

    def _snapshots(self, suite: str, interpreter: Interpreter | None) -> tuple[list[Snapshot], str]:
        """Those that fit this config and environment, and why none does."""
        config = self.setup.base
        snapshots = [each for each in self.unsaved if each.suite == suite] + self.cache.snapshots(suite)
        if not snapshots:
            return [], ""
        newest = snapshots[0]
        recipe, python = (
            profile_keys.recipe(config, suite),
            interpreter.key if interpreter else newest.interpreter,
        )
        fitting = [each for each in snapshots if (each.recipe, each.interpreter) == (recipe, python)]
        if interpreter and fitting:
            environments = {profile_keys.environment(config, suite, interpreter, self.repo.root)}
            if any(each.environment not in environments for each in fitting):
                environments.add(
                    profile_keys.versioned_environment(config, suite, interpreter, self.repo.root)
                )
            fitting = [each for each in fitting if each.environment in environments]
        if fitting:
            return fitting, ""
        if newest.recipe != recipe:
            return [], "was taken with another config"
        if newest.interpreter != python:
            return [], f"was taken with {newest.interpreter}, not {python}"
        return [], "was taken with other installed packages, inputs or outside files"

    def _runs_alike(self, suite: str) -> bool:
        """Whether both sides' configs run a suite in the same way."""
        return profile_keys.recipe(self.setup.base, suite) == profile_keys.recipe(self.setup.head, suite)
