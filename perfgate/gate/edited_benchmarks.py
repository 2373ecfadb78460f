"""A benchmark that the change edits is compared with one version of itself on both sides."""

import posixpath
import re
from collections.abc import Iterator

from msgspec.structs import replace

from perfgate.common.text import lies_in
from perfgate.gate.measuring import BenchmarkExperiment
from perfgate.gate.sides import Sides
from perfgate.model.config import Suite
from perfgate.model.profile import Profile
from perfgate.selection.impact_analysis import ImpactAnalysis
from perfgate.workspace.suite_instance import SuiteInstance

_BENCHMARK_FOLDER = re.compile(
    r"(^|[/_.-])(bench|perf(ormance)?([/_.-]|$)|tests?([/_.-]|$)|asv)", re.IGNORECASE
)


class BenchmarkEdit:
    """What a change does to one benchmark's own code, as opposed to the code that it measures."""

    def __init__(
        self,
        experiment: BenchmarkExperiment,
        profile: Profile | None,
        analysis: ImpactAnalysis,
        modules: set[str],
    ) -> None:
        base, head = experiment.instances
        assert base
        self._experiment, self._base, self._head = experiment, base, head
        if base.suite.command:
            words = re.findall(r"[^\s'\";&|<>()=]+", f"{base.suite.command} {head.suite.command}")
            named = {posixpath.normpath(word) for word in words}
            named |= {f"{word.replace('.', '/')}.py" for word in words}  # python -m
            own = named & analysis.diff.by_path.keys()
            used = profile.reach.functions.keys() if profile else set()
            # A script that uses nothing else of the repository is itself the thing measured.
            self._paths = {path for path in own if _BENCHMARK_FOLDER.search(path)} if used - named else set()
        else:
            folders = [path for path in base.suite.paths + head.suite.paths if _BENCHMARK_FOLDER.search(path)]
            own = self._paths = {
                path
                for path in analysis.diff.by_path
                if path in modules or any(lies_in(path, folder) for folder in folders)
            }
            # So is a compiled program that uses nothing else of it.
            if profile and profile.reach.compiled and profile.reach.functions.keys() <= modules:
                self._paths = set()
        touched = (
            {t.place.path for t in analysis.impacts(profile.reach) if not t.is_addition} if profile else own
        )
        self._command_changed = _workload(_renamed(base.suite, analysis)) != _workload(head.suite)
        self.is_edited = self._command_changed or bool(own & touched)
        self.is_separable = self._command_changed or bool(self._paths & touched)

    def variants(self, sides: Sides) -> Iterator[tuple[BenchmarkExperiment, str]]:
        """Base's version first, so that a change cannot ease its own test."""
        experiment, base, head = self._experiment, self._base, self._head
        old, new = experiment.modules
        grafted = _with_benchmark_of(head, base, sides, self._paths)
        yield BenchmarkExperiment(experiment.name, (base, grafted), (old, old), experiment.policy), "base"
        grafted = _with_benchmark_of(base, head, sides, self._paths)
        yield BenchmarkExperiment(experiment.name, (grafted, head), (new, new), experiment.policy), "head"


def _workload(suite: Suite) -> tuple[object, ...]:
    return suite.harness, (suite.command or "").split(), suite.args


def _renamed(suite: Suite, analysis: ImpactAnalysis) -> Suite:
    if not (command := suite.command):
        return suite
    for file in analysis.diff.files:
        command = command.replace(file.old_path, file.path)
    return replace(suite, command=command)


def _with_benchmark_of(
    instance: SuiteInstance, donor: SuiteInstance, sides: Sides, paths: set[str]
) -> SuiteInstance:
    suite = replace(donor.suite, env=instance.suite.env)
    return SuiteInstance(sides.graft(instance.side, donor.side, paths), instance.name, suite)
