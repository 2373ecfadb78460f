"""Which benchmarks of two sets of results can be compared, and what to say of the others. Pure."""

from collections.abc import Mapping
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from perfgate.common.text import some
from perfgate.config.policy import policy_for
from perfgate.errors import PerfgateError
from perfgate.model.config import Config, Policy
from perfgate.model.report import Outcome, Row
from perfgate.model.samples import ResultSet, Sample

_Value = TypeVar("_Value")


class Match(Struct):
    row: Row
    policy: Policy
    offered: set[str]
    """The metrics that either side has."""
    metrics: dict[str, tuple[Sample, Sample]] = {}
    """Those to compare. If there are none, the row already has its outcome."""
    caveat: str | None = None
    """Why the numbers prove no outcome but those in `still_valid`."""
    still_valid: tuple[Outcome, ...] = ()


def match_all(old: ResultSet, new: ResultSet, config: Config) -> list[Match]:
    # Once both sides have the new name, or while NEW still has the old one, an alias has no part.
    current = _names(new)
    aliases = {before: after for before, after in config.aliases.items() if before not in current}
    old = replace(
        old,
        **{
            key: _renamed(getattr(old, key), aliases)
            for key in ("benchmarks", "failed", "skipped", "versions")
        },
    )
    return [_match(name, old, new, policy_for(config, "", name)) for name in current | _names(old)]


def _names(results: ResultSet) -> dict[str, object]:
    return {**results.benchmarks, **results.failed, **results.skipped}


def _renamed(by_name: Mapping[str, _Value], aliases: dict[str, str]) -> dict[str, _Value]:
    renamed: dict[str, _Value] = {}
    for name, value in by_name.items():
        seen = {name}
        while name in aliases and aliases[name] not in seen:
            name = aliases[name]
            seen.add(name)
        if name in renamed:
            raise PerfgateError(f"'aliases' gives two benchmarks the name '{name}'. Remove one of them.")
        renamed[name] = value
    return renamed


def _match(name: str, old: ResultSet, new: ResultSet, policy: Policy) -> Match:
    base, head = old.benchmarks.get(name, {}), new.benchmarks.get(name, {})
    row = Row(name=name, outcome="inconclusive", report_only=policy.report_only)
    match = Match(row, policy, {*base, *head})
    if policy.exclude:
        row.outcome, row.reasons = "skipped", ["the config excludes it"]
    elif name in new.failed:
        row.outcome, row.notes = "error", [f"it failed at head: {new.failed[name]}"]
    elif name in new.skipped:
        row.outcome, row.notes, row.harness_skipped = "skipped", [new.skipped[name]], True
    elif not head:
        row.outcome = "removed"
    elif not base:
        row.outcome = "new"
        row.notes = [f"it failed at base: {old.failed[name]}"] if name in old.failed else []
    else:
        _pair_metrics(match, base, head)
        before, after = old.versions.get(name), new.versions.get(name)
        row.edited = bool(before and after and before != after)
        if row.edited and policy.version is None:
            match.caveat = "it was edited; if it still measures the same, set its 'version' in the config"
            match.still_valid = ()
    return match


def _pair_metrics(match: Match, base: dict[str, Sample], head: dict[str, Sample]) -> None:
    shared = {metric: (base[metric], head[metric]) for metric in base if metric in head}
    if not shared or any(before.unit != after.unit for before, after in shared.values()):
        match.row.outcome = "error"
        match.row.notes.append(
            f"base has {_kinds(base)} and head has {_kinds(head)}, which cannot be compared; "
            "measure both sides the same way"
        )
        return
    match.metrics = shared
    lost = [metric for metric in base if metric not in head and not base[metric].incidental]
    if needed := [metric for metric in lost if metric in match.policy.requested]:
        match.caveat = f"head lacks {some(needed)}, which the config gates on"
        match.still_valid = ("regressed",)
    elif lost:
        match.row.notes.append(f"not compared, because head lacks it: {some(lost)}")


def _kinds(metrics: dict[str, Sample]) -> str:
    return some(f"{metric} in {each.unit}" if each.unit else metric for metric, each in metrics.items())
