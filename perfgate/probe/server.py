"""Loads a suite once, then forks a worker for each benchmark that perfgate asks for."""

from __future__ import annotations

import contextlib
import gc
import os
import sys
import time

from . import heap, meters, seeding
from .channel import Channel
from .target import Failed, Listing, Skip, Target
from .timing import Timer

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn

    from .footprint import Footprint
    from .target import Case

_THREADS_END_WITHIN = 0.02


def main(descriptor: int) -> None:
    channel = Channel(descriptor)
    suite = channel.receive()
    load = __import__(suite["loader"], globals(), level=1).load
    heap.shift(suite["seed"])
    recorder = footprint = None
    if suite["is_trial"]:
        from .footprint import Footprint

        footprint = Footprint()
    if suite["trace"]:
        from .recorder import Recorder

        recorder = Recorder(suite["trace"])
        recorder.begin("load")

    def serve(listing: Listing) -> NoReturn:
        if recorder:
            recorder.end()
        if footprint:
            footprint.end_load()
        # A fork would lose the threads that the imports started, so such a server is its own worker.
        single_use = _has_lasting_threads()
        channel.send(
            modules=listing.modules, broken=listing.broken, skipped=listing.skipped, single_use=single_use
        )
        gc.collect()
        getattr(gc, "freeze", gc.collect)()
        while True:
            request = channel.receive()
            _flush()
            worker = 0 if single_use else os.fork()
            if not worker:
                _work(listing.cases[request["name"]], request, channel, recorder, footprint)
            channel.send(exit=os.waitstatus_to_exitcode(os.waitpid(worker, 0)[1]))

    load(suite, serve)


def _has_lasting_threads() -> bool:
    """Some pools, such as OpenBLAS's, end before a fork and start again later. A trial fork shows it."""
    if "threading" in sys.modules and sys.modules["threading"].active_count() > 1:
        return True
    if meters.threads() == 1:
        return False
    child = os.fork()
    if not child:
        os._exit(0)
    os.waitpid(child, 0)
    deadline = time.monotonic() + _THREADS_END_WITHIN
    while meters.threads() > 1 and time.monotonic() < deadline:
        time.sleep(0.001)
    return meters.threads() > 1


def _work(
    case: Case, request: dict[str, Any], channel: Channel, recorder: Any, footprint: Footprint | None
) -> NoReturn:
    own_pid = os.getpid()
    driven: list[Target] = []

    def drive(target: Target) -> Any:
        if driven:
            raise RuntimeError("The benchmark fixture can be used only once in a test.")
        driven.append(target)
        if recorder:
            from .profiling import Profiling

            return Profiling(target, recorder, request).serve(channel)
        return Timer(target, footprint).serve(channel, request["seed"])

    try:
        with contextlib.suppress(OSError):
            os.setpgid(0, 0)
        channel.send(pid=own_pid)
        seeding.seed(request["seed"])
        heap.shift(request["seed"])
        if recorder:
            recorder.begin("cold", request["seed"])
        if footprint:
            footprint.start_worker()
        case(drive)
        if not driven:
            raise Skip("the test never calls its benchmark fixture")
        last_word: dict[str, Any] = {"done": True}
    except Skip as skip:
        last_word = {"skip": str(skip)}
    except BaseException as error:
        _print_error(error)
        last_word = {"error": True}
    try:
        if os.getpid() == own_pid:
            if recorder:
                recorder.end()
            _flush()
            channel.send(**last_word)
    finally:
        os._exit(0)


def _print_error(error: BaseException) -> None:
    """From the benchmark's own code on."""
    frames, own = error.__traceback__, os.path.dirname(__file__)
    while frames and frames.tb_next and frames.tb_frame.f_code.co_filename.startswith(own):
        frames = frames.tb_next
    with contextlib.suppress(Exception):
        if isinstance(error, Failed):
            print(error, file=sys.stderr)
        else:
            import traceback

            traceback.print_exception(type(error), error, frames)


def _flush() -> None:
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(Exception):
            stream.flush()
