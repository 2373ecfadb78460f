"""One suite in a check: which of its benchmarks need measuring, and their profiles."""

import contextlib
from collections.abc import Iterable
from dataclasses import replace

from perfgate.common.progress import Progress
from perfgate.common.text import some
from perfgate.config.policy import excludes_suite
from perfgate.gate.measuring import BenchmarkExperiment
from perfgate.gate.sides import Sides
from perfgate.gate.suite_pair import SuitePair
from perfgate.harnesses import harness_named
from perfgate.harnesses.profiler import Profiler
from perfgate.languages.table import may_be_in_an_extension
from perfgate.model.config import Policy
from perfgate.model.plan import Decision, Place, Shard
from perfgate.model.profile import Inventory, Profile, Snapshot
from perfgate.sampling.paired import HEAD
from perfgate.selection import work
from perfgate.selection.profile_cache import without_products
from perfgate.selection.selector import Selector
from perfgate.tracers.native.extensions import ChangedFunction
from perfgate.workspace.processes import Failure
from perfgate.workspace.tidying import undoing_writes


class SuiteRun(SuitePair):
    def __init__(self, suite: str, selector: Selector, sides: Sides, progress: Progress) -> None:
        plan = selector.plan
        is_due = any(each.run and each.suite == suite and not each.undiscovered for each in plan.benchmarks)
        super().__init__(suite, selector.pair, sides, progress, lists_afresh=plan.scheduled, is_due=is_due)
        self._selector = selector
        self.all_names: list[str] = []
        self.listed: list[str] = []
        """Those that `-k` admits."""
        self._to_screen: set[str] = set()
        self._to_profile_late: list[str] = []

    @property
    def snapshots(self) -> list[Snapshot]:
        taken = [profiler.snapshot for profiler in dict.fromkeys((self.base, self.head)) if profiler]
        return [snapshot for snapshot in taken if snapshot.profiles or snapshot.inventory]

    @property
    def is_excluded(self) -> bool:
        return excludes_suite(self._selector.setup.policy, self.suite)

    def select(self, shard: Shard) -> None:
        """List both sides, profile base where the cache falls short, and decide."""
        if self.is_excluded:
            self.listed = [self.suite]
            if shard.owns(self.suite):
                self.results[self.suite] = self._result(self.suite, "skipped", "the config excludes it")
            return
        self.all_names, only = self.names(), self._selector.plan.only
        # A suite that does not load may hold any name.
        admits = self._pair.narrowing.admits
        self.listed = self.all_names if self.does_not_load else list(filter(admits, self.all_names))
        mine = [name for name in self.listed if shard.owns(name) and (name in only or not only)]
        self._compare_products(filter(self.is_on_both_sides, mine), self.known.if_built_alike)
        unknown = [name for name in mine if self.is_on_both_sides(name) and name not in self.known.profiles]
        if self._selector.plan.full and self.base and self.base.can_profile_in_parallel:
            self._to_profile_late, unknown = [name for name in unknown if not self._excludes(name)], []
        self._profile_base(unknown)
        for name in mine:
            if self._excludes(name):
                self.results[name] = self._result(name, "skipped", "the config excludes it")
            elif self.is_on_both_sides(name):
                self._decide(name)
            else:
                self.include(name, [])

    def profile_base_late(self) -> bool:
        """A full run needs no profile to decide, and its trials show which can be taken two at a time.

        Returns whether there were any to take.
        """
        self._profile_base(self._to_profile_late)
        for name in self._to_profile_late:
            decision, result = self._decision(name), self.results[name]
            result.reasons = self._reasons(decision)
            result.since, result.indicators = decision.since, decision.indicators
        return bool(self._to_profile_late)

    def decisions(self) -> list[Decision]:
        """For every benchmark that was listed, whichever shard it belongs to."""
        if self.is_excluded:
            return [Decision(name=self.suite, suite=self.suite, run=False, reasons=[], undiscovered=True)]
        before, after = self._at_base.modules, self._at_head.modules
        return [
            self._decision(name)
            if name in before and name in after
            else Decision(
                name=name, suite=self.suite, run=name in after, reasons=[], removed=name not in after
            )
            for name in self.listed
        ]

    @property
    def inventories(self) -> tuple[Inventory, Inventory]:
        return self._at_base, self._at_head

    def start_screens(self) -> None:
        """Trace head, and let those that do the same work there as at base off with a short look."""
        candidates = [
            each
            for each in self.experiments
            if each.name in self._to_screen and each.is_sound and not self.results[each.name].edited
        ]
        if not (candidates and self.head):
            return
        with _undoing_writes(self.head):
            self.profile_head()
        for experiment in candidates:
            head = self.head_profile(experiment.name)
            why = (
                work.difference(self.known.profiles[experiment.name], head)
                if head
                else "head cannot be traced"
            )
            if why:
                self.results[experiment.name].reasons.append(f"it is measured in full, because {why}")
            else:
                experiment.screening = "open"

    def profile_head(self) -> None:
        """Of those that run there, where that has not been done and base's profile does not serve."""
        if self.head and self.head is not self.base:
            running = (
                each.name for each in self.experiments if not isinstance(each.failures.get(HEAD), Failure)
            )
            done = self.head.snapshot.profiles.keys() | self.head.failures.keys()
            stale = [name for name in running if name not in done and not self._holds_at_head(name)]
            modules = {name: self._at_head.modules[name] for name in stale}
            self.head.profile(modules, self._policy, self._self_contained())

    def shares_in_extensions(self, experiment: BenchmarkExperiment) -> dict[Place, float]:
        """For one that regressed: its time in each compiled function that changed."""
        profile = self.head_profile(experiment.name)
        has_regressed = any(each.comparison.outcome == "regressed" for each in experiment.decisions.values())
        if not (self.head and has_regressed and profile and profile.reach.built):
            return {}
        changed = [
            ChangedFunction(file.place(function), range(function.after.line, function.after.last_line + 1))
            for file, function in self._pair.analysis.diff.functions
            if function.after and may_be_in_an_extension(file.path)
        ]
        module = experiment.modules[HEAD]
        return (
            self.head.shares_in_extensions(experiment.name, module, experiment.policy, changed)
            if changed
            else {}
        )

    def _self_contained(self) -> list[str]:
        """Those that are likely to be fit for profiling in parallel, slowest first."""
        # An edited benchmark may have been tried in base's version only.
        tried = [each for each in self.experiments if not self.results[each.name].edited]
        seconds = {each.name: each.trials[HEAD].seconds for each in tried if each.is_self_contained}
        quiet = (name for name in seconds if not self.known.profiles.get(name, self._at_base).reach.opened)
        return sorted(quiet, key=lambda name: -seconds[name])

    def head_profile(self, name: str) -> Profile | None:
        if self.head and name in self.head.snapshot.profiles:
            return self.head.snapshot.whole(name)
        return self.known.profiles[name] if self._holds_at_head(name) else None

    def _holds_at_head(self, name: str) -> bool:
        """Whether base's profile serves for head too, as in a full run where nothing in its reach changed."""
        selector, profile = self._selector, self.known.profiles.get(name)
        if not (profile and self.head and selector.pair.runs_alike(self.suite)):
            return False
        if selector.plan.scheduled:
            return selector.plan.base.tree == selector.plan.head.tree
        return not selector.pair.analysis.impacts(profile.reach)

    def _profile_base(self, names: list[str]) -> None:
        if self.base:
            wanted = {name: self._at_base.modules[name] for name in names if not self._excludes(name)}
            if wanted:
                with _undoing_writes(self.base):
                    self.base.profile(wanted, self._policy, self._self_contained())
            if not any(each is self.base.snapshot for each in self.known.snapshots):
                self.known.snapshots.insert(0, self.base.snapshot)
            self.known.profiles |= {
                name: self.base.snapshot.whole(name) for name in self.base.snapshot.profiles
            }

    def _compare_products(self, names: Iterable[str], stale: dict[str, Profile]) -> None:
        """Take back the profiles that were stale only because base's build might make something else."""
        for name in names:
            if name in stale and name not in self.known.profiles and _builds_alike(self.base, stale[name]):
                self.known.profiles[name] = stale[name]

    def _decision(self, name: str) -> Decision:
        """Unlike a plan, it can look at what head's build makes."""
        decision = self._selector.decide(self.suite, name, self.known)
        profile = self.known.profiles.get(name)
        bare = decision.run and profile and without_products(profile)
        if not (profile and bare and _builds_alike(self.head, profile)):
            return decision
        decision = self._selector.decide(self.suite, name, replace(self.known, profiles={name: bare}))
        if not decision.run:
            decision.reasons.append(f"the build makes the same {some(sorted(profile.reach.built), 2)}")
        return decision

    def _reasons(self, decision: Decision) -> list[str]:
        if failure := self.base and self.base.failures.get(decision.name):
            return [f"perfgate cannot tell what it touches: at base it {failure}"]
        return decision.reasons

    def _decide(self, name: str) -> None:
        decision = self._decision(name)
        reasons, profile = self._reasons(decision), self.known.profiles.get(name)
        if decision.run:
            self.include(name, reasons)
            if decision.path == "screen":
                self._to_screen.add(name)
        elif profile and profile.skip is not None:
            self.results[name] = self._result(
                name, "skipped", f"its harness skips it: {profile.skip}", *reasons
            )
        else:
            self.results[name] = self._result(name, "skipped", *reasons)
            self.results[name].seconds = decision.seconds or 0.0
        self.results[name].since, self.results[name].indicators = decision.since, decision.indicators

    def _excludes(self, name: str) -> bool:
        return self._pair.policy(self.suite, name).exclude

    def _policy(self, name: str) -> Policy:
        return self._pair.policy(self.suite, name)


def _builds_alike(profiler: Profiler | None, profile: Profile) -> bool:
    with contextlib.suppress(Failure):
        digests = profile.reach.built_digests
        return profiler is not None and profiler.instance.side.digests(digests) == digests
    return False


def _undoing_writes(profiler: Profiler) -> contextlib.AbstractContextManager[None]:
    """What a trace leaves in one side's checkout must not set the two sides apart."""
    instance = profiler.instance
    if harness_named(instance.suite.harness).builds_on_demand:
        return contextlib.nullcontext()
    return undoing_writes(instance.side)
