"""Harnesses that are programs of their own: they time the calls, and perfgate reads their results."""

from perfgate.measure.harness import Placement
from perfgate.measure.runners.base import Runner
from perfgate.measure.runners.criterion import CriterionRunner
from perfgate.measure.runners.go import GoRunner
from perfgate.measure.runners.google import GoogleRunner
from perfgate.measure.runners.results import ResultsRunner

RUNNERS: dict[str, type[Runner]] = {
    "go": GoRunner,
    "criterion": CriterionRunner,
    "google-benchmark": GoogleRunner,
    "results": ResultsRunner,
}


def runner_for(placement: Placement) -> Runner:
    """One for each suite and side, so that nothing is built twice."""
    side, suite = placement.side, placement.suite
    side.prepare()
    return side.once((placement.name, repr(suite)), lambda: RUNNERS[suite.harness](placement))
