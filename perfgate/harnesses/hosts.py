"""Which host serves each harness."""

from perfgate.harnesses.fork_server import ServedHost
from perfgate.harnesses.runners import RUNNERS
from perfgate.harnesses.self_timed_session import SelfTimedHost
from perfgate.harnesses.session import Session, SuiteInstance
from perfgate.workspace.timed_command import CommandHost


def start_host(instance: SuiteInstance, modules: list[str], seed: int, is_trial: bool = False) -> Session:
    if instance.suite.harness == "command":
        return CommandHost(instance)
    if instance.suite.harness in RUNNERS:
        return SelfTimedHost(instance)
    return ServedHost(instance, modules, seed, is_trial)
