"""From formulas to outcomes, by measuring: names first, then a trial, then rounds."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from perfgate.assertions.evaluation import Data, pick_metric
from perfgate.assertions.formula import Formula, FormulaError, Operand
from perfgate.assertions.operands import MeasuredAssertion, OperandExperiment, decide
from perfgate.assertions.parsing import parse
from perfgate.assertions.revisions import ListedRevision, ListedRevisions
from perfgate.assertions.sequential import SequentialTest
from perfgate.assertions.units import check_units
from perfgate.common.progress import Progress
from perfgate.common.quantities import seconds
from perfgate.common.text import some
from perfgate.config.policy import policy_for
from perfgate.harnesses import harness_named
from perfgate.harnesses.session import SuiteSource
from perfgate.metrics import METRICS, metric_named
from perfgate.metrics.metric import Unmeasurable
from perfgate.model.assertion import DEFAULT_INTERPRETATION, AssertionOutcome, Interpretation
from perfgate.model.config import BASE_UNITS, Config
from perfgate.sampling.experiment import Arm
from perfgate.sampling.scheduler import Scheduler
from perfgate.workspace.suite_instance import SuiteInstance


class _Use(NamedTuple):
    experiment: OperandExperiment
    metric: str | None
    usual_unit: str
    """As far as it is known without running anything."""


class AssertionMeasurer:
    """`policy` gives the budgets, timeouts and windows."""

    def __init__(self, listed_revisions: ListedRevisions, policy: Config, progress: Progress) -> None:
        self._revisions = listed_revisions
        self._policy = policy
        self._progress = progress
        self._experiments: dict[tuple[ListedRevision, str], OperandExperiment] = {}

    def carry_out(
        self,
        formulas: Sequence[str],
        alpha: float,
        *,
        dropped: Collection[str] = (),
        interpretation: Interpretation = DEFAULT_INTERPRETATION,
        own_interpretations: Mapping[str, Interpretation] = {},
        runs: int | None = None,
        seed: int = 0,
    ) -> list[AssertionOutcome]:
        """Each formula may spend `alpha`. Raises FormulaError, before measuring, for one that is wrong."""
        outcomes: dict[str, AssertionOutcome | None] = {}
        uses: dict[str, dict[Operand, _Use]] = {}
        for formula in [parse(text) for text in formulas]:
            found = self._resolve(formula, formula.text in dropped)
            if isinstance(found, AssertionOutcome):
                outcomes[formula.text] = found
            else:
                uses[formula.text] = found
        experiments = list(dict.fromkeys(use.experiment for each in uses.values() for use in each.values()))
        for experiment in experiments:
            experiment.namesakes = [each for each in experiments if each.benchmark == experiment.benchmark]
        scheduler = Scheduler(seconds(self._policy.budget), self._progress)
        scheduler.try_out(experiments)
        tests = []
        for text, used in uses.items():
            if broken := next((use.experiment for use in used.values() if use.experiment.failures), None):
                outcomes[text] = broken.error(text)
                continue
            formula = parse(text)
            data = {operand: _data(formula, operand, use) for operand, use in used.items()}
            check_units(formula, {operand: each.unit for operand, each in data.items()}.__getitem__)
            allowance = max(use.experiment.policy.benchmark_budget for use in used.values())
            chosen = own_interpretations.get(text, interpretation)
            tests.append(SequentialTest(formula, data, alpha, allowance, chosen, runs, seed))
        assertions = [MeasuredAssertion(test, experiments) for test in tests]
        for each in assertions:
            # It would only starve the others.
            if (needed := each.least_seconds) > scheduler.budget:
                note = f"it needs about {needed:,.1f} s, and 'budget' is {scheduler.budget:g} s. Raise it."
                each.test.outcome = AssertionOutcome(
                    formula=each.test.formula.text, outcome="undecided", notes=[note]
                )
        decide(assertions, scheduler)
        outcomes |= {test.formula.text: test.outcome for test in tests}
        return [outcome for text in formulas if (outcome := outcomes[text])]

    def _resolve(self, formula: Formula, is_dropped: bool) -> dict[Operand, _Use] | AssertionOutcome:
        uses = {}
        for operand in formula.operands:
            listed = None
            try:
                listed = self._revisions.of(formula, operand)
                uses[operand] = self._use(formula, operand, listed)
            except FormulaError as error:
                outcome = AssertionOutcome(formula=formula.text, outcome="error", notes=[error.cause])
                if listed and listed.may_hide(operand):
                    outcome.notes.append(
                        f"it may be in {some(listed.broken)}, which could not be built or loaded"
                    )
                    outcome.output = "\n".join(listed.broken.values())[-4000:]
                elif is_dropped:
                    outcome.outcome = "removed"
                    outcome.notes.insert(0, "this change removes it, and it can no longer be evaluated")
                else:
                    raise
                return outcome
        check_units(formula, lambda operand: uses[operand].usual_unit)
        return uses

    def _use(self, formula: Formula, operand: Operand, listed: ListedRevision) -> _Use:
        side = listed.side
        where = "" if side.label == "head" else f" at {side.label}"
        name, metric = listed.catalogue(operand).resolve(formula, operand, where)
        suite = listed.suite_of[name]
        instance = SuiteInstance(side, suite, side.config.benchmarks[suite])
        harness = harness_named(instance.suite.harness)
        if metric and not harness.reports_own_metrics:
            pick_metric(formula, operand, name, metric, list(METRICS))
        arm = Arm(name, SuiteSource(instance), listed.module_of[name])
        experiment = OperandExperiment(arm, side.label, policy_for(self._policy, suite, name))
        unit = BASE_UNITS.get(metric, "") if metric else harness.usual_unit(name)
        return _Use(self._experiments.setdefault((listed, name), experiment), metric, unit)


def _data(formula: Formula, operand: Operand, use: _Use) -> Data:
    experiment = use.experiment
    units, revision = (
        experiment.trials[0].units,
        None if experiment.revision == "head" else experiment.revision,
    )
    if use.metric and use.metric not in units and (wanted := metric_named(use.metric)).needs_meter:
        try:
            experiment.meters[wanted.name] = experiment.meters.get(wanted.name) or wanted.meter(experiment)
        except Unmeasurable as reason:
            return Data(experiment.benchmark, revision, wanted.name, use.usual_unit, lacking=str(reason))
        units = units | {wanted.name: use.usual_unit}
    metric = pick_metric(formula, operand, experiment.benchmark, use.metric, list(units))
    return experiment.data.setdefault(metric, Data(experiment.benchmark, revision, metric, units[metric]))
