"""Performance assertions for use in a test. docs/assertions.md describes the language."""

import numbers
import warnings
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, cast

from perfgate.assertions import callables, evaluation
from perfgate.assertions.evaluation import Data, pick_metric
from perfgate.assertions.formula import Formula, Operand
from perfgate.assertions.names import Catalogue
from perfgate.assertions.operands import MeasuredAssertion, decide
from perfgate.assertions.parsing import parse
from perfgate.assertions.sequential import SequentialTest
from perfgate.assertions.units import check_units
from perfgate.common.progress import Progress
from perfgate.errors import PerfgateError
from perfgate.metrics import METRICS, TRACKED_VALUE
from perfgate.model.assertion import DEFAULT_INTERPRETATION, USUAL_ALPHA, AssertionOutcome, Interpretation
from perfgate.model.config import BASE_UNITS
from perfgate.report.assertions import lines
from perfgate.sampling.scheduler import Scheduler

__all__ = ["Prepared", "UndecidedWarning", "assert_performance", "evaluate"]

_OF_CALLS = [name for name, metric in METRICS.items() if metric is not TRACKED_VALUE]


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
    test = SequentialTest(parsed, data, alpha, interpretation=interpretation, seed=seed)
    experiments = [callables.experiment(data, call) for data, call in given.calls.items()]
    scheduler, assertion = Scheduler(budget, Progress()), MeasuredAssertion(test, experiments)
    scheduler.try_out(assertion.operands)
    decide([assertion], scheduler)
    assert test.outcome
    return test.outcome


def _bound(
    target: Callable[..., object] | Prepared, operand: Operand, metric: str
) -> callables.CallableOperand:
    """With the operand's arguments."""
    values = [
        (key, int(value) if isinstance(value, float) and value.is_integer() else value)
        for key, value in operand.arguments
    ]
    function, then = (target.setup, target.call) if isinstance(target, Prepared) else (target, None)
    positional, named = (
        [value for key, value in values if not key],
        {key: value for key, value in values if key},
    )
    return callables.CallableOperand(partial(function, *positional, **named), then, metric)


class _Given:
    def __init__(self, operands: Mapping[str, Measurable]) -> None:
        self.calls: dict[Data, callables.CallableOperand] = {}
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
            if METRICS[metric].needs_meter:
                data.lacking = f"{metric} is not measured for a callable; use `perfgate assert`"
            data = self._data.setdefault((revision, operand.call, metric), data)
            self.calls[data] = _bound(target, operand, metric)
            return data
        name, wanted = Catalogue(known).resolve(formula, operand, f" at {shown}" if shown else "")
        samples = known[name]
        if callable(samples) or isinstance(samples, Prepared):
            return self.find(formula, Operand(name, (), shown, wanted, position=operand.position))
        # Plain samples are one metric, whichever the formula first calls it.
        taken = [metric for at, each, metric in self._data if (at, each) == (revision, name)]
        metrics = (
            samples if isinstance(samples, Mapping) else {[*taken, wanted or TRACKED_VALUE.name][0]: samples}
        )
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
