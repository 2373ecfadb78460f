"""From formulas to outcomes, by measuring: names first, then a trial, then rounds."""

import random
import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from perfgate.assertions.evaluation import Data, pick_metric
from perfgate.assertions.formula import Formula, FormulaError, Operand
from perfgate.assertions.operands import Rounds, Subject
from perfgate.assertions.parsing import parse
from perfgate.assertions.revisions import ListedRevision, ListedRevisions
from perfgate.assertions.sequential import SequentialTest, pursue
from perfgate.assertions.units import check_units
from perfgate.common.progress import Progress
from perfgate.common.quantities import seconds
from perfgate.common.text import some
from perfgate.config.policy import policy_for
from perfgate.harnesses.session import SuiteInstance
from perfgate.metrics.energy.meter import can_meter
from perfgate.metrics.energy.rapl import Rapl
from perfgate.metrics.energy.zones import Unavailable
from perfgate.metrics.instructions import counting_for
from perfgate.model.assertion import DEFAULT_INTERPRETATION, AssertionOutcome, Interpretation
from perfgate.model.config import BASE_UNITS, METRICS, Config
from perfgate.workspace.processes import Failure

_PYTHON_AND_COMMANDS = ("command", "asv", "pytest")
_ASV_UNITS = {r"[Tt]ime(raw)?[A-Z_]": "s", r"(peakmem|PeakMem|[Mm]em)[A-Z_]": "B"}


class _Use(NamedTuple):
    subject: Subject
    metric: str | None


class Measuring:
    """`policy` gives the budgets, timeouts and windows."""

    def __init__(self, stages: ListedRevisions, policy: Config, progress: Progress) -> None:
        self._stages = stages
        self._policy = policy
        self._progress = progress
        self._subjects: dict[tuple[ListedRevision, str], Subject] = {}

    def carry_out(
        self,
        formulas: Sequence[str],
        alpha: float,
        *,
        dropped: Collection[str] = (),
        interpretation: Interpretation = DEFAULT_INTERPRETATION,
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
        subjects = list(dict.fromkeys(use.subject for each in uses.values() for use in each.values()))
        rounds = Rounds(subjects, self._progress, random.Random())
        rounds.try_out()
        tests = []
        for text, used in uses.items():
            if broken := next((use.subject for use in used.values() if use.subject.trouble), None):
                outcomes[text] = broken.error(text)
                continue
            formula = parse(text)
            data = {operand: _data(formula, operand, use) for operand, use in used.items()}
            check_units(formula, {operand: each.unit for operand, each in data.items()}.__getitem__)
            allowance = max(use.subject.policy.benchmark_budget for use in used.values())
            tests.append(SequentialTest(formula, data, alpha, allowance, interpretation, runs, seed))
        budget = seconds(self._policy.budget)
        for test in tests:
            # It would only starve the others.
            if (needed := test.fewest_runs * rounds.least_seconds(test)) > budget:
                note = f"it needs about {needed:,.1f} s, and 'budget' is {budget:g} s. Raise it."
                test.outcome = AssertionOutcome(formula=test.formula.text, outcome="undecided", notes=[note])
        pursue(tests, rounds.measure, budget)
        outcomes |= {test.formula.text: test.outcome for test in tests}
        return [outcome for text in formulas if (outcome := outcomes[text])]

    def _resolve(self, formula: Formula, is_dropped: bool) -> dict[Operand, _Use] | AssertionOutcome:
        uses = {}
        for operand in formula.operands:
            stage = None
            try:
                stage = self._stages.of(formula, operand)
                uses[operand] = self._use(formula, operand, stage)
            except FormulaError as error:
                outcome = AssertionOutcome(formula=formula.text, outcome="error", notes=[error.cause])
                if stage and stage.may_hide(operand):
                    outcome.notes.append(
                        f"it may be in {some(stage.broken)}, which could not be built or loaded"
                    )
                    outcome.output = "\n".join(stage.broken.values())[-4000:]
                elif is_dropped:
                    outcome.outcome = "removed"
                    outcome.notes.insert(0, "this change removes it, and it can no longer be evaluated")
                else:
                    raise
                return outcome
        check_units(formula, lambda operand: _expected_unit(uses[operand]))
        return uses

    def _use(self, formula: Formula, operand: Operand, stage: ListedRevision) -> _Use:
        side = stage.side
        where = f" at {side.label}" * (side.label != "head")
        name, metric = stage.catalogue(operand).resolve(formula, operand, where)
        suite = stage.suite_of[name]
        instance = SuiteInstance(side, suite, side.config.benchmarks[suite])
        if metric and instance.suite.harness in _PYTHON_AND_COMMANDS:
            pick_metric(formula, operand, name, metric, METRICS)
        subject = Subject(name, instance, stage.module_of[name], policy_for(self._policy, suite, name))
        return _Use(self._subjects.setdefault((stage, name), subject), metric)


def _expected_unit(use: _Use) -> str:
    """As far as it is known without running anything."""
    harness = use.subject.instance.suite.harness
    if use.metric:
        return BASE_UNITS.get(use.metric, "")
    if harness == "asv":
        function = use.subject.name.partition("(")[0].rpartition(".")[2]
        return next((unit for pattern, unit in _ASV_UNITS.items() if re.match(pattern, function)), "")
    return "s" if harness in _PYTHON_AND_COMMANDS else ""


def _data(formula: Formula, operand: Operand, use: _Use) -> Data:
    subject, label = use.subject, use.subject.instance.side.label
    assert subject.trial
    units, revision = subject.trial.units, None if label == "head" else label
    if use.metric in ("energy", "instructions") and use.metric not in units:
        unit = BASE_UNITS.get(use.metric, "")
        lacking = _start_metering(subject) if use.metric == "energy" else _start_counting(subject)
        if lacking:
            return Data(subject.name, revision, use.metric, unit, lacking=lacking)
        units = units | {use.metric: unit}
    metric = pick_metric(formula, operand, subject.name, use.metric, list(units))
    return subject.data.setdefault(metric, Data(subject.name, revision, metric, units[metric]))


def _start_metering(subject: Subject) -> str | None:
    """Returns the reason if its energy cannot be read."""
    assert subject.trial
    if not can_meter(subject.instance.suite.harness, subject.trial):
        return f"energy is not measured for a benchmark of the kind of {subject.name}"
    try:
        subject.meter = subject.meter or Rapl()
    except Unavailable as unavailable:
        return f"energy cannot be measured here: {unavailable}"
    return None


def _start_counting(subject: Subject) -> str | None:
    """Returns the reason if the machine cannot count."""
    try:
        asking = replace(subject.policy, requested=frozenset({"instructions"}))
        subject.counting = counting_for(subject.instance.suite.harness, asking)
    except Failure:
        return "instructions cannot be counted here: install valgrind"
    return None
