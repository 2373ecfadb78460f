"""Which host serves each harness."""

from perfgate.measure.command import CommandHost
from perfgate.measure.harness import Host, Placement
from perfgate.measure.runners import RUNNERS
from perfgate.measure.self_timed import SelfTimedHost
from perfgate.measure.served import ServedHost


def start_host(placement: Placement, modules: list[str], seed: int, is_trial: bool = False) -> Host:
    if placement.suite.harness == "command":
        return CommandHost(placement)
    if placement.suite.harness in RUNNERS:
        return SelfTimedHost(placement)
    return ServedHost(placement, modules, seed, is_trial)
