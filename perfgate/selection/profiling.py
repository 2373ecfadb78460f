"""Starts a new snapshot of a suite's profiles, under the keys by which the cache finds it."""

import time

from perfgate.common.progress import Progress
from perfgate.harnesses import harness_named
from perfgate.harnesses.profiler import Profiler
from perfgate.model.profile import Snapshot
from perfgate.selection import profile_keys
from perfgate.workspace.side import Side
from perfgate.workspace.suite_instance import SuiteInstance


def profiler_for(side: Side, suite: str, progress: Progress) -> Profiler:
    return profiler_of(SuiteInstance(side, suite, side.config.benchmarks[suite]), progress)


def profiler_of(instance: SuiteInstance, progress: Progress) -> Profiler:
    side, suite = instance.side, instance.name
    snapshot = Snapshot(
        suite=suite,
        recipe=profile_keys.recipe(side.config, suite),
        interpreter=side.interpreter.key,
        environment=profile_keys.environment(side.config, suite, side.interpreter, side.repo.root),
        commit=side.revision.commit,
        tree=side.revision.tree,
        taken=time.time(),
    )
    return harness_named(instance.suite.harness).profiler(instance, snapshot, progress)
