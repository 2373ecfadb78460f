"""Lists and profiles the benchmarks of a harness that times itself."""

import contextlib
import statistics
import time
from functools import partial

from msgspec.structs import replace

from perfgate.measure.contest import USUAL_TIMEOUT
from perfgate.measure.harness import Placement
from perfgate.measure.processes import HarnessSkip
from perfgate.measure.runners import runner_for
from perfgate.measure.runners.criterion import CriterionRunner
from perfgate.measure.runners.go import GoRunner
from perfgate.measure.runners.google import GoogleRunner
from perfgate.measure.runners.results import ResultsRunner
from perfgate.measure.self_timed import samples_of
from perfgate.measure.watcher import Watcher
from perfgate.model.profile import Inventory, Profile, Reach
from perfgate.profiles.commands import profile_command
from perfgate.profiles.coverage import Sources
from perfgate.profiles.go import GoProfiler
from perfgate.profiles.native.binary import is_program
from perfgate.profiles.native.profiler import NativeProfiler, Target
from perfgate.profiles.records import SEED


def inventory(placement: Placement) -> Inventory:
    runner = runner_for(placement)
    modules = {f"{placement.name}/{name}": entry.module for name, entry in runner.listing.entries.items()}
    reach = Reach()
    # Any part of a command may add results. The other harnesses' sources show whether they can.
    if isinstance(runner, ResultsRunner) and (placement.suite.profile or placement.suite.profiler == "none"):
        reach.gaps.add("its command decides which benchmarks there are")
    elif isinstance(runner, ResultsRunner):
        reach = _of_command(runner, None, USUAL_TIMEOUT).reach
    return Inventory(modules=modules, broken=runner.listing.broken, reach=reach)


def _of_command(runner: ResultsRunner, name: str | None, timeout: float) -> Profile:
    """Without a filter, all benchmarks share one run."""
    placement, invocation = runner.placement, runner.invocation(name)
    make = partial(profile_command, placement, invocation, timeout)
    return replace(placement.side.once((placement.name, invocation.line), make))


def profile(placement: Placement, name: str, timeout: float) -> Profile:
    runner = runner_for(placement)
    if isinstance(runner, ResultsRunner):
        return _of_command(runner, name, timeout)
    assert isinstance(runner, GoRunner | CriterionRunner | GoogleRunner)
    side, entry, sources = placement.side, runner.entry(name), Sources.of(placement.side)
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
        go = side.once(
            (placement.name, GoProfiler, entry.program), partial(GoProfiler, runner, entry.program)
        )
        found = go.profile(entry, go.observe(entry, max(pace, 1e-10), SEED, timeout))
    else:
        native = NativeProfiler(placement, SEED, timeout)
        trace = partial(runner.trace, name, SEED, timeout, addresses=True)
        data = {path for path in used & side.products if not is_program(side.root / path)}
        found = native.profile(Target(trace, runner.busy(name), [entry.program], data))
        used -= native.explained
    found.seconds, found.skip = seconds, skip
    found.reach |= Reach(opened=used, built=used & side.products, listed=sources.listed(listed))
    if opened is None:
        found.reach.partial = "the kernel did not report the files that it opens"
    return found
