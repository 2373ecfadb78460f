"""Lists and profiles the benchmarks of a harness that times itself."""

import contextlib
import statistics
import time
from functools import partial

from msgspec.structs import replace

from perfgate.harnesses.runners import runner_for
from perfgate.harnesses.runners.criterion import CriterionRunner
from perfgate.harnesses.runners.go import GoRunner
from perfgate.harnesses.runners.google import GoogleRunner
from perfgate.harnesses.runners.results import ResultsRunner
from perfgate.harnesses.self_timed_session import samples_of
from perfgate.harnesses.session import SuiteInstance
from perfgate.model.profile import Inventory, Profile, Reach
from perfgate.sampling.experiment import USUAL_TIMEOUT
from perfgate.tracers.command import profile_command
from perfgate.tracers.coverage import Sources
from perfgate.tracers.go import GoProfiler
from perfgate.tracers.native.binary import is_program
from perfgate.tracers.native.profiler import NativeProfiler, Target
from perfgate.tracers.python.records import SEED
from perfgate.workspace.processes import HarnessSkip
from perfgate.workspace.watcher import Watcher


def inventory(instance: SuiteInstance) -> Inventory:
    runner = runner_for(instance)
    modules = {f"{instance.name}/{name}": entry.module for name, entry in runner.listing.entries.items()}
    reach = Reach()
    # Any part of a command may add results. The other harnesses' sources show whether they can.
    if isinstance(runner, ResultsRunner) and (instance.suite.profile or instance.suite.profiler == "none"):
        reach.gaps.add("its command decides which benchmarks there are")
    elif isinstance(runner, ResultsRunner):
        reach = _of_command(runner, None, USUAL_TIMEOUT).reach
    return Inventory(modules=modules, broken=runner.listing.broken, reach=reach)


def _of_command(runner: ResultsRunner, name: str | None, timeout: float) -> Profile:
    """Without a filter, all benchmarks share one run."""
    instance, invocation = runner.instance, runner.invocation(name)
    make = partial(profile_command, instance, invocation, timeout)
    return replace(instance.side.once((instance.name, invocation.line), make))


def profile(instance: SuiteInstance, name: str, timeout: float) -> Profile:
    runner = runner_for(instance)
    if isinstance(runner, ResultsRunner):
        return _of_command(runner, name, timeout)
    assert isinstance(runner, GoRunner | CriterionRunner | GoogleRunner)
    side, entry, sources = instance.side, runner.entry(name), Sources.of(instance.side)
    if isinstance(runner, GoRunner):
        runner.binary(entry.program)
    with contextlib.closing(Watcher(side.root)) as watcher:
        started, pace, skip = time.monotonic(), 1.0, None
        try:
            pace = statistics.median(samples_of(runner.run(name, None, SEED, timeout))["time"].values)
        except HarnessSkip as reason:
            skip = str(reason)
        seconds = time.monotonic() - started
        opened, listed = watcher.take(), set(watcher.listed)
    used = {path for each in opened or () if (path := sources.name(each))}
    if isinstance(runner, GoRunner):
        go = side.once((instance.name, GoProfiler, entry.program), partial(GoProfiler, runner, entry.program))
        found = go.profile(entry, go.observe(entry, max(pace, 1e-10), SEED, timeout))
    else:
        native = NativeProfiler(instance, SEED, timeout)
        trace = partial(runner.trace, name, SEED, timeout, addresses=True)
        data = {path for path in used & side.products if not is_program(side.root / path)}
        found = native.profile(Target(trace, runner.busy(name), [entry.program], data))
        used -= native.explained
    found.seconds, found.skip = seconds, skip
    found.reach |= Reach(opened=used, built=used & side.products, listed=sources.listed(listed))
    if opened is None:
        found.reach.partial = "the kernel did not report the files that it opens"
    return found
