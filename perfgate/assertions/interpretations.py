"""The ways to decide from samples whether one side's expected value is above the other's."""

import math
import zlib
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from perfgate.assertions.bootstrap import Floats, resampled_means
from perfgate.common.text import count
from perfgate.errors import PerfgateError
from perfgate.model.assertion import Interpretation
from perfgate.model.samples import Summary

MOST_BOOTSTRAPPED = 1_000_000
_ROUNDING = 1e-12
"""Differences under this part of the sides' size come from floating point."""


class MeanEstimate(NamedTuple):
    mean: float
    variance: float
    """That of the mean."""
    size: int


class OperandSamples:
    """The runs of one operand, and what each interpretation makes of them."""

    def __init__(
        self,
        name: str,
        runs: Sequence[Sequence[float]],
        seed: int = 0,
        exact: bool = False,
        summary: Summary | None = None,
    ) -> None:
        self.name = name
        self.runs = [np.asarray(run, dtype=np.float64) for run in runs if len(run)]
        self.observations = sum(map(len, self.runs))
        self._spread = None
        if summary and summary.deviation is not None and self.observations == 1:
            self.observations = summary.count
            # A median of normal values varies more than their mean.
            self._spread = summary.deviation**2 * (math.pi / 2 if summary.statistic == "median" else 1)
        self._seed = seed
        self._exact = exact

    def estimate(self, interpretation: Interpretation) -> MeanEstimate:
        return self._pooled if interpretation in ("mean", "welch") else self._by_run

    def shortfall(self, interpretation: Interpretation) -> str | None:
        """Why the data are too few, if they are."""
        if not self.runs:
            return f"{self.name} has no observations"
        if interpretation == "mean" or self.estimate(interpretation).size > 1:
            return None
        if self.observations == 1:
            return None if self._exact else f"{self.name} has 1 observation, and 2 are needed"
        return (
            f"{self.name} has {count(self.observations, 'observation')} from 1 run, and 2 runs are needed "
            "to see how runs differ; the welch interpretation does without"
        )

    @cached_property
    def _pooled(self) -> MeanEstimate:
        values = np.concatenate(self.runs)
        if self._spread is not None:
            return MeanEstimate(float(values[0]), self._spread / self.observations, self.observations)
        return MeanEstimate(float(values.mean()), _variance_of_mean(values), len(values))

    @cached_property
    def _by_run(self) -> MeanEstimate:
        """The paper's (o R² + S²) / (r o), with each run's own o."""
        means = np.array([run.mean() for run in self.runs])
        within = math.fsum(map(_variance_of_mean, self.runs)) / len(means) ** 2
        return MeanEstimate(float(means.mean()), _variance_of_mean(means) + within, len(means))

    @cached_property
    def deviations(self) -> Floats:
        """How far each bootstrap resample's mean lies from the mean."""
        if self.observations > MOST_BOOTSTRAPPED:
            raise PerfgateError(
                f"{self.name} has {self.observations:,} observations, and the bootstrap takes at most "
                f"{MOST_BOOTSTRAPPED:,}. Use another interpretation."
            )
        # Seeded by name, so that an operand has the same resamples wherever it stands in a formula.
        generator = np.random.default_rng([self._seed, zlib.crc32(self.name.encode(errors="replace"))])
        return resampled_means(self.runs, generator) - self._by_run.mean


def _variance_of_mean(values: Floats) -> float:
    return float((values - values[0]).var(ddof=1)) / len(values) if len(values) > 1 else 0.0


class Expression(NamedTuple):
    terms: Sequence[tuple[OperandSamples, float]]
    constant: float = 0.0

    def mean(self, interpretation: Interpretation) -> float:
        scaled = (weight * each.estimate(interpretation).mean for each, weight in self.terms)
        return math.fsum([*scaled, self.constant])


class PValues(NamedTuple):
    above: float
    """The p-value against left <= right."""
    below: float
    """The p-value against left >= right."""
    tied: bool = False
    """The sides are equal, and nothing varies."""


def compare(left: Expression, right: Expression, interpretation: Interpretation) -> PValues:
    """As in the paper, the sides count as independent even where they share an operand."""
    terms = [*left.terms, *((each, -weight) for each, weight in right.terms)]
    estimates = [(each.estimate(interpretation), weight) for each, weight in terms]
    size = abs(left.constant) + abs(right.constant) + sum(abs(w * each.mean) for each, w in estimates)
    difference = left.mean(interpretation) - right.mean(interpretation)
    difference = difference if abs(difference) > _ROUNDING * size else 0.0
    errors = [(abs(weight) * math.sqrt(each.variance), each.size) for each, weight in estimates]
    error = math.hypot(*(own for own, _ in errors))
    if interpretation == "mean" or error <= _ROUNDING * size:
        return PValues(float(difference <= 0), float(difference >= 0), tied=not difference)
    if interpretation == "bootstrap":
        return _bootstrap(terms, difference, _ROUNDING * size)
    from scipy.special import ndtr, stdtr

    statistic = difference / error
    if interpretation == "runs":
        return PValues(float(ndtr(-statistic)), float(ndtr(statistic)))
    if interpretation == "welch":
        freedom = 1 / math.fsum((own / error) ** 4 / (number - 1) for own, number in errors if own)
    else:
        # Welch's estimate of the freedom is too bold far out in the tail, where a gate tests.
        freedom = min(number for own, number in errors if own) - 1
    return PValues(float(stdtr(freedom, -statistic)), float(stdtr(freedom, statistic)))


def _bootstrap(terms: list[tuple[OperandSamples, float]], difference: float, rounding: float) -> PValues:
    # Rolled, so that an operand on both sides is drawn apart; sorted, so that the sides can swap.
    ordered = sorted(terms, key=lambda term: (term[0].name, abs(term[1]), term[1] * difference))
    chance = sum(weight * np.roll(each.deviations, turn) for turn, (each, weight) in enumerate(ordered))
    if not difference:
        return PValues(0.5, 0.5)
    return PValues(
        float(np.mean(chance >= difference - rounding)), float(np.mean(chance <= difference + rounding))
    )
