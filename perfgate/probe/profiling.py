"""Profiles a target: a cold call and warm calls for reach, one for work, and untraced ones for time."""

from __future__ import annotations

import contextlib
from time import perf_counter

from .channel import Channel
from .recorder import Recorder
from .target import Target

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_MORE_CALLS = 12
_BRIEF = 0.015
_TOO_LONG_TO_REPEAT = 5.0


def profile(target: Target, recorder: Recorder, channel: Channel) -> Any:
    target.setup()
    start = perf_counter()
    result = target.call()
    seconds = perf_counter() - start
    target.teardown()
    if seconds > recorder.long_run:
        recorder.rename_phase("warm")
        channel.send(seconds=seconds, measures=target.kind, ran_once=True)
        return result

    del result
    target.setup()
    recorder.begin("warm")
    start = perf_counter()
    result = target.call()
    seconds = perf_counter() - start
    recorder.begin("again")
    if target.number != 1:
        # Later calls may take other paths. Failing is no fault if the first used up the set-up.
        with contextlib.suppress(Exception):
            for _ in range(min(_MORE_CALLS, max(int(_BRIEF / max(seconds, 1e-6)), target.has_setup))):
                target.call()
    recorder.begin("cold")
    target.teardown()

    if seconds < _TOO_LONG_TO_REPEAT:
        target.setup()
        recorder.begin("sample")
        calls, start = 0, perf_counter()
        with contextlib.suppress(Exception):
            while not calls or (target.number != 1 and perf_counter() - start < _BRIEF):
                calls += 1
                target.call()
        seconds = (perf_counter() - start) / calls
        recorder.begin("cold")
        target.teardown()
    channel.send(seconds=seconds, measures=target.kind, ran_once=False)
    return result
