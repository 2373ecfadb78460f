"""Performance assertions for use in a test. docs/assertions.md describes the language."""

import gc
import numbers
import random
import time
import tracemalloc
import warnings
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, cast

from perfgate.assertions import evaluation
from perfgate.assertions.evaluation import Data, pick_metric
from perfgate.assertions.formula import Formula, Operand
from perfgate.assertions.names import Catalogue
from perfgate.assertions.parsing import parse
from perfgate.assertions.sequential import SequentialTest, pursue
from perfgate.assertions.units import check_units
from perfgate.errors import PerfgateError
from perfgate.model.assertion import DEFAULT_INTERPRETATION, USUAL_ALPHA, AssertionOutcome, Interpretation
from perfgate.model.config import BASE_UNITS
from perfgate.probe.target import Target
from perfgate.probe.timing import Timer
from perfgate.report.assertions import lines

__all__ = ["Prepared", "UndecidedWarning", "assert_performance", "evaluate"]

_WINDOW = 0.005
_OF_CALLS = ("time", "cpu", "memory", "energy", "instructions")


@dataclass(frozen=True)
class Prepared:
    """`setup` gets the formula's parameters, and is not measured. `call` gets what it returns."""

    setup: Callable[..., Any]
    call: Callable[[Any], object]


Samples = Iterable[float] | Iterable[Iterable[float]]
"""In base units: one value for each run, or the values of each run."""
Measurable = Samples | Mapping[str, Samples] | Callable[..., object] | Prepared


class UndecidedWarning(UserWarning):
    """There was too little data to check an assertion."""


def assert_performance(
    formula: str,
    operands: Mapping[str, Measurable],
    *,
    interpretation: Interpretation = DEFAULT_INTERPRETATION,
    alpha: float = USUAL_ALPHA,
    seed: int = 0,
    budget: float = 10.0,
) -> AssertionOutcome:
    """Raises AssertionError if the formula fails, and warns if it is undecided. See `evaluate`."""
    __tracebackhide__ = True
    outcome = evaluate(
        formula, operands, interpretation=interpretation, alpha=alpha, seed=seed, budget=budget
    )
    if outcome.outcome == "fails":
        raise AssertionError("\n".join(lines(outcome)))
    if outcome.outcome == "undecided":
        warnings.warn("\n".join(lines(outcome)), UndecidedWarning, stacklevel=2)
    return outcome


def evaluate(
    formula: str,
    operands: Mapping[str, Measurable],
    *,
    interpretation: Interpretation = DEFAULT_INTERPRETATION,
    alpha: float = USUAL_ALPHA,
    seed: int = 0,
    budget: float = 10.0,
) -> AssertionOutcome:
    """`operands` gives each name, such as "parse" or "parse@v2", a callable or samples, perhaps by metric.

    Callables are measured in this process, in random order, until the formula is decided or `budget`
    seconds have passed.
    """
    evaluation.check_settings(interpretation, alpha)
    parsed, given = parse(formula), _Given(operands)
    data = {operand: given.find(parsed, operand) for operand in parsed.operands}
    check_units(parsed, lambda operand: data[operand].unit)
    if not given.calls:
        return evaluation.evaluate(parsed, data, interpretation, alpha, seed)
    test, generator = (
        SequentialTest(parsed, data, alpha, interpretation=interpretation, seed=seed),
        random.Random(),
    )
    wanted = [each for each in test.measured if each in given.calls]

    def measure(tests: list[SequentialTest], done: int) -> None:
        started = time.monotonic()
        for each in generator.sample(wanted, len(wanted)):
            each.runs.append([given.calls[each].read(each.metric)])
        test.seconds += time.monotonic() - started

    pursue([test], measure, budget)
    assert test.outcome
    return test.outcome


class _Call:
    def __init__(self, target: Callable[..., object] | Prepared, operand: Operand) -> None:
        values = [
            (key, int(value) if isinstance(value, float) and value.is_integer() else value)
            for key, value in operand.arguments
        ]
        first = target.setup if isinstance(target, Prepared) else target
        self._first = partial(first, *(v for k, v in values if not k), **{k: v for k, v in values if k})
        self._then = target.call if isinstance(target, Prepared) else None

    def read(self, metric: str) -> float:
        return self._peak() if metric == "memory" else self._batch(self._number)[metric]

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


class _Given:
    def __init__(self, operands: Mapping[str, Measurable]) -> None:
        self.calls: dict[Data, _Call] = {}
        self._data: dict[tuple[str, str, str], Data] = {}
        self._by_revision: dict[str, dict[str, Measurable]] = {}
        for key, value in operands.items():
            name, _, revision = key.partition("@")
            self._by_revision.setdefault(revision or "head", {})[name] = value

    def find(self, formula: Formula, operand: Operand) -> Data:
        revision = operand.at
        known, shown = self._by_revision.get(revision, {}), None if revision == "head" else revision
        target = known.get(operand.name)
        if callable(target) or isinstance(target, Prepared):
            metric = pick_metric(formula, operand, operand.name, operand.metric, _OF_CALLS)
            data = Data(operand.call, shown, metric, BASE_UNITS.get(metric, ""))
            if metric in ("energy", "instructions"):
                data.lacking = f"{metric} is not measured for a callable; use `perfgate assert`"
            data = self._data.setdefault((revision, operand.call, metric), data)
            self.calls[data] = _Call(target, operand)
            return data
        name, wanted = Catalogue(known).resolve(formula, operand, f" at {shown}" if shown else "")
        samples = known[name]
        if callable(samples) or isinstance(samples, Prepared):
            return self.find(formula, Operand(name, (), shown, wanted, position=operand.position))
        # Plain samples are one metric, whichever the formula first calls it.
        taken = [metric for at, each, metric in self._data if (at, each) == (revision, name)]
        metrics = samples if isinstance(samples, Mapping) else {[*taken, wanted or "value"][0]: samples}
        metric = pick_metric(formula, operand, name, wanted, list(metrics))
        if (revision, name, metric) not in self._data:
            data = Data(name, shown, metric, BASE_UNITS.get(metric, ""), [*_runs(name, metrics[metric])])
            self._data[revision, name, metric] = data
        return self._data[revision, name, metric]


def _runs(name: str, samples: Samples) -> list[list[float]]:
    try:
        runs = [[run] if isinstance(run, numbers.Real) else list(cast(Iterable[Any], run)) for run in samples]
        if all(isinstance(value, numbers.Real) for run in runs for value in run):
            return [[float(value) for value in run] for run in runs]
    except (TypeError, OverflowError):
        pass
    raise PerfgateError(f"'{name}' must be a list of numbers, a list of such lists, or a callable.")
