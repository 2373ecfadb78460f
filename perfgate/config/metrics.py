"""The names of metrics in a config. A harness may bring any name, yet a typo must not pass for one."""

import difflib
from collections.abc import Iterable

from perfgate.metrics import METRICS
from perfgate.model.config import Config, Rules

_FROM_HARNESSES = ("throughput", "B/s", "B/op", "allocs/op")
_READ_AS = {
    **dict.fromkeys(("ns/op", "sec/op", "ns/iter", "real_time", "wall"), "time"),
    **dict.fromkeys(("ops/s", "ops/sec", "items_per_second"), "throughput"),
    **dict.fromkeys(("MB/s", "bytes_per_second"), "B/s"),
    "cpu_time": "cpu",
}
"""What harnesses call the metrics that perfgate renames."""


def near_miss(metric: str, known: Iterable[str]) -> str | None:
    """The known metric of which this one is probably a misspelling."""
    if metric in (*METRICS, *_FROM_HARNESSES):
        return None
    by_lower = {name.lower(): name for name in known}
    nearest = difflib.get_close_matches(metric.lower(), by_lower, n=1, cutoff=0.8 if "/" in metric else 0.75)
    return by_lower[nearest[0]] if nearest else None


def correction(metric: str) -> str | None:
    return _READ_AS.get(metric) or near_miss(metric, (*METRICS, *_FROM_HARNESSES))


def named_in(rules: Rules) -> dict[str, list[str]]:
    """By the key that names them."""
    values = {key: getattr(rules, key) for key in ("threshold", "higher_is_better")}
    return {key: list(value) for key, value in values.items() if isinstance(value, dict)} | {
        "metrics": rules.metrics or []
    }


def named_metrics(config: Config) -> set[str]:
    all_rules = (config, *config.benchmarks.values(), *config.overrides.values())
    return {metric for rules in all_rules for names in named_in(rules).values() for metric in names}
