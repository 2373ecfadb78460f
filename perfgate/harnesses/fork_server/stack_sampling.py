"""Samples the stacks of a Python benchmark as it runs when it is timed, and counts its calls."""

import contextlib
import time
from typing import Literal

from perfgate.harnesses.fork_server import ForkServerHarness
from perfgate.harnesses.fork_server.server import Server
from perfgate.harnesses.profiler import SamplingRequest
from perfgate.harnesses.session import SessionOptions
from perfgate.tracers.python import line_samples
from perfgate.tracers.tracer import SEED, StackSamples
from perfgate.workspace.processes import Failure
from perfgate.workspace.suite_instance import SuiteInstance

_MOST_ATTEMPTS = 4
"""A stack that is read just as Python changes it can crash the process. The samples until then are kept."""


def sample_benchmark(
    harness: ForkServerHarness, instance: SuiteInstance, request: SamplingRequest
) -> StackSamples:
    folder = instance.side.workspace.fresh("samples")
    folder.mkdir()
    with contextlib.ExitStack() as closing:
        servers: list[Server] = []

        def observe(what: Literal["stacks", "calls"], seconds: float) -> bool:
            """Returns whether the process lived through it."""
            if not (servers and servers[-1].is_usable):
                server = Server(harness, instance, SessionOptions([request.module], SEED, stop=request.stop))
                servers.append(closing.enter_context(contextlib.closing(server)))
            try:
                with servers[-1].fork(request.name, request.timeout, SEED) as process:
                    process.observe(what, folder, seconds)
            except Failure:
                return False
            return True

        observe("calls", 0)
        # A benchmark that is good for one call in a process takes many processes.
        end, attempts = time.monotonic() + request.seconds, 0
        while not observe("stacks", request.seconds) or time.monotonic() < end:
            if (attempts := attempts + 1) >= _MOST_ATTEMPTS and time.monotonic() >= end:
                break
    return line_samples.read(folder, instance.side)
