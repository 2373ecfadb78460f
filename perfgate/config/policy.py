"""The rules that apply to one benchmark."""

import re
from functools import cache

from perfgate.config import quantities
from perfgate.model.config import METRICS, Config, Policy, Rules

DEFAULT_THRESHOLD = 0.05
INSTRUCTIONS_THRESHOLD = 0.005


def matches(pattern: str, name: str) -> bool:
    """`*` and `?` are wild, and a suite's name matches all of it.

    Brackets stand for themselves, because parameters are written in them.
    """
    return _compiled(pattern).fullmatch(name) is not None


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    wild = re.escape(re.sub(r"\*+", "*", pattern)).replace(r"\*", ".*").replace(r"\?", ".")
    return re.compile(wild + r"([/\[(].*)?", re.DOTALL)


def policy_for(config: Config, suite: str, name: str) -> Policy:
    """The top-level rules, then the suite's, then each matching override's in the order written."""
    policy = Policy(thresholds=dict.fromkeys(METRICS, DEFAULT_THRESHOLD), metrics=list(METRICS))
    policy.thresholds["instructions"] = INSTRUCTIONS_THRESHOLD
    overrides = [rules for pattern, rules in config.overrides.items() if matches(pattern, name)]
    for rules in (config, config.benchmarks.get(suite, Rules()), *overrides):
        _apply(rules, policy, name, name.removeprefix(f"{suite}/"))
    return policy


def _apply(rules: Rules, policy: Policy, name: str, short_name: str) -> None:
    if isinstance(rules.threshold, str):
        plain = quantities.fraction(rules.threshold)
        policy.thresholds |= {metric: plain for metric in METRICS if metric != "instructions"}
    elif rules.threshold:
        policy.thresholds |= {metric: quantities.fraction(text) for metric, text in rules.threshold.items()}
    policy.watch += tuple(rules.watch or ())
    policy.ignore += tuple(rules.ignore or ())
    policy.version = rules.version or policy.version
    if rules.metrics:
        policy.metrics, policy.requested = rules.metrics, frozenset(rules.metrics)
    for key in ("timeout", "benchmark_budget", "window"):
        if (duration := getattr(rules, key)) is not None:
            setattr(policy, key, quantities.seconds(duration))
    for key in ("always_run", "exclude", "report_only", "higher_is_better"):
        switch = getattr(rules, key)
        if isinstance(switch, bool):
            setattr(policy, key, switch)
        elif any(matches(pattern, name) or matches(pattern, short_name) for pattern in switch or ()):
            setattr(policy, key, True)


def idle_patterns(config: Config, names: list[str]) -> list[str]:
    """The patterns that match no benchmark, which usually means a typo."""
    spellings = names + [name.partition("/")[2] for name in names]
    idle = [pattern for pattern in config.overrides if not any(matches(pattern, name) for name in names)]
    for rules in (config, *config.benchmarks.values()):
        for switch in (rules.always_run, rules.report_only, rules.higher_is_better):
            if isinstance(switch, list):
                idle += [pattern for pattern in switch if not any(matches(pattern, s) for s in spellings)]
    return idle
