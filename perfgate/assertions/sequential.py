"""When an assertion is decided. Its significance is corrected for repeated testing."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from perfgate.assertions.evaluation import Data, evaluate
from perfgate.assertions.formula import Formula, Operand
from perfgate.common.text import count
from perfgate.model.assertion import DEFAULT_INTERPRETATION, AssertionOutcome, Interpretation

LOOKS = (5, 8, 12, 20, 32, 50, 80)
"""The numbers of runs at which the data may decide."""
FIXED_RUNS = 20
"""For the interpretations whose level does not hold for few runs. They get one look."""
_LUCKY_RUN = 0.3
"""The chance that tied or two-mode noise favours one side by the same step, leaving no variance."""
_SURE = ("shown", "refuted")


@dataclass(eq=False)
class SequentialTest:
    """One assertion while it is measured. `alpha` bounds the chance that a true one is refuted."""

    formula: Formula
    data: Mapping[Operand, Data]
    alpha: float
    allowance: float = math.inf
    """Seconds after which it stops, once it has had its first look."""
    interpretation: Interpretation = DEFAULT_INTERPRETATION
    runs: int | None = None
    """If given, there is one look, after this many."""
    seed: int = 0
    seconds: float = 0.0
    outcome: AssertionOutcome | None = None

    def __post_init__(self) -> None:
        fixed = self.runs or (FIXED_RUNS if self.interpretation != DEFAULT_INTERPRETATION else None)
        tests = sum(1 + (each.relation in ("=", "!=")) for each in self.formula.comparisons if each.operands)
        # Time may run out between two looks, which makes one more.
        self._level = self.alpha / tests / (1 if fixed else len(LOOKS) + 1)
        self._looks = [fixed] if fixed else [size for size in LOOKS if _LUCKY_RUN**size <= self._level]
        self._looks = self._looks or [LOOKS[-1]]
        self.fewest_runs = 2 if fixed else self._looks[0]

    @property
    def measured(self) -> list[Data]:
        """Leaves out what is only compared with a metric that cannot be had."""
        groups = ([self.data[operand] for operand in each.operands] for each in self.formula.comparisons)
        usable = (group for group in groups if not any(each.lacking for each in group))
        return list(dict.fromkeys(each for group in usable for each in group))

    def look(self, rounds: int, is_late: bool) -> None:
        """Sets the outcome, if the test is over."""
        is_late = is_late or (self.seconds > self.allowance and rounds >= self._looks[0])
        is_last = is_late or rounds >= self._looks[-1] or not self.measured
        if not (is_last or rounds in self._looks):
            return
        found = evaluate(self.formula, self.data, self.interpretation, self._level, self.seed)
        is_open = any(claim.evidence not in _SURE and not claim.note for claim in found.comparisons)
        if found.evidence not in _SURE and is_open and not is_last:
            return
        if self.measured and rounds < self.fewest_runs:
            note = f"the budget ran out with {rounds} of the {self.fewest_runs} runs that a decision needs"
            found.outcome, found.evidence, found.notes = "undecided", "undecided", [note]
            for claim in found.comparisons:
                claim.evidence, claim.p = "undecided", None
        elif is_late and found.evidence not in _SURE:
            found.notes.append(f"the budget ran out after {count(rounds, 'run')}")
        found.seconds = round(self.seconds, 3)
        self.outcome = found
