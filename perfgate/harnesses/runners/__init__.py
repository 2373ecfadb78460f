"""Harnesses that are programs of their own: they time the calls, and perfgate reads their results."""

from perfgate.harnesses.runners.base import Runner
from perfgate.harnesses.runners.criterion import CriterionRunner
from perfgate.harnesses.runners.go import GoRunner
from perfgate.harnesses.runners.google import GoogleRunner
from perfgate.harnesses.runners.results import ResultsRunner
from perfgate.harnesses.session import SuiteInstance

RUNNERS: dict[str, type[Runner]] = {
    "go": GoRunner,
    "criterion": CriterionRunner,
    "google-benchmark": GoogleRunner,
    "results": ResultsRunner,
}


def runner_for(instance: SuiteInstance) -> Runner:
    """One for each suite and side, so that nothing is built twice."""
    side, suite = instance.side, instance.suite
    side.prepare()
    return side.once((instance.name, repr(suite)), lambda: RUNNERS[suite.harness](instance))
