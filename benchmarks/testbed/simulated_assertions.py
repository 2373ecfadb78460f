"""An assertion on simulated operands, under the real scheduler."""

import contextlib
import math

from perfgate.assertions.evaluation import Data
from perfgate.assertions.operands import MeasuredAssertion, OperandExperiment, decide
from perfgate.assertions.parsing import parse
from perfgate.assertions.sequential import SequentialTest
from perfgate.common.progress import Progress
from perfgate.harnesses.session import BenchmarkProcess, Session, Trial
from perfgate.model.config import Policy
from perfgate.sampling.experiment import Arm
from perfgate.sampling.scheduler import Scheduler


class Operand(Session, BenchmarkProcess):
    """Each process makes one run, as a command does."""

    def __init__(self, name, draw):
        self._name, self._draw = name, draw

    def open(self, options):
        return self

    def process(self, name, timeout, seed):
        return contextlib.nullcontext(self)

    def trial(self):
        return Trial(0.01, {"time": "s"})

    def run(self, number, seed):
        return {"time": self._draw(self._name)}


def simulate(text, draw, alpha, budget=math.inf, generator=None):
    """`draw` gives the next time of a benchmark, by its name."""
    formula = parse(text)
    data = {operand: Data(operand.call, None, "time", "s") for operand in formula.operands}
    experiments = []
    for each in data.values():
        experiments.append(
            OperandExperiment(Arm(each.benchmark, Operand(each.benchmark, draw)), "head", Policy())
        )
        experiments[-1].data["time"] = each
    assertion = MeasuredAssertion(SequentialTest(formula, data, alpha), experiments)
    scheduler = Scheduler(budget, Progress(), generator)
    scheduler.try_out(experiments)
    decide([assertion], scheduler)
    return assertion.test.outcome
