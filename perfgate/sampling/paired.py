"""One benchmark at base and at head: its pairs as they accumulate, and what to take next."""

import random
import statistics
from collections.abc import Mapping, Sequence
from typing import Protocol

from perfgate.model.config import Policy
from perfgate.model.results import Group, Series
from perfgate.sampling.experiment import Arm, BlockSample, Experiment
from perfgate.stats import screen
from perfgate.stats.sequential import (
    FALSE_ALARM_RATE,
    LOOKS,
    PAIRS_TO_CLEAR_TAIL,
    MetricDecision,
    processes_needed,
)
from perfgate.workspace.processes import Failure
from perfgate.workspace.readings import Reading

BASE, HEAD = 0, 1
_LEANING_BUDGET = 3
"""A benchmark that leans towards a regression may take this many times its budget."""
_PAIRS_A_PROCESS = PAIRS_TO_CLEAR_TAIL // LOOKS[0]
_FEWEST_PAIRS = 3
_MOST_BLOCKS_A_SESSION = 3
_SPIKE = 4
"""In thresholds: a little less than the least that the test of the tail counts."""
_FAILURES_FORGIVEN = 4
_QUICK_FAILURE = 10.0
"""Seconds. What takes longer to fail is not tried again."""


class Turns:
    """Of every two pairs, each side starts one."""

    def __init__(self) -> None:
        self._starters: list[int] = []

    def next(self, generator: random.Random) -> tuple[int, int]:
        self._starters = self._starters or generator.sample((BASE, HEAD), 2)
        first = self._starters.pop()
        return first, 1 - first


class StoppingRule(Protocol):
    """What the metrics make of the samples."""

    def counted(self, metric: str, pairs: Group) -> Group:
        """Those of one process's pairs that tell something new."""

    def typical_change(self, series: Mapping[str, Series], metric: str, pairs: Group) -> float:
        """The median change for the worse in some of a metric's pairs, in units of its threshold."""

    def is_noisy(self, series: Mapping[str, Series], pairs: Sequence[tuple[Reading, Reading]]) -> bool:
        """Whether one process's pairs disagree so much that it should make more, whatever their centre."""

    def gated(self, series: Mapping[str, Series]) -> list[str]: ...

    def needs_many_pairs(self, series: Mapping[str, Series]) -> bool:
        """Whether a test for rare slow runs is among those to be passed."""

    def judge(
        self, series: Mapping[str, Series], alpha: float, earlier: Mapping[str, MetricDecision]
    ) -> dict[str, MetricDecision]: ...


class PairedExperiment(Experiment):
    """Without an arm at base, head is only tried."""

    def __init__(self, name: str, arms: Mapping[int, Arm], policy: Policy, rule: StoppingRule) -> None:
        super().__init__(name, arms, policy)
        self._rule = rule
        self.alpha = FALSE_ALARM_RATE
        self.series: dict[str, Series] = {}
        self.decisions: dict[str, MetricDecision] = {}
        """As of the last look."""
        self.forgiven: list[Failure] = []
        """The failures of base after which it was tried again."""
        self.pairs = 0
        self.is_leaning = False
        """Undecided, and worse than half the threshold so far."""
        self.screening: screen.Screening | None = None
        """Set it to "open", before sampling, for a benchmark that does the same work on both sides."""
        self._processes_a_look = 1
        self._changes: list[float] = []
        """For each pair of processes, the worst metric's change, in thresholds."""
        self._is_settled = False
        self._start_seconds = 0.0
        self._pairs_for_the_tail = 0
        self._turns = Turns()

    @property
    def is_sound(self) -> bool:
        return len(self.trials) == 2 and not self.failures

    @property
    def is_settled(self) -> bool:
        return self._is_settled

    def give_up(self) -> None:
        """No metric that gates it can be read."""
        self._is_settled = True

    @property
    def is_self_contained(self) -> bool:
        trials = self.trials.values()
        return self.is_sound and not self.policy.alone and all(trial.is_self_contained for trial in trials)

    @property
    def can_run_in_parallel(self) -> bool:
        return self.is_self_contained and not self.active_meters

    @property
    def is_urgent(self) -> bool:
        return self.is_leaning or self.processes < LOOKS[1]

    @property
    def suspicion(self) -> float:
        """Before the first pair, the trials are all that there is to go by."""
        if self._changes:
            return statistics.median(self._changes)
        return (
            self.trials[HEAD].seconds / max(self.trials[BASE].seconds, 1e-10) - 1
        ) / self.policy.usual_threshold

    def wants_fresh_sessions(self, blocks: int) -> bool:
        """Processes that are forked from one session share its memory layout, and so some of their luck.

        Every slow pair of processes ends its sessions, so a regression rests on independent ones.
        """
        if _lack_only_the_tail(self.decisions):
            return self._changes[-1] > _SPIKE
        return self.screening == "open" or blocks >= _MOST_BLOCKS_A_SESSION or self._changes[-1] > 0.5

    @property
    def seconds_per_process(self) -> float:
        if self.processes:
            return self.seconds / self.processes
        return (_PAIRS_A_PROCESS + 1 if self.trials[HEAD].warm_up else 1) * self.pair_seconds

    @property
    def processes_to_decide(self) -> int:
        if self.screening == "open":
            return screen.FEWEST_LOOKS * self._processes_a_look
        return max(self.least_processes - self.processes, 2)

    @property
    def pair_seconds(self) -> float:
        return self.number * sum(trial.seconds for trial in self.trials.values())

    @property
    def least_processes(self) -> int:
        return processes_needed(self.alpha / max(len(self.series), 1))

    @property
    def least_seconds(self) -> float:
        """What the earliest possible decision costs."""
        return self.least_processes * (2 if self.trials[HEAD].warm_up else 1) * self.pair_seconds

    @property
    def allowance(self) -> float:
        """Seconds for the timed runs, and as many for each meter's, so that none starves another."""
        return self.policy.benchmark_budget * (_LEANING_BUDGET if self.is_leaning else 1)

    def wants_more(self, budget: float) -> bool:
        if self.is_settled or self.processes >= LOOKS[-1]:
            return False
        if self.least_seconds > budget:
            return False  # It would only starve the others.
        timed = self.seconds - sum(meter.seconds for meter in self.meters.values())
        return timed < self.allowance or self.processes < self.least_processes

    def next_runs(self, most: int, load_seconds: float, generator: random.Random) -> list[tuple[int, ...]]:
        if self.screening == "open":
            pairs = min(most, screen.PAIRS_A_LOOK)
            self._processes_a_look = screen.PAIRS_A_LOOK // pairs
        elif self.screening == "failed" and self._is_quick and not self.decisions:
            pairs = min(most, screen.PAIRS_A_LOOK)
        else:
            pairs = self._pairs_to_take(most, load_seconds)
        worth = int(2 * self.trials[HEAD].seconds_a_process / max(self.pair_seconds, 1e-9))
        return [self._turns.next(generator) for _ in range(max(pairs, min(most, worth)))]

    def further_runs(
        self, runs: Sequence[Mapping[int, Reading]], most: int, generator: random.Random
    ) -> list[tuple[int, ...]]:
        """Two more pairs cost less than the further processes that one noisy process would call for."""
        if not (self._is_quick and _FEWEST_PAIRS <= len(runs) <= most - 2):
            return []
        if not self._rule.is_noisy(self.series, [(run[BASE], run[HEAD]) for run in runs]):
            return []
        turns = Turns()
        return [turns.next(generator), turns.next(generator)]

    @property
    def _is_quick(self) -> bool:
        return self.pair_seconds * PAIRS_TO_CLEAR_TAIL < self.policy.benchmark_budget / 2

    def _pairs_to_take(self, most: int, load_seconds: float) -> int:
        """Enough to clear the tail at the first look."""
        if not (self._is_quick and self._rule.needs_many_pairs(self.series)):
            return 1
        if not self.decisions:
            return min(most, _PAIRS_A_PROCESS)
        # Whether processes or runs are the noisier, half the time on each is at worst twice the best split.
        balanced = int((load_seconds + self._start_seconds) / max(self.pair_seconds, 1e-9))
        # The next look is at least two processes away.
        return min(most, max(balanced, self._pairs_for_the_tail // 2 + _FEWEST_PAIRS))

    def forgive(self, arm: int, seconds: float) -> bool:
        """Go on after base alone has failed: a flaky base must not hide a regression."""
        failure = self.failures.get(BASE)
        if HEAD in self.failures or not isinstance(failure, Failure) or seconds > _QUICK_FAILURE:
            return False
        if len(self.forgiven) >= _FAILURES_FORGIVEN + self.processes:
            return False
        self.forgiven.append(failure)
        del self.failures[BASE]
        return True

    def start_series(self) -> None:
        """One for each metric that base's trial gave. Those that head's does not match say so."""
        base, head = self.trials[BASE], self.trials[HEAD]
        self.series = {}
        for metric, unit in base.units.items():
            if metric in self.policy.requested or metric not in base.incidental:
                self.series[metric] = Series(unit, higher_is_better=metric in head.higher_is_better)
                if metric not in head.units:
                    self.series[metric].missing = "head no longer reports it"
                elif head.units[metric] != unit:
                    self.series[metric].missing = f"its unit changed from '{unit}' to '{head.units[metric]}'"

    def add(self, sample: BlockSample) -> None:
        self.pairs += len(sample.runs)
        self._start_seconds = sample.start_seconds
        for metric, series in self.series.items():
            if values := sample.metered.get(metric):
                series.groups.append([(values[BASE], values[HEAD])])
                continue
            whole = [run for run in sample.runs if metric in run[BASE] and metric in run[HEAD]]
            if whole and not series.missing:
                pairs = [(run[BASE][metric], run[HEAD][metric]) for run in whole]
                series.groups.append(self._rule.counted(metric, pairs))
        latest = (self._change(metric, slice(-1, None)) for metric in self._measured_metrics())
        self._changes.append(max(latest, default=0))
        if self.screening == "cleared":
            return  # By another parallel worker, while these processes ran.
        if self.processes in LOOKS:
            self._look()
        if self.screening == "open" and not self.processes % self._processes_a_look:
            self._screen()
        if self.screening == "failed" and not self._is_settled and _lack_only_the_tail(self.decisions):
            # As in any screen, the count of its work stands for the test of rare slow runs.
            self.screening, self._is_settled = "cleared", True

    def _measured_metrics(self) -> list[str]:
        return [metric for metric in self._rule.gated(self.series) if self.series[metric].groups]

    def _change(self, metric: str, processes: slice) -> float:
        pairs = [pair for group in self.series[metric].groups[processes] for pair in group]
        return self._rule.typical_change(self.series, metric, pairs)

    def _screen(self) -> None:
        metrics, size = self._rule.gated(self.series), self._processes_a_look
        if self._is_settled or any(len(self.series[metric].groups) < self.processes for metric in metrics):
            self.screening = "failed"
            return
        looks = [slice(first, first + size) for first in range(0, self.processes, size)]
        found = {screen.screen([self._change(metric, look) for look in looks]) for metric in metrics}
        if found == {"cleared"}:
            self.screening, self._is_settled = "cleared", True
        elif "failed" in found:
            self.screening = "failed"

    def _look(self) -> None:
        self.decisions = self._rule.judge(self.series, self.alpha, self.decisions)
        decisions = dict(self.decisions)
        for metric in self.meters.keys() & decisions.keys():
            if decisions[metric].settled:
                self.meters[metric].is_active = False
            elif not self.meters[metric].is_active:
                # Its share of the budget is spent, so more processes would not help.
                decisions[metric] = decisions[metric]._replace(settled=True, leaning=False)
        self._is_settled = _are_settled(list(decisions.values()))
        self.is_leaning = any(each.leaning for each in decisions.values())
        self._pairs_for_the_tail = max((each.pairs_for_the_tail for each in decisions.values()), default=0)


def _lack_only_the_tail(decisions: Mapping[str, MetricDecision]) -> bool:
    return bool(decisions) and all(each.comparison.outcome == "unchanged" for each in decisions.values())


def _are_settled(decisions: list[MetricDecision]) -> bool:
    """Whether sampling can stop. After a regression, the other metrics get only a short while more."""
    regressed = [each.comparison for each in decisions if each.comparison.outcome == "regressed"]
    waiting = [each for each in decisions if not each.settled]
    if regressed:
        return all(
            each.pairs_for_the_tail or each.comparison.processes >= 2 * regressed[0].processes
            for each in waiting
        )
    return not waiting
