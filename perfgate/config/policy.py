"""The rules that apply to one benchmark."""

import re
from functools import cache

from perfgate.common import quantities
from perfgate.metrics import METRICS, REPORTED, TRACKED_VALUE
from perfgate.model.config import DEFAULT_THRESHOLD, Amount, Config, Policy, Rules

_KNOWN = tuple(METRICS)
_UNITS = {name: metric.unit for name, metric in (METRICS | REPORTED).items() if metric.unit is not None}
_COSTS = frozenset(_UNITS)


def matches(pattern: str, name: str) -> bool:
    """`*` and `?` are wild, and a suite's name matches all of it.

    Brackets stand for themselves, because parameters are written in them.
    """
    return _compiled(pattern).fullmatch(name) is not None


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    first, *rest = (re.escape(part).replace(r"\?", ".") for part in re.split(r"\*+", pattern))
    # Each part but the last keeps its first place, or many stars would take for ever to fail.
    wild = "".join(f"(?>.*?{part})" for part in rest[:-1]) + "".join(f".*{part}" for part in rest[-1:])
    return re.compile(first + wild + r"([/\[(].*)?", re.DOTALL)


def policy_for(config: Config, suite: str, name: str) -> Policy:
    """The top-level rules, then the suite's, then each matching override's in the order written."""
    policy = Policy(thresholds=dict.fromkeys(METRICS, DEFAULT_THRESHOLD), known=_KNOWN, costs=_COSTS)
    overrides = [rules for pattern, rules in config.overrides.items() if matches(pattern, name)]
    applied = (config, config.benchmarks.get(suite, Rules()), *overrides)
    for rules in applied:
        _apply(rules, policy, name, name.removeprefix(f"{suite}/"))
    for metric in policy.requested & METRICS.keys():
        finer = METRICS[metric].requested_threshold
        if finer and not any(_sets_threshold(rules, metric) for rules in applied):
            policy.thresholds[metric] = finer
    return policy


def excludes_suite(config: Config, suite: str) -> bool:
    """As a whole, so that it need not even be listed. An override might take a benchmark back in."""
    return policy_for(config, suite, suite).exclude and not config.overrides


def _sets_threshold(rules: Rules, metric: str) -> bool:
    if isinstance(rules.threshold, str):
        return "%" in rules.threshold
    return metric in (rules.threshold or {})


def _apply(rules: Rules, policy: Policy, name: str, short_name: str) -> None:
    if isinstance(rules.threshold, str):
        _set_plain_threshold(policy, rules.threshold)
    elif rules.threshold:
        for metric, text in rules.threshold.items():
            _set_threshold(policy, metric, *quantities.threshold(text))
    policy.watch += tuple(rules.watch or ())
    policy.ignore += tuple(rules.ignore or ())
    policy.version = rules.version or policy.version
    policy.energy_domain = rules.energy_domain or policy.energy_domain
    if rules.metrics:
        policy.requested = frozenset(rules.metrics)
    for key in ("timeout", "benchmark_budget", "window"):
        if (duration := getattr(rules, key)) is not None:
            setattr(policy, key, quantities.seconds(duration))
    for key in ("always_run", "exclude", "report_only", "alone", "higher_is_better"):
        switch = getattr(rules, key)
        if isinstance(switch, bool):
            setattr(policy, key, switch)
        elif isinstance(switch, dict):
            policy.directions |= switch
        elif any(matches(pattern, name) or matches(pattern, short_name) for pattern in switch or ()):
            setattr(policy, key, True)


def _set_plain_threshold(policy: Policy, text: str) -> None:
    """A percentage is for every metric, and an amount for those in its unit."""
    share, amount = quantities.threshold(text)
    if share:
        policy.usual_threshold = share
        for metric in {*policy.thresholds, *policy.amounts}:
            _set_threshold(policy, metric, share, None)
    if amount:
        for metric, unit in (_UNITS | {TRACKED_VALUE.name: amount.unit}).items():
            if unit == amount.unit:
                policy.amounts[metric] = amount


def _set_threshold(policy: Policy, metric: str, share: float | None, amount: Amount | None) -> None:
    policy.amounts.pop(metric, None)
    if share:
        policy.thresholds[metric] = share
    if amount:
        policy.amounts[metric] = amount


def idle_patterns(config: Config, names: list[str]) -> list[str]:
    """The patterns that match no benchmark, which usually means a typo."""
    spellings = names + [name.partition("/")[2] for name in names]
    idle = [pattern for pattern in config.overrides if not any(matches(pattern, name) for name in names)]
    for rules in (config, *config.benchmarks.values()):
        for switch in (rules.always_run, rules.report_only, rules.alone, rules.higher_is_better):
            if isinstance(switch, list):
                idle += [pattern for pattern in switch if not any(matches(pattern, s) for s in spellings)]
    return idle
