"""The samples of one benchmark as they accumulate, and what to take next."""

import random
from dataclasses import dataclass, field

from perfgate.measure.harness import Placement, Reading, Trial
from perfgate.measure.processes import Failure, HarnessSkip
from perfgate.model.config import Policy
from perfgate.model.results import Pair, Series
from perfgate.stats import benchmark as decision
from perfgate.stats.sequential import LOOKS, PAIRS_TO_CLEAR_TAIL, processes_needed

BASE, HEAD = 0, 1
USUAL_TIMEOUT = 300.0
_LEANING_BUDGET = 3
"""A benchmark that leans towards a regression may take this many times its budget."""


def usual_seconds(call_seconds: float, policy: Policy) -> float:
    """An estimate of what it takes to find a benchmark unchanged."""
    pair = 2 * max(call_seconds, policy.window)
    return min(pair * (PAIRS_TO_CLEAR_TAIL + LOOKS[1]), max(policy.benchmark_budget, pair * LOOKS[0]))


@dataclass
class Contest:
    """One benchmark on two sides. A side without a placement is left out, and the other only tried."""

    name: str
    placements: tuple[Placement | None, Placement | None]
    modules: tuple[str, str]
    policy: Policy
    alpha: float = 0.01
    trials: dict[int, Trial] = field(default_factory=dict)
    trouble: dict[int, Failure | HarnessSkip] = field(default_factory=dict)
    series: dict[str, Series] = field(default_factory=dict)
    seconds: float = 0.0
    energy_seconds: float = 0.0
    """The part of them spent on runs that only energy needed."""
    load_seconds: float = 0.0
    processes: int = 0
    pairs: int = 0
    settled: bool = False
    leaning: bool = False
    tail_open: bool = False
    is_counting: bool = False
    """Instructions are a metric, and still undecided."""
    is_metering: bool = False
    """Energy is a metric, and still gets windows."""
    order: list[int] = field(default_factory=list)

    @property
    def is_sound(self) -> bool:
        return len(self.trials) == 2 and not self.trouble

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

    def pairs_for_next_process(self, most: int) -> int:
        """Few at first, as a plain regression needs processes more than pairs; then enough for the tail."""
        is_quick = self.pair_seconds * PAIRS_TO_CLEAR_TAIL < self.policy.benchmark_budget / 2
        if "time" not in self.series or not is_quick:
            return 1
        if self.tail_open:
            return most
        if self.processes == LOOKS[1] - 1:
            return min(most, max(4, PAIRS_TO_CLEAR_TAIL - self.pairs))
        return min(most, 3)

    def next_order(self, generator: random.Random) -> tuple[int, int]:
        """Of every two pairs, each side starts one."""
        self.order = self.order or generator.sample((BASE, HEAD), 2)
        first = self.order.pop()
        return first, 1 - first

    def start_series(self) -> None:
        """One for each metric that both sides' trials gave."""
        base, head = self.trials[BASE], self.trials[HEAD]
        self.series = {
            metric: Series(unit, higher_is_better=metric in head.higher_is_better)
            for metric, unit in head.units.items()
            if base.units.get(metric) == unit
            and (metric not in head.incidental or metric in self.policy.requested)
        }

    def add_process(self, readings: list[tuple[Reading, Reading]], count: Pair | None = None) -> None:
        self.processes += 1
        self.pairs += len(readings)
        for metric, series in self.series.items():
            # A process has one peak.
            kept = readings[-1:] if metric == "memory" else readings
            group = [(base[metric], head[metric]) for base, head in kept if metric in base and metric in head]
            series.groups += [group] * bool(group)
        if count:
            self.series["instructions"].groups.append([count])
        if self.processes in LOOKS:
            findings = decision.judge(self.series, self.policy, self.alpha)
            if "energy" in findings and not (self.is_metering or "energy" in self.trials[HEAD].units):
                # Its share of the budget is spent, if it is not settled, so more processes would not help.
                findings["energy"] = findings["energy"]._replace(settled=True, leaning=False)
            self.settled = decision.is_settled(findings)
            self.is_metering &= not ("energy" in findings and findings["energy"].settled)
            self.is_counting &= not ("instructions" in findings and findings["instructions"].settled)
            self.leaning = any(finding.leaning for finding in findings.values())
            self.tail_open = self.processes > LOOKS[0] and any(each.tail_open for each in findings.values())
