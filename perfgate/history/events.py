"""Findings that share a range are one event, and labels and notices find them again as the history grows."""

import math
from bisect import bisect_left, bisect_right, insort
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Generic, TypeVar

from perfgate.common.text import short
from perfgate.model.history import UNNAMED, Finding, Track
from perfgate.model.triage import Event, Label, Mark, Notice

_WANDER = 2
"""By how many points a step in a series may move when more points follow it."""
Remark = TypeVar("Remark", Label, Notice)


def named(commit: str | None) -> str | None:
    return None if commit is None or commit.startswith(UNNAMED) else commit


def size_of(change: float) -> float:
    """A doubling and a halving are equally large."""
    return abs(math.log(max(1 + change, 1e-3)))


def gather(findings: Iterable[Finding], commits: Sequence[str], places: Mapping[str, int]) -> list[Event]:
    """Narrow ranges go first, so a wide one never joins two events into one."""
    cores: list[tuple[int, int]] = []
    members: dict[tuple[int, int], list[Finding]] = {}
    for finding in sorted(findings, key=lambda each: (each.places[1] - each.places[0], each.places)):
        start, end = finding.places
        # The cores never overlap, so they are sorted by both ends.
        met = cores[bisect_right(cores, start, key=lambda core: core[1]) : bisect_left(cores, (end, 0))]
        joined, shared = [], finding.places
        if met:
            core = max(met, key=lambda core: (_agreeing(members[core], finding), -core[1]))
            cores.pop(bisect_left(cores, core))
            joined, shared = members.pop(core), (max(start, core[0]), min(end, core[1]))
        insort(cores, shared)
        joined.append(finding)
        members[shared] = joined
    return [_event(core, members[core], commits, places) for core in cores]


def _agreeing(findings: list[Finding], new: Finding) -> tuple[bool, int]:
    alike = [each for each in findings if each.direction == new.direction]
    return any(each.benchmark == new.benchmark for each in alike), len(alike)


def _event(
    core: tuple[int, int], findings: list[Finding], commits: Sequence[str], places: Mapping[str, int]
) -> Event:
    findings.sort(key=lambda each: (-round(size_of(each.change), 9), each.benchmark, each.metric))
    inside = (each for each in findings if core[0] < places[str(each.commit)] <= core[1])
    likeliest = next(inside, None)
    commit = str(likeliest.commit) if likeliest else commits[core[1]]
    return Event(
        id=short(named(commit)) or f"p{places[commit]}",
        commit=commit,
        start=commits[core[0]],
        end=commits[core[1]],
        places=core,
        time=(likeliest or findings[0]).time,
        findings=findings,
    )


def mark(finding: Finding) -> Mark:
    start, end = str(finding.start), str(finding.end)
    return Mark(
        benchmark=finding.benchmark, metric=finding.metric, start=start, end=end, rose=finding.change > 0
    )


class Remarks(Generic[Remark]):
    """Labels or notices, looked up by finding."""

    def __init__(
        self, remarks: Iterable[Remark], places: Mapping[str, int], rename: Callable[[str], str]
    ) -> None:
        self._remarks: list[Remark] = sorted(remarks, key=lambda each: each.when)
        self._by_series: dict[tuple[str, str, bool], list[tuple[int, int, int]]] = defaultdict(list)
        """By benchmark, metric and direction: the ends of a range, and the index of its remark."""
        for index, remark in enumerate(self._remarks):
            for each in remark.marks:
                if each.end in places:
                    end = places[each.end]
                    entry = places.get(each.start, end - 1), end, index
                    self._by_series[rename(each.benchmark), each.metric, each.rose].append(entry)

    def on(self, finding: Finding, track: Track) -> list[Remark]:
        """Oldest first."""
        return [self._remarks[index] for index in self._indexes_on(finding, track)]

    def on_none(self, findings: Iterable[tuple[Finding, Track]]) -> list[Remark]:
        matched = {index for finding, track in findings for index in self._indexes_on(finding, track)}
        return [remark for index, remark in enumerate(self._remarks) if index not in matched]

    def within(self, track: Track, rose: bool, start: int, end: int) -> list[Remark]:
        return [self._remarks[index] for index in self._indexes_within(track, rose, start, end)]

    def _indexes_on(self, finding: Finding, track: Track) -> list[int]:
        start, end = finding.places
        if finding.method == "series":
            points = track.points
            start = min(start, points[max(finding.index - 1 - _WANDER, 0)].place)
            end = max(end, points[min(finding.index + _WANDER, len(points) - 1)].place)
        return self._indexes_within(track, finding.change > 0, start, end)

    def _indexes_within(self, track: Track, rose: bool, start: int, end: int) -> list[int]:
        entries = self._by_series.get((track.benchmark, track.metric, rose), ())
        return [index for first, last, index in entries if first < end and start < last]
