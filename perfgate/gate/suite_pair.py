"""One suite on both sides: the benchmarks that each has, and what becomes of them."""

import contextlib
import re
from functools import cached_property, partial

from perfgate.common.progress import Progress
from perfgate.errors import PerfgateError
from perfgate.gate.measuring import BenchmarkExperiment
from perfgate.gate.sides import Sides
from perfgate.harnesses import harness_named
from perfgate.harnesses.profiler import Profiler
from perfgate.model.profile import Inventory, Reach
from perfgate.model.results import Measurement, Status
from perfgate.selection.profile_cache import CachedProfiles, still_lists
from perfgate.selection.profiling import profiler_for
from perfgate.selection.revision_pair import RevisionPair
from perfgate.workspace.building import alongside, prepare_together
from perfgate.workspace.processes import Failure

_WHOLE_SUITE = ""


class SuitePair:
    def __init__(
        self,
        suite: str,
        pair: RevisionPair,
        sides: Sides,
        progress: Progress,
        *,
        lists_afresh: bool = False,
        is_due: bool = True,
    ) -> None:
        self._is_due = is_due
        self.suite = suite
        self._pair = pair
        self._lists_afresh = lists_afresh
        self.base, self.head = (
            profiler_for(side, suite, progress) if suite in side.config.benchmarks else None
            for side in (sides.base, sides.head)
        )
        for profiler in filter(None, (self.base, self.head)):
            profiler.leave_out(partial(pair.narrowing.leaves_out, suite))
        if sides.head.is_like(sides.base):
            self.head = self.base
        self.known = pair.cached_profiles(suite, sides.base.interpreter) if self.base else CachedProfiles()
        self.results: dict[str, Measurement] = {}
        self.experiments: list[BenchmarkExperiment] = []

    @cached_property
    def _at_base(self) -> Inventory:
        return self.known.inventory or _list(self.base)

    @cached_property
    def _at_head(self) -> Inventory:
        if self.head is self.base:
            return self._at_base
        with self._preparing_base():
            return self._list_head()

    def _preparing_base(self) -> contextlib.AbstractContextManager[None]:
        """If base is sure to run and has no build, check it out and compile it while head is listed."""
        base, inventory = self.base, self.known.inventory
        if not (base and inventory and self._is_due) or base.instance.side.build:
            return contextlib.nullcontext()
        return alongside(base.instance.side, partial(base.loads_as, inventory))

    def _list_head(self) -> Inventory:
        if self.base and self.head and self._pair.runs_alike(self.suite) and not self._at_base.broken:
            unchanged = still_lists(self._at_base, self.base.instance.suite, self._pair.analysis)
            # Importing head is cheap, and shows a crash in a definition that no benchmark uses.
            loaded = self._pair.analysis.diff.by_path.keys() & self._at_base.reach.functions.keys()
            is_plain = unchanged and not self._lists_afresh
            if is_plain and (not loaded or self.head.loads_as(self._at_base)):
                return self._at_base
        if self.base and self.head:
            prepare_together(self.base.instance.side, self.head.instance.side)
        return _list(self.head)

    def names(self) -> list[str]:
        """The benchmarks of both sides, and the files that are broken or skipped as a whole."""
        names = [*(self._at_base.modules | self._at_head.modules), *self._files_without_benchmarks]
        if not (names or self._at_head.left_out) and self.head:
            suite = self.head.instance.suite
            raise PerfgateError(
                f"No benchmarks found for [benchmarks.{self.suite}] in {', '.join(suite.paths)} with the "
                f"{suite.harness} harness. Check 'path', and that git does not ignore the files."
            )
        return names

    @property
    def does_not_load(self) -> bool:
        """On either side, so that nothing is known of its benchmarks."""
        return _WHOLE_SUITE in self._at_head.broken and not self._at_base.modules

    def is_on_both_sides(self, name: str) -> bool:
        return name in self._at_base.modules and name in self._at_head.modules

    def include(self, name: str, reasons: list[str]) -> None:
        """Give a benchmark its result and, if head can run it, its experiment."""
        if name in self._files_without_benchmarks:
            self.results[name] = self._files_without_benchmarks[name]
        elif name not in self._at_head.modules:
            self.results[name] = self._gone(name)
        else:
            self._add_experiment(name, reasons if name in self._at_base.modules else ["it is new"])

    def _add_experiment(self, name: str, reasons: list[str]) -> None:
        assert self.head
        base = self.base.instance if self.base and name in self._at_base.modules else None
        modules = self._at_base.modules.get(name, ""), self._at_head.modules[name]
        head = self.head.instance
        if head is base and harness_named(head.suite.harness).keeps_processes_alive:
            head = head._replace(side=head.side.twin)
        self.experiments.append(
            BenchmarkExperiment(name, (base, head), modules, self._pair.policy(self.suite, name))
        )
        self.results[name] = result = self._result(name, "measured", *reasons)
        broken = self._at_base.broken.get(modules[1]) or self._at_base.broken.get(_WHOLE_SUITE)
        if broken and not base:
            result.notes.append("its suite is broken at base, so there is nothing to compare with")
            result.output = broken

    def flag_unpaired(self) -> None:
        """A benchmark whose name differs between the sides is both removed and new, and never compared."""
        before, after = self._at_base.modules, self._at_head.modules
        paired = before.keys() & after.keys()
        gone = {_without_parameters(name) for name in before.keys() - after.keys()}
        for name in after.keys() - before.keys():
            is_unpaired = _without_parameters(name) in gone or (gone and not paired)
            if is_unpaired and (result := self.results.get(name)) and result.status == "new":
                result.unpaired = True
                result.notes.append(
                    "base seems to have it under another name or other parameters, so nothing was compared; "
                    "if this change did not rename it, give it a name that is the same in every process"
                )

    def _gone(self, name: str) -> Measurement:
        module, after = self._at_base.modules[name], self._at_head
        if broken := after.broken.get(module) or after.broken.get(_WHOLE_SUITE):
            return self._not_loaded(name, broken)
        if module in after.skipped:
            return self._result(
                name, "error", note=f"its harness skips it at head only: {after.skipped[module]}"
            )
        return self._result(name, "removed", "it is not there at head")

    @cached_property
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
        for prefix in self._at_head.left_out:
            if self._pair.narrowing.excludes(self.suite, prefix):
                name = f"{self.suite}/{prefix}*"
                found[name] = self._result(name, "skipped", "the config excludes it")
        return found

    def _not_loaded(self, name: str, output: str) -> Measurement:
        result = self._result(name, "error", note="at head it could not be built or loaded")
        result.output = output[-4000:]
        return result

    def _result(self, name: str, status: Status, *reasons: str, note: str = "") -> Measurement:
        return Measurement(
            name=name, suite=self.suite, status=status, reasons=list(reasons), notes=[note] if note else []
        )


def _without_parameters(name: str) -> str:
    return re.split(r"[(\[]", name)[0]


def _list(profiler: Profiler | None) -> Inventory:
    try:
        return profiler.inventory() if profiler else Inventory(reach=Reach())
    except Failure as failure:
        return Inventory(broken={_WHOLE_SUITE: f"It {failure}.\n{failure.output}"}, reach=Reach())
