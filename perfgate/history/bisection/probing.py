"""What bisection asks of two commits: whether a benchmark can tell them apart, and whether it does."""

import contextlib
import math
from functools import cache
from pathlib import Path

from msgspec.structs import replace

from perfgate.common.progress import Progress
from perfgate.common.text import some
from perfgate.config import sources
from perfgate.config.policy import matches, policy_for
from perfgate.errors import PerfgateError, suggest
from perfgate.gate.pairing import measure_benchmarks
from perfgate.gate.verdict import row_of
from perfgate.git import Repository, revisions
from perfgate.harnesses.profiler import Profiler
from perfgate.metrics import METRICS
from perfgate.model.bisection import Found, Probe
from perfgate.model.config import Config, Rules, Setup
from perfgate.model.profile import Profile
from perfgate.model.report import Comparison, Outcome, Row
from perfgate.selection import profile_keys
from perfgate.selection.profile_cache import ProfileCache
from perfgate.selection.profiling import profiler_for
from perfgate.selection.revision_pair import RevisionPair
from perfgate.workspace import interpreter
from perfgate.workspace.processes import Failure
from perfgate.workspace.side import Side
from perfgate.workspace.workspace import Workspace

_EVERY_NAME = "*" * 3
"""A pattern that no config is likely to have already, so that it comes last."""
MOVED = ("regressed", "improved")


class Prober:
    def __init__(
        self,
        repo: Repository,
        config: Path | None,
        workspace: Workspace,
        progress: Progress,
        end: str,
        name: str,
    ) -> None:
        self._repo, self._workspace, self._progress = repo, workspace, progress
        self._resolve = cache(lambda commit: revisions.resolve(repo, commit))
        self._rules = sources.load_setup(repo, self._resolve(end), self._resolve(end), config).head
        self._is_given = config is not None
        self._profile_cache = ProfileCache(
            repo, newer_python=interpreter.find(self._rules, repo.root).if_newer
        )
        self._profiles: dict[str, Profile | None] = {}
        self._config = cache(self._config_at)
        self.suite, self.name = self._identify(name, end)
        self.policy = policy_for(self._rules, self.suite, self.name)

    def _identify(self, name: str, end: str) -> tuple[str, str]:
        """The suite and the whole name. The suite may be left out, and a pattern must fit one benchmark."""
        suites = self._rules.benchmarks
        owners = [suite for suite in suites if name == suite or name.startswith(f"{suite}/")]
        listed: dict[str, str] = {}
        for suite in owners or suites:
            with self._workspace.scope() as workspace:
                try:
                    inventory = self._profiler(end, suite, workspace).inventory()
                except Failure as failure:
                    raise PerfgateError(
                        f"At {end[:10]} [benchmarks.{suite}] {failure}. "
                        f"Choose an end that works.\n{failure.output}"
                    ) from None
            listed |= dict.fromkeys(inventory.modules, suite)
        fitting = [name] if name in listed else []
        fitting = fitting or [each for each in listed if matches(name, each) or matches(f"*/{name}", each)]
        if len(fitting) > 1:
            raise PerfgateError(f"Several benchmarks fit: {some(fitting, 5)}. Name one with --benchmark.")
        if not fitting:
            raise PerfgateError(
                f"At {end[:10]} there is no benchmark '{name}'. {suggest(name, list(listed)[:200])} "
                "For one that is newer, give --config a suite whose path lies outside the repository."
            )
        return listed[fitting[0]], fitting[0]

    def _config_at(self, commit: str) -> Config:
        """A commit is built as its own config says, if that has the suite."""
        try:
            own = None if self._is_given else sources.from_revision(self._repo, self._resolve(commit))
        except PerfgateError:
            own = None
        return own if own and self.suite in own.benchmarks else self._rules

    def _profiler(
        self, commit: str, suite: str, workspace: Workspace, config: Config | None = None
    ) -> Profiler:
        config = config or self._rules
        python = interpreter.find(config, self._repo.root)
        side = Side(commit[:10], self._repo, self._resolve(commit), config, python, workspace)
        return profiler_for(side, suite, self._progress)

    def _profile(self, commit: str) -> Profile | None:
        if commit not in self._profiles:
            with self._workspace.scope() as workspace, contextlib.suppress(Failure):
                self._profiles[commit] = None
                profiler = self._profiler(commit, self.suite, workspace, self._config(commit))
                if (module := profiler.inventory().modules.get(self.name)) is not None:
                    profiler.profile({self.name: module}, lambda _: self.policy)
                if self.name in profiler.snapshot.profiles:
                    self._profiles[commit] = profiler.snapshot.whole(self.name)
        return self._profiles[commit]

    def is_alike(self, profiled: str, other: str) -> bool:
        """Whether the benchmark is sure to run the same on both. Only the first is ever checked out."""
        first, second = self._resolve(profiled).tree, self._resolve(other).tree
        if first == second:
            return True
        profile = self._profile(profiled)
        if (
            not profile
            or len({profile_keys.recipe(self._config(each), self.suite) for each in (profiled, other)}) > 1
        ):
            return False
        return not self._profile_cache.analysis(first, second).impacts(profile.reach, self.policy)

    def row(self, base: str, head: str, metric: str | None, threshold: float | None) -> Row:
        limit = f"{100 * threshold:.6f}%" if threshold else None
        rules = Rules(
            threshold=dict.fromkeys([*METRICS, metric] if metric else METRICS, limit) if limit else None,
            metrics=[metric] if metric else None,
            exclude=False,
        )
        judging = replace(self._rules, overrides=self._rules.overrides | {_EVERY_NAME: rules})
        setup = Setup(base=self._config(base), head=self._config(head), policy=judging)
        pair = RevisionPair(self._repo, setup, self._resolve(base), self._resolve(head))
        try:
            found = measure_benchmarks(pair, {self.name: self.suite}, self._workspace, self._progress)
        except PerfgateError as error:
            return Row(name=self.name, outcome="error", notes=[str(error)])
        if self.name not in found:
            return Row(name=self.name, outcome="error", notes=["neither commit has it"])
        return row_of(found[self.name], judging)

    def probe(self, against: str, commit: str, metric: str, whole: Comparison) -> Probe:
        """Whether a commit has made at least half of the whole change."""
        # The gate is sure only of what is not worse, so the side that may be worse is head.
        is_swapped = whole.outcome == "improved"
        half = math.expm1(min(abs(math.log1p(max(whole.change, -0.999))) / 2, math.log(2)))
        base, head = (commit, against) if is_swapped else (against, commit)
        row = self.row(base, head, metric, half)
        measured = row.metrics.get(metric)
        if measured is None:
            return Probe(commit=commit, against=against, found="broken", note=why_unmeasured(row))
        found: Found = "changed" if measured.outcome == "regressed" else "same"
        if measured.outcome == "inconclusive":
            found = "undecided"
        note = measured.note or "" if found == "undecided" else ""
        measured = _reversed(measured) if is_swapped else measured
        return Probe(commit=commit, against=against, found=found, measured=measured, note=note)


def why_unmeasured(row: Row) -> str:
    said = row.output.strip().splitlines()[-1:]
    return "; ".join([*(row.notes or [f"it is {row.outcome}"]), *said])


def _reversed(each: Comparison) -> Comparison:
    def inverse(change: float | None) -> float | None:
        return None if change is None or change <= -1 else 1 / (1 + change) - 1

    opposite: dict[Outcome, Outcome] = {"regressed": "improved", "improved": "regressed"}
    return replace(
        each,
        base=each.head,
        head=each.base,
        change=inverse(each.change) or 0.0,
        low=inverse(each.high),
        high=inverse(each.low),
        outcome=opposite.get(each.outcome, each.outcome),
    )
