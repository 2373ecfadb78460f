"""Which cached profiles still hold for a tree."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from msgspec.structs import replace

from perfgate.diff.diff import Diff
from perfgate.git import GitError, Repository
from perfgate.git.remote import Remote
from perfgate.harnesses import harness_named
from perfgate.languages.definitions import language_of
from perfgate.model.config import Policy, Suite
from perfgate.model.profile import Inventory, Profile, Snapshot
from perfgate.selection.analysis_cache import AnalysisCache
from perfgate.selection.impact_analysis import ImpactAnalysis


@dataclass
class CachedProfiles:
    """The cached profiles of one suite that are valid on one tree."""

    inventory: Inventory | None = None
    profiles: dict[str, Profile] = field(default_factory=dict)
    trees_used: set[str] = field(default_factory=set)
    stale: dict[str, str] = field(default_factory=dict)
    """Why a benchmark's cached profile no longer holds."""
    if_built_alike: dict[str, Profile] = field(default_factory=dict)
    """Stale profiles that hold after all if the build makes the same products as then."""
    snapshots: list[Snapshot] = field(default_factory=list)
    """All that fit the config and the environment, newest first, whether they hold or not."""
    interpreter: str | None = None
    rejected: str = ""
    """Why whole snapshots were passed over."""

    def why_unknown(self, name: str) -> str:
        if name in self.stale:
            return f"its profile is out of date, because {self.stale[name]}"
        return f"its profile {self.rejected}" if self.rejected else "it has no profile yet"


class ProfileCache:
    """A profile holds until one of its dependencies changes, whichever commit it was taken on."""

    def __init__(
        self,
        repo: Repository,
        remote: Remote | None = None,
        analysis_cache: AnalysisCache | None = None,
        newer_python: str = "",
    ) -> None:
        self._repo = repo
        self._remote = remote
        self._newer_python = newer_python
        self._analysis_cache = analysis_cache
        self._analyses: dict[tuple[str, str], ImpactAnalysis | None] = {}

    def analysis(self, old_tree: str, new_tree: str, *, uses_cache: bool = True) -> ImpactAnalysis:
        analysis = self._analyses.get((old_tree, new_tree)) or ImpactAnalysis(
            Diff(self._repo, old_tree, new_tree, self._newer_python),
            self._analysis_cache if uses_cache else None,
        )
        self._analyses[old_tree, new_tree] = analysis
        return analysis

    def valid_at(self, suite: Suite, snapshots: Iterable[Snapshot], tree: str) -> CachedProfiles:
        """Of each benchmark, the first profile that the changes up to a tree leave valid."""
        cached = CachedProfiles()
        for snapshot in sorted(snapshots, key=lambda each: each.tree != tree):
            wanted = [name for name in snapshot.profiles if name not in cached.profiles]
            if not wanted and (cached.inventory or not snapshot.inventory):
                continue
            analysis = self._since(snapshot, tree)
            if analysis is None:
                cached.rejected = f"was taken on {snapshot.commit[:10]}, which this clone does not have"
                continue
            if (
                not cached.inventory
                and snapshot.inventory
                and still_lists(snapshot.inventory, suite, analysis)
            ):
                cached.inventory = snapshot.inventory
                cached.trees_used.add(snapshot.tree)
            for name, profile in snapshot.wholes(wanted):
                if impacts := analysis.impacts(profile.reach):
                    cached.stale.setdefault(name, impacts[0].reason)
                    if (bare := without_products(profile)) and not analysis.impacts(bare.reach):
                        cached.if_built_alike.setdefault(name, profile)
                else:
                    cached.profiles[name] = profile
                    cached.trees_used.add(snapshot.tree)
        return cached

    def _since(self, snapshot: Snapshot, tree: str) -> ImpactAnalysis | None:
        key = snapshot.tree, tree
        if key not in self._analyses:
            if self._remote and snapshot.tree != tree and not self._repo.lookup(f"{snapshot.tree}^{{tree}}"):
                self._remote.bring([snapshot.commit])
            try:
                return self.analysis(*key)
            except GitError:
                self._analyses[key] = None
        return self._analyses[key]


def without_products(profile: Profile) -> Profile | None:
    """What it depends on where the build makes the same products. None if that cannot be checked."""
    reach = profile.reach
    if not reach.built or reach.built != reach.built_digests.keys():
        return None
    return replace(profile, reach=replace(reach, built=set()))


def still_lists(
    inventory: Inventory, suite: Suite, analysis: ImpactAnalysis, policy: Policy | None = None
) -> bool:
    """Whether a suite is sure to hold the same benchmarks after a change."""
    harness = harness_named(suite.harness)
    if harness.is_single_benchmark:
        return True
    if sign := harness.definition_pattern:
        sources = analysis.diff.read(file for file in analysis.diff.files if language_of(file.path))
        if any(
            not file.contents or (not file.is_cosmetic and sign.search(b"".join(file.contents)))
            for file in sources
        ):
            return False
    appeared = (path for file in analysis.diff.files if not file.in_place for path in file.paths)
    if any(harness.may_collect(suite, path) for path in appeared):
        return False
    return not analysis.impacts(inventory.reach, policy)
