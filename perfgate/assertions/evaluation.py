"""What samples say of a formula."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import get_args

from perfgate.assertions.formula import Comparison, Formula, Linear, Node, Operand
from perfgate.assertions.interpretations import Expression, OperandSamples, PValues, compare
from perfgate.assertions.units import check_units, common_unit
from perfgate.errors import PerfgateError, suggest
from perfgate.metrics import PRIMARY, TRACKED_VALUE
from perfgate.model.assertion import (
    MOST_ALPHA,
    AssertionOutcome,
    Claim,
    Evidence,
    Interpretation,
    OperandSummary,
)
from perfgate.model.samples import Summary

REFUTED, NOT_SHOWN, UNDECIDED, NOT_CONTRADICTED, SHOWN = range(-2, 3)
"""With `and` as the least, `or` as the greatest and `not` as minus, their signs follow Kleene's logic."""
_EVIDENCE: tuple[Evidence, ...] = get_args(Evidence)
LARGEST_VALUE = 1e50
"""Leaves room to square its product with a factor."""


@dataclass(eq=False)
class Data:
    """The samples of one metric of one benchmark. Operands that mean the same share one."""

    benchmark: str
    revision: str | None
    metric: str
    unit: str
    runs: list[Sequence[float]] = field(default_factory=list)
    exact: bool = False
    """It has no noise, so one observation is enough."""
    summary: Summary | None = None
    """How a harness arrived at the first value, if it kept no others."""
    lacking: str | None = None
    """Why there can be no samples here."""

    @property
    def label(self) -> str:
        name = self.benchmark + (f"@{self.revision}" if self.revision else "")
        return name if self.metric in (PRIMARY.name, TRACKED_VALUE.name) else f"{self.metric}({name})"


def pick_metric(formula: Formula, operand: Operand, name: str, wanted: str | None, has: Sequence[str]) -> str:
    """Without a metric, a benchmark stands for its time, or else for the only metric that it has."""
    if wanted in has or (wanted is None and (len(has) == 1 or PRIMARY.name in has)):
        return wanted or (PRIMARY.name if PRIMARY.name in has else has[0])
    if wanted is None:
        message = f"{name} has no time. Name one of its metrics, as in metric(name): {', '.join(has)}."
    else:
        message = f"{name} has no metric '{wanted}'. {suggest(wanted, has)}"
    raise formula.error(message, operand.position)


def evaluate(
    formula: Formula,
    data: Mapping[Operand, Data],
    interpretation: Interpretation,
    alpha: float,
    seed: int = 0,
) -> AssertionOutcome:
    """Each one-sided test is made at the significance level `alpha`."""
    check_settings(interpretation, alpha)
    check_units(formula, lambda operand: data[operand].unit)
    samples = {each: _samples_of(each, seed) for each in {data[operand] for operand in formula.operands}}
    judge = _Judge(formula, data, samples, interpretation, alpha)
    claims = {comparison: judge.claim(comparison) for comparison in formula.comparisons}
    grades = {comparison: _EVIDENCE.index(claim.evidence) + REFUTED for comparison, claim in claims.items()}
    for comparison in _decisive(formula.root, grades):
        claims[comparison].decisive = True
    grade = _grade(formula.root, grades)
    return AssertionOutcome(
        formula=formula.text,
        outcome="holds" if grade > UNDECIDED else "fails" if grade < UNDECIDED else "undecided",
        evidence=_EVIDENCE[grade - REFUTED],
        interpretation=interpretation,
        alpha=alpha,
        comparisons=list(claims.values()),
    )


def check_settings(interpretation: str, alpha: float) -> None:
    if interpretation not in get_args(Interpretation):
        advice = suggest(interpretation, get_args(Interpretation))
        raise PerfgateError(f"There is no interpretation '{interpretation}'. {advice}")
    if not 0 < alpha <= MOST_ALPHA:
        raise PerfgateError(f"The level alpha must be above 0 and at most {MOST_ALPHA}, not {alpha}.")


def _samples_of(data: Data, seed: int) -> OperandSamples:
    samples = OperandSamples(data.label, data.runs, seed, data.exact, data.summary)
    if not all(abs(run).max() < LARGEST_VALUE for run in samples.runs):
        raise PerfgateError(
            f"{data.label} has a value that is not a number under {LARGEST_VALUE:g}. Remove it."
        )
    return samples


def _grade(node: Node, grades: Mapping[Comparison, int]) -> int:
    if isinstance(node, Comparison):
        return grades[node]
    parts = [_grade(part, grades) for part in node.parts]
    return -parts[0] if node.kind == "not" else min(parts) if node.kind == "and" else max(parts)


def _decisive(node: Node, grades: Mapping[Comparison, int]) -> Iterator[Comparison]:
    if isinstance(node, Comparison):
        yield node
        return
    whole = _grade(node, grades)
    for part in node.parts:
        own = _grade(part, grades)
        if node.kind == "not" or own == whole or own * whole > 0:
            yield from _decisive(part, grades)


@dataclass
class _Judge:
    formula: Formula
    data: Mapping[Operand, Data]
    samples: Mapping[Data, OperandSamples]
    interpretation: Interpretation
    alpha: float

    def claim(self, comparison: Comparison) -> Claim:
        used = list(dict.fromkeys(self.data[operand] for operand in comparison.operands))
        claim = Claim(
            text=comparison.text,
            binding=comparison.binding,
            relation=comparison.relation,
            unit=common_unit(self.formula, comparison, lambda operand: self.data[operand].unit),
            evidence="undecided",
            operands=[self._summary(each) for each in used if self.samples[each].runs],
        )
        if len(claim.operands) == len(used):
            claim.left, claim.right = self._mean(comparison.left), self._mean(comparison.right)
        reasons = (each.lacking or self.samples[each].shortfall(self.interpretation) for each in used)
        claim.note = next(filter(None, reasons), None)
        if not claim.note:
            grade, test = self._decide(comparison)
            claim.evidence = _EVIDENCE[grade - REFUTED]
            claim.p = min(test.above, test.below) if used and self.interpretation != "mean" else None
        return claim

    def _decide(self, comparison: Comparison) -> tuple[int, PValues]:
        """As in the paper, every relation is made of `<=`."""
        left, relation, right = comparison.left, comparison.relation, comparison.right
        if relation in ("=", "!="):
            margin = comparison.tolerance.times(-1 if self._mean(comparison.tolerance) < 0 else 1)
            both = self._at_most(left, right.plus(margin)), self._at_most(right.plus(margin.times(-1)), left)
            grade, test = min(both, key=lambda each: (each[0], each[1].above))
        else:
            grade, test = self._at_most(*((left, right) if relation in ("<=", ">") else (right, left)))
        return -grade if relation in ("<", ">", "!=") else grade, test

    def _at_most(self, left: Linear, right: Linear) -> tuple[int, PValues]:
        test = compare(self._side(left), self._side(right), self.interpretation)
        if test.above < self.alpha:
            return REFUTED, test
        return SHOWN if test.below < self.alpha or test.tied else NOT_CONTRADICTED, test

    def _side(self, linear: Linear) -> Expression:
        weights: dict[OperandSamples, float] = {}
        for operand, weight in linear.terms.items():
            samples = self.samples[self.data[operand]]
            weights[samples] = weights.get(samples, 0.0) + weight
        return Expression(list(weights.items()), linear.constant)

    def _mean(self, linear: Linear) -> float:
        return self._side(linear).mean(self.interpretation)

    def _summary(self, data: Data) -> OperandSummary:
        samples = self.samples[data]
        return OperandSummary(
            benchmark=data.benchmark,
            revision=data.revision,
            metric=data.metric,
            unit=data.unit,
            mean=samples.estimate(self.interpretation).mean,
            runs=len(samples.runs),
            observations=samples.observations,
        )
