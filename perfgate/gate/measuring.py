"""Measures base against head: with each metric's meters, and within the budget."""

import math
from collections.abc import Sequence

from perfgate.harnesses.session import SuiteSource
from perfgate.metrics import METRICS, metric_named
from perfgate.metrics.judging import MetricRule
from perfgate.model.config import Policy
from perfgate.sampling.experiment import Arm
from perfgate.sampling.paired import PairedExperiment
from perfgate.sampling.scheduler import Scheduler
from perfgate.workspace.suite_instance import SuiteInstance


class BenchmarkExperiment(PairedExperiment):
    """One that knows where its arms run. A benchmark that is new has no instance at base."""

    def __init__(
        self,
        name: str,
        instances: tuple[SuiteInstance | None, SuiteInstance],
        modules: tuple[str, str],
        policy: Policy,
    ) -> None:
        arms = {
            side: Arm(name, SuiteSource(each), modules[side]) for side, each in enumerate(instances) if each
        }
        super().__init__(name, arms, policy, MetricRule(policy))
        self.instances = instances
        self.modules = modules

    @property
    def longest_run(self) -> float:
        may_be_longer = any(metric_named(name).may_lengthen_runs() for name in self.policy.metrics)
        return math.inf if may_be_longer else self.policy.window


def measure(experiments: Sequence[PairedExperiment], alpha: float, scheduler: Scheduler) -> list[str]:
    """Sample sound experiments, each of which may spend `alpha`. Returns warnings."""
    for experiment in experiments:
        experiment.alpha = alpha
        experiment.start_series()
    meterings = [metric.start_metering(experiments, scheduler) for metric in METRICS.values()]
    warnings = _budget_warnings(experiments, scheduler.budget)
    warnings += [warning for metering in meterings for warning in metering.warnings]
    for warning in warnings:
        scheduler.progress.warn(warning)
    scheduler.run(experiments)
    return warnings + [warning for metering in meterings for warning in metering.finish()]


def _budget_warnings(experiments: Sequence[PairedExperiment], budget: float) -> list[str]:
    fix = f"and 'budget' is {budget:g} s. Raise it."
    warnings = [
        f"{each.name} cannot be decided within the budget: it needs about {each.least_seconds:,.1f} s, {fix}"
        for each in experiments
        if each.least_seconds > budget
    ]
    needed = sum(each.least_seconds for each in experiments if each.least_seconds <= budget)
    if needed > budget:
        warnings.append(
            f"Not all benchmarks can be decided within the budget: they need about {needed:,.1f} s, {fix}"
        )
    return warnings
