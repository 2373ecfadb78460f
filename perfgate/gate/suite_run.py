"""One suite on both sides: what it holds, and which of its benchmarks need measuring."""

from functools import cached_property

from perfgate.common.progress import Progress
from perfgate.errors import PerfgateError
from perfgate.gate.sides import Sides, profiler_for
from perfgate.harnesses.profiler import Profiler
from perfgate.model.plan import Decision, Shard
from perfgate.model.profile import Inventory, Profile, Reach, Snapshot
from perfgate.model.results import Measurement, Status
from perfgate.sampling.experiment import Experiment
from perfgate.selection.profile_cache import CachedProfiles, still_lists
from perfgate.selection.selector import Selector
from perfgate.workspace.processes import Failure
from perfgate.workspace.tidying import undoing_writes

_WHOLE_SUITE = ""


class SuiteRun:
    def __init__(self, suite: str, selector: Selector, sides: Sides, progress: Progress) -> None:
        self.suite = suite
        self._selector = selector
        self.base, self.head = (
            profiler_for(side, suite, progress) if suite in side.config.benchmarks else None
            for side in (sides.base, sides.head)
        )
        if sides.head.is_like(sides.base):
            self.head = self.base
        self.known = (
            selector.pair.cached_profiles(suite, sides.base.interpreter) if self.base else CachedProfiles()
        )
        self.listed: list[str] = []
        self.results: dict[str, Measurement] = {}
        self.experiments: list[Experiment] = []

    @cached_property
    def _at_base(self) -> Inventory:
        return self.known.inventory or _list(self.base)

    @cached_property
    def _at_head(self) -> Inventory:
        if self.head is self.base:
            return self._at_base
        if (
            self.base
            and self.head
            and self._selector.pair.runs_alike(self.suite)
            and not self._at_base.broken
        ):
            unchanged = still_lists(self._at_base, self.base.instance.suite, self._selector.pair.analysis)
            # Importing head is cheap, and shows a crash in a definition that no benchmark uses.
            loaded = self._selector.pair.analysis.diff.by_path.keys() & self._at_base.reach.functions.keys()
            is_plain = unchanged and not self._selector.plan.scheduled
            if is_plain and (not loaded or self.head.loads_as(self._at_base)):
                return self._at_base
        return _list(self.head)

    @property
    def snapshots(self) -> list[Snapshot]:
        taken = [profiler.snapshot for profiler in dict.fromkeys((self.base, self.head)) if profiler]
        return [snapshot for snapshot in taken if snapshot.profiles or snapshot.inventory]

    @property
    def is_excluded(self) -> bool:
        """As a whole, so that it need not even be listed."""
        return self._excludes(self.suite) and not self._selector.setup.policy.overrides

    def select(self, shard: Shard) -> None:
        """List both sides, profile base where the cache falls short, and decide."""
        if self.is_excluded:
            self.listed = [self.suite]
            self.results = {self.suite: self._result(self.suite, "skipped", "the config excludes it")}
            self.results = self.results if shard.owns(self.suite) else {}
            return
        before, after = self._at_base, self._at_head
        unlisted = self._files_without_benchmarks()
        self.listed = [*(before.modules | after.modules), *unlisted]
        if not self.listed and self.head:
            suite = self.head.instance.suite
            raise PerfgateError(
                f"No benchmarks found for [benchmarks.{self.suite}] in {', '.join(suite.paths)} with the "
                f"{suite.harness} harness. Check 'path', and that git does not ignore the files."
            )
        only = self._selector.plan.only
        mine = [name for name in self.listed if shard.owns(name) and (name in only or not only)]
        in_both = [name for name in mine if name in before.modules and name in after.modules]
        self._profile_base([name for name in in_both if name not in self.known.profiles and not only])
        for name in mine:
            if self._excludes(name):
                self.results[name] = self._result(name, "skipped", "the config excludes it")
            elif name in unlisted:
                self.results[name] = unlisted[name]
            elif name not in after.modules:
                self.results[name] = self._gone(name)
            elif name not in before.modules:
                self._enter(name, ["it is new"])
            else:
                self._decide(name)

    def decisions(self) -> list[Decision]:
        """For every benchmark that was listed, whichever shard it belongs to."""
        if self.is_excluded:
            return [Decision(name=self.suite, suite=self.suite, run=False, reasons=[], undiscovered=True)]
        before, after = self._at_base.modules, self._at_head.modules
        return [
            self._selector.decide(self.suite, name, self.known)
            if name in before and name in after
            else Decision(
                name=name, suite=self.suite, run=name in after, reasons=[], removed=name not in after
            )
            for name in self.listed
        ]

    @property
    def inventories(self) -> tuple[Inventory, Inventory]:
        return self._at_base, self._at_head

    def profile_head(self, names: list[str]) -> None:
        if self.head and self.head is not self.base and not self._selector.plan.only:
            stale = [name for name in names if not self._holds_at_head(name)]
            modules = {name: self._at_head.modules[name] for name in stale}
            self.head.profile(modules, self._timeout, self._sharing())

    def _sharing(self) -> list[str]:
        """Those that are likely to be fit for profiling side by side, slowest first."""
        known = self.known.profiles
        # An edited benchmark may have been tried in base's version only.
        tried = [
            each for each in self.experiments if each.name in known and not self.results[each.name].edited
        ]
        own = [each.name for each in tried if each.keeps_to_itself]
        return sorted(
            (name for name in own if not known[name].reach.opened), key=lambda name: -known[name].seconds
        )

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
                with undoing_writes(self.base.instance):
                    self.base.profile(wanted, self._timeout)
            self.known.snapshots.insert(0, self.base.snapshot)
            self.known.profiles |= {
                name: self.base.snapshot.whole(name) for name in self.base.snapshot.profiles
            }

    def _decide(self, name: str) -> None:
        decision = self._selector.decide(self.suite, name, self.known)
        reasons, profile = decision.reasons, self.known.profiles.get(name)
        if self.base and name in self.base.failures:
            reasons = [f"perfgate cannot tell what it touches: at base it {self.base.failures[name]}"]
        if decision.run:
            self._enter(name, reasons)
        elif profile and profile.skip is not None:
            self.results[name] = self._result(
                name, "skipped", f"its harness skips it: {profile.skip}", *reasons
            )
        else:
            self.results[name] = self._result(name, "skipped", *reasons)
            self.results[name].seconds = decision.seconds or 0.0
        self.results[name].since, self.results[name].indicators = decision.since, decision.indicators

    def _enter(self, name: str, reasons: list[str]) -> None:
        assert self.head
        base = self.base.instance if self.base and name in self._at_base.modules else None
        modules = self._at_base.modules.get(name, ""), self._at_head.modules[name]
        head = self.head.instance
        if head is base and head.suite.harness in ("asv", "pytest"):
            # Their processes live side by side, and may write into the checkout.
            head = head._replace(side=head.side.twin)
        self.experiments.append(
            Experiment(name, (base, head), modules, self._selector.pair.policy(self.suite, name))
        )
        self.results[name] = result = self._result(name, "measured", *reasons)
        broken = self._at_base.broken.get(modules[1]) or self._at_base.broken.get(_WHOLE_SUITE)
        if broken and not base:
            result.notes.append("its suite is broken at base, so there is nothing to compare with")
            result.output = broken

    def _gone(self, name: str) -> Measurement:
        module, after = self._at_base.modules[name], self._at_head
        if broken := after.broken.get(module) or after.broken.get(_WHOLE_SUITE):
            return self._not_loaded(name, broken)
        if module in after.skipped:
            return self._result(
                name, "error", note=f"its harness skips it at head only: {after.skipped[module]}"
            )
        return self._result(name, "removed", "it is not there at head")

    def _files_without_benchmarks(self) -> dict[str, Measurement]:
        """Files that are broken or skipped at head, and have no benchmark at base to stand for them."""
        represented = set(self._at_base.modules.values())
        found = {}
        for module, output in self._at_head.broken.items():
            if module not in represented and (module or not represented):
                name = f"{self.suite}/{module}".rstrip("/")
                found[name] = self._not_loaded(name, output)
        for module, reason in self._at_head.skipped.items():
            if module not in represented:
                name = f"{self.suite}/{module}"
                found[name] = self._result(name, "harness-skipped", f"its harness skips it: {reason}")
        return found

    def _not_loaded(self, name: str, output: str) -> Measurement:
        result = self._result(name, "error", note="at head it could not be built or loaded")
        result.output = output[-4000:]
        return result

    def _result(self, name: str, status: Status, *reasons: str, note: str = "") -> Measurement:
        return Measurement(
            name=name, suite=self.suite, status=status, reasons=list(reasons), notes=[note] * bool(note)
        )

    def _excludes(self, name: str) -> bool:
        return self._selector.pair.policy(self.suite, name).exclude

    def _timeout(self, name: str) -> float | None:
        return self._selector.pair.policy(self.suite, name).timeout


def _list(profiler: Profiler | None) -> Inventory:
    try:
        return profiler.inventory() if profiler else Inventory(reach=Reach())
    except Failure as failure:
        return Inventory(broken={_WHOLE_SUITE: f"It {failure}.\n{failure.output}"}, reach=Reach())
