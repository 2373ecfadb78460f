"""Samples the stacks of a command, with whichever sampler sees the repository's code in it."""

import contextlib
import time

from perfgate.probe.line_sampler import CALLS, SAMPLES
from perfgate.tracers.native.tracer import NativeTracer
from perfgate.tracers.node import tracer as node_tracer
from perfgate.tracers.node.reports import WITHOUT_INLINING, NodeReports
from perfgate.tracers.python import line_samples
from perfgate.tracers.tracer import GRACE, SEED, Frame, Stack, StackSamples
from perfgate.workspace.processes import Failure
from perfgate.workspace.suite_instance import SuiteInstance
from perfgate.workspace.timed_command import Invocation, execute

_UNSAMPLED = Frame("", "(start-up and other programs)", 0)


def sample_command(
    instance: SuiteInstance, invocation: Invocation, seconds: float, timeout: float
) -> StackSamples:
    side = instance.side
    side.prepare()
    node, folder = NodeReports(side), side.workspace.fresh("samples")
    folder.mkdir()
    env = (
        node.environment(side.environment(instance.suite), "sample")
        | WITHOUT_INLINING
        | {SAMPLES: str(folder)}
    )
    started, runs = time.monotonic(), 0
    while not runs or time.monotonic() < started + seconds:
        execute(instance, invocation._replace(env=env), SEED, timeout, grace=GRACE)
        runs += 1
    elapsed = time.monotonic() - started
    stacks = node_tracer.sampled_stacks(node, side)
    if any(each.charged for each in stacks):
        return StackSamples.of_counts(stacks)
    if side.products:
        native = NativeTracer(instance).sample(invocation, elapsed / runs, timeout, seconds)
        if 2 * sum(each.weight for each in native.stacks if each.charged) > native.size:
            return native
    if any(folder.iterdir()):
        with contextlib.suppress(Failure):
            execute(instance, invocation._replace(env={CALLS: str(folder)}), SEED, timeout, grace=GRACE)
    python = line_samples.read(folder, side)
    rest = max(elapsed - sum(each.weight for each in python.stacks), 0)
    stacks = [*python.stacks, Stack((_UNSAMPLED,), rest, (), (0,))]
    return StackSamples(stacks, max(python.size, runs), python.calls)
