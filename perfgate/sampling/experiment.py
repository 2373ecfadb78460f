"""The samples of one benchmark as they accumulate, and what to take next."""

import random
from dataclasses import dataclass, field

from perfgate.harnesses.session import Reading, SuiteInstance, Trial
from perfgate.metrics import judging as decision
from perfgate.model.config import Policy
from perfgate.model.results import Pair, Series
from perfgate.stats.sequential import LOOKS, PAIRS_TO_CLEAR_TAIL, MetricDecision, processes_needed
from perfgate.workspace.processes import Failure, HarnessSkip

BASE, HEAD = 0, 1
USUAL_TIMEOUT = 900.0
_LEANING_BUDGET = 3
"""A benchmark that leans towards a regression may take this many times its budget."""
_PAIRS_A_PROCESS = PAIRS_TO_CLEAR_TAIL // LOOKS[0]
_FEWEST_PAIRS = 3
_MISHAPS_FORGIVEN = 4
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


@dataclass
class Experiment:
    """One benchmark on two sides. A side without a placement is left out, and the other only tried."""

    name: str
    instances: tuple[SuiteInstance | None, SuiteInstance | None]
    modules: tuple[str, str]
    policy: Policy
    alpha: float = 0.01
    trials: dict[int, Trial] = field(default_factory=dict)
    trouble: dict[int, Failure | HarnessSkip] = field(default_factory=dict)
    mishaps: list[Failure] = field(default_factory=list)
    """The failures of base after which it was tried again."""
    series: dict[str, Series] = field(default_factory=dict)
    findings: dict[str, MetricDecision] = field(default_factory=dict)
    """As of the last look."""
    seconds: float = 0.0
    energy_seconds: float = 0.0
    """The part of them spent on runs that only energy needed."""
    load_seconds: float = 0.0
    start_seconds: float = 0.0
    """To start a process on each side and warm it up, as of the last ones."""
    processes: int = 0
    pairs: int = 0
    settled: bool = False
    leaning: bool = False
    has_shared: bool = False
    pairs_for_the_tail: int = 0
    is_counting: bool = False
    """Instructions are a metric, and still undecided."""
    is_metering: bool = False
    """Energy is a metric, and still gets windows."""
    turns: Turns = field(default_factory=Turns)

    @property
    def is_sound(self) -> bool:
        return len(self.trials) == 2 and not self.trouble

    @property
    def keeps_to_itself(self) -> bool:
        trials = self.trials.values()
        return self.is_sound and not self.policy.alone and all(trial.keeps_to_itself for trial in trials)

    @property
    def can_share(self) -> bool:
        """Whether other benchmarks may be measured at the same time. Energy is the whole machine's."""
        return self.keeps_to_itself and not (self.is_metering or self.is_counting)

    @property
    def harness(self) -> str:
        instance = self.instances[HEAD]
        assert instance
        return instance.suite.harness

    @property
    def number(self) -> int:
        """The calls in one run: the same on both sides, and enough for the slower to fill the window."""
        fixed = [trial.number for trial in self.trials.values() if trial.number]
        slowest = max(trial.seconds for trial in self.trials.values())
        window = max(self.policy.window, *(trial.window for trial in self.trials.values()))
        return min(fixed) if fixed else max(1, round(window / max(slowest, 1e-10)))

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
        """Seconds for the timed runs, and as many for energy's, so that neither starves the other."""
        return self.policy.benchmark_budget * (_LEANING_BUDGET if self.leaning else 1)

    def timeout(self) -> float:
        """For one run. Unless the config says, base shows how long is too long."""
        if self.policy.timeout:
            return self.policy.timeout
        return max(60, 10 * self.trials[BASE].seconds) if BASE in self.trials else USUAL_TIMEOUT

    def pairs_for_next_process(self, most: int, loading: float = 0.0) -> int:
        """Enough to clear the tail at the first look. `loading` is its part of the seconds for new hosts."""
        is_quick = self.pair_seconds * PAIRS_TO_CLEAR_TAIL < self.policy.benchmark_budget / 2
        if "time" not in self.series or not is_quick:
            return 1
        if not self.findings:
            return min(most, _PAIRS_A_PROCESS)
        # Whether processes or runs are the noisier, half the time on each is at worst twice the best split.
        balanced = int((loading + self.start_seconds) / max(self.pair_seconds, 1e-9))
        # The next look is at least two processes away.
        return min(most, max(balanced, self.pairs_for_the_tail // 2 + _FEWEST_PAIRS))

    def forgives_base(self, seconds: float) -> bool:
        """Whether to go on after base alone has failed: a flaky base must not hide a regression."""
        failure = self.trouble.get(BASE)
        if HEAD in self.trouble or not isinstance(failure, Failure) or seconds > _QUICK_FAILURE:
            return False
        if len(self.mishaps) >= _MISHAPS_FORGIVEN + self.processes:
            return False
        self.mishaps.append(failure)
        del self.trouble[BASE]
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

    def add_process(self, readings: list[tuple[Reading, Reading]], count: Pair | None = None) -> None:
        self.processes += 1
        self.pairs += len(readings)
        for metric, series in self.series.items():
            # A process has one peak.
            kept = readings[-1:] if metric == "memory" else readings
            group = [(base[metric], head[metric]) for base, head in kept if metric in base and metric in head]
            series.groups += [group] * bool(group and not series.missing)
        if count:
            self.series["instructions"].groups.append([count])
        if self.processes in LOOKS:
            self.findings = decision.judge(self.series, self.policy, self.alpha, self.findings)
            findings = dict(self.findings)
            if "energy" in findings and not (self.is_metering or "energy" in self.trials[HEAD].units):
                # Its share of the budget is spent, if it is not settled, so more processes would not help.
                findings["energy"] = findings["energy"]._replace(settled=True, leaning=False)
            self.settled = decision.is_settled(findings)
            self.is_metering &= not ("energy" in findings and findings["energy"].settled)
            self.is_counting &= not ("instructions" in findings and findings["instructions"].settled)
            self.leaning = any(finding.leaning for finding in findings.values())
            self.pairs_for_the_tail = max((each.pairs_for_the_tail for each in findings.values()), default=0)
