"""Operands that are Python callables, measured in this process."""

import contextlib
import gc
import tracemalloc
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

from perfgate.assertions.evaluation import Data
from perfgate.assertions.operands import OperandExperiment
from perfgate.harnesses.session import BenchmarkProcess, Session, SessionOptions, Trial
from perfgate.metrics import metric_named
from perfgate.model.config import Policy
from perfgate.probe.target import Target
from perfgate.probe.timing import Timer
from perfgate.sampling.experiment import Arm
from perfgate.workspace.readings import Reading

_WINDOW = 0.005


class CallableOperand(Session, BenchmarkProcess):
    """One metric of a function or, with `then`, of what is done with the function's result.

    There is nothing to load and no process to start, so it is its own session.
    """

    def __init__(
        self, first: Callable[[], object], then: Callable[[Any], object] | None, metric: str
    ) -> None:
        self._first = first
        self._then = then
        self._metric = metric

    def open(self, options: SessionOptions) -> Session:
        return self

    def process(self, name: str, timeout: float, seed: int) -> contextlib.nullcontext[BenchmarkProcess]:
        return contextlib.nullcontext(self)

    def trial(self) -> Trial:
        """It sizes its own batches, at its first run."""
        return Trial(0.0, {})

    def run(self, number: int, seed: int) -> Reading:
        if metric_named(self._metric).is_peak:
            return {self._metric: self._peak()}
        return self._batch(self._number)

    @cached_property
    def _number(self) -> int:
        """Finding it warms the function up. A prepared input may be good for one call only."""
        number = 1
        self._batch(number)
        while not self._then and self._batch(number)["time"] * number < _WINDOW / 2:
            number *= 4
        return number

    def _ready(self) -> Callable[[], object]:
        return partial(self._then, self._first()) if self._then else self._first

    def _batch(self, number: int) -> dict[str, float]:
        # A collection costs by all that the test process holds, so that is kept out of it.
        gc.freeze()
        try:
            return Timer(Target(self._ready(), collects_garbage=False)).batch(number)
        finally:
            gc.unfreeze()

    def _peak(self) -> float:
        call, was_tracing = self._ready(), tracemalloc.is_tracing()
        tracemalloc.start()
        try:
            tracemalloc.reset_peak()
            before = tracemalloc.get_traced_memory()[0]
            call()
            return tracemalloc.get_traced_memory()[1] - before
        finally:
            if not was_tracing:
                tracemalloc.stop()


def experiment(data: Data, call: CallableOperand) -> OperandExperiment:
    operand = OperandExperiment(Arm(data.benchmark, call), data.revision or "head", Policy())
    operand.data[data.metric] = data
    return operand
