"""Finds out whether a command runs for a fixed time, as a harness does. Its time then shows no slowdown."""

from perfgate.model.profile import Profile
from perfgate.tracers.command import LONG_RUN
from perfgate.tracers.tracer import SEED
from perfgate.workspace.processes import Failure
from perfgate.workspace.suite_instance import SuiteInstance
from perfgate.workspace.timed_command import THROTTLED_SHARE, Invocation, execute

_SHORTEST = 0.3
"""Seconds. No harness is done sooner."""
_CALIBRATING_PACKAGES = {"pyperf"}
"""These may spend most of a short run on starting processes, which hides what they do."""


def runs_for_fixed_time(
    instance: SuiteInstance, invocation: Invocation, profile: Profile, timeout: float
) -> bool:
    """Given less of a processor, a program with fixed work takes longer, and this kind does less."""
    if profile.reach.distributions & _CALIBRATING_PACKAGES:
        return True
    if not _SHORTEST < profile.seconds < LONG_RUN:
        return False
    far_less = (1 + THROTTLED_SHARE) / 2
    try:
        throttled = execute(instance, invocation, SEED, timeout / THROTTLED_SHARE, is_throttled=True)
        if throttled.wall > profile.seconds / far_less:
            return False
        usual = execute(instance, invocation, SEED, timeout)
    except Failure:
        return False  # It cannot bear to be paused, and its trial will show whether it runs at all.
    is_busy = usual.reading["cpu"] > usual.reading["time"] / 2
    is_as_long = throttled.wall < usual.wall / far_less
    return is_busy and is_as_long and throttled.reading["cpu"] < usual.reading["cpu"] * far_less
