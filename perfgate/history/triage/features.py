"""The 31 features of Chen, Hu and Yu (2022), or the nearest that a repository has.

Each comes from the series as it stood when the change could first be seen, and from the commits up to it.
"""

import math
import re
import statistics
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import islice
from typing import NamedTuple

import numpy as np

from perfgate.history import steps
from perfgate.history.change_points import SHORTEST, find_steps
from perfgate.history.events import Remarks, size_of
from perfgate.history.ordering import Ancestry
from perfgate.model.history import Finding, Point, Track
from perfgate.model.triage import Features, Label

_LOOK_BACK = 500
"""The earlier points that count, which keeps the cost of a finding bounded."""
_STATUS = {"real": 1.0, "accepted": 1.0, "noise": -1.0}


def by_rule(change: float, z_score: float) -> float:
    """From 0 to 1, and a half for a change of 10% that stands three deviations out of the noise."""
    size, clarity = size_of(change), abs(z_score)
    return math.sqrt(size / (size + math.log(1.1)) * clarity / (clarity + 3))


class _Onset(NamedTuple):
    """A series on the day that a change showed."""

    earlier: list[Point]
    cuts: list[int]
    """The earlier changes, as indexes of `earlier`."""
    change: float
    z_score: float
    time: float | None


class FeatureExtractor:
    def __init__(self, ancestry: Ancestry, labels: Remarks[Label], failures: Mapping[int, int]) -> None:
        """`failures` counts, by place, the benchmarks that failed or regressed in a commit's first run."""
        self._ancestry, self._labels, self._failures = ancestry, labels, failures
        self._diffs: dict[tuple[str, str], dict[str, tuple[int, int]]] = {}

    def extract(self, finding: Finding, track: Track) -> Features:
        point, onset = track.points[finding.index], _onset(finding, track)
        last_change = onset.cuts[-1] if onset.cuts else 0
        since = range(onset.earlier[-1].place + 1, point.place + 1)
        return {
            **_configuration(track, point),
            "percent_change": 100 * onset.change,
            "z_score_change": onset.z_score,
            "num_failures": float(sum(self._failures.get(place, 0) for place in since)),
            "last_change_age": float(len(onset.earlier) - last_change),
            "last_status": self._last_status(track, onset),
            "change_rate": len(onset.cuts) / len(onset.earlier),
            **_spread("value", [each.value or 0.0 for each in onset.earlier]),
            **self._file_history([*onset.earlier, point], {*onset.cuts, len(onset.earlier)}),
        }

    def _last_status(self, track: Track, onset: _Onset) -> float:
        if not onset.cuts or onset.time is None:
            return 0.0
        before, after = onset.earlier[onset.cuts[-1] - 1 : onset.cuts[-1] + 1]
        rose = (after.value or 0) > (before.value or 0)
        given = self._labels.within(track, rose, before.place, after.place)
        return next((_STATUS[each.judgement] for each in reversed(given) if each.when <= onset.time), 0.0)

    def _file_history(self, points: list[Point], changes: set[int]) -> Features:
        """A version is a point, and its files are those of all commits since the point before."""
        known = [
            (n, key[1]) for n, point in enumerate(points) if (key := self._ancestry.keys.get(point.commit))
        ]
        positions = [position for _, position in known]
        columns: dict[str, list[float]] = {
            name: [] for name in ("cor_scores", "ver_cnts", "dev_cnts", "alines", "dlines")
        }
        for path, lines in self._diff(points[-2].commit, points[-1].commit).items():
            edits = self._edits.get(path, [])
            first, last = (
                bisect_right(edits, end, key=lambda e: e[0]) for end in (positions[0], positions[-1])
            )
            versions = {known[bisect_left(positions, position)][0] for position, _ in edits[first:last]}
            versions.add(len(points) - 1)
            score = len(versions & changes) / len(versions)
            authors = {author for _, author in edits[first:last]}
            for column, value in zip(columns.values(), (1, len(versions), len(authors), *lines), strict=True):
                column.append(score * value)
        return {
            key: value for name, values in columns.items() for key, value in _spread(name, values).items()
        }

    def _diff(self, start: str, end: str) -> dict[str, tuple[int, int]]:
        repo, keys = self._ancestry.repo, self._ancestry.keys
        if (start, end) not in self._diffs and repo and start in keys and end in keys:
            listed = repo.ask("diff-tree", "-r", "-z", "--numstat", "--no-renames", start, end, "--") or ""
            entries = (entry.split("\t", 2) for entry in listed.split("\0") if entry)
            self._diffs[start, end] = {
                path: (0, 0) if added == "-" else (int(added), int(deleted))
                for added, deleted, path in entries
            }
        return self._diffs.get((start, end), {})

    @cached_property
    def _edits(self) -> dict[str, list[tuple[int, str]]]:
        """For each file, the position and the author of the commits that changed it, oldest first."""
        repo, keys = self._ancestry.repo, self._ancestry.keys
        assert repo
        options = ("--topo-order", "--reverse", "--no-merges", "--no-renames", "--no-show-signature", "-z")
        log = repo.ask("log", *options, "--name-only", "--format=%x01%H %aE", next(reversed(keys)), "--")
        edits = defaultdict(list)
        for entry in (log or "").split("\1")[1:]:
            header, *paths = entry.split("\0")
            commit, _, author = header.partition(" ")
            if commit not in keys:
                continue
            for path in paths:
                edits[path.lstrip("\n")].append((keys[commit][1], author))
        return edits


def _onset(finding: Finding, track: Track) -> _Onset:
    stretch = track.points[finding.index].stretch

    def comparable(among: range, most: int) -> list[int]:
        points = track.points
        return list(
            islice((n for n in among if points[n].value is not None and points[n].stretch == stretch), most)
        )

    indexes = comparable(range(finding.index)[::-1], _LOOK_BACK)[::-1]
    earlier = [track.points[index] for index in indexes]
    values = np.array([point.value for point in earlier], dtype=float)
    if earlier[-1].paired:
        found = {each.index for each in track.findings if each.method == "paired"}
        cuts = [n for n, index in enumerate(indexes) if n and index in found]
    else:
        cuts = find_steps(values)
    if finding.method == "paired":
        return _Onset(earlier, cuts, finding.change, finding.z_score, finding.time)
    new = [track.points[index] for index in comparable(range(finding.index, len(track.points)), SHORTEST)]
    step = steps.size(values[cuts[-1] if cuts else 0 :], np.array([each.value for each in new], dtype=float))
    return _Onset(earlier, cuts, step.change, step.z_score, new[-1].time)


def _configuration(track: Track, point: Point) -> Features:
    name = re.sub(r"[(\[].*", "", track.benchmark, flags=re.DOTALL)
    parameter = re.search(r"[(\[=/,-] ?(\d{1,12}(\.\d+)?)\b", track.benchmark)
    return {
        "suite": name.partition("/")[0],
        "machine": point.machine,
        "group": re.sub(r"(::|[./])[^:./]*$", "", name),
        "benchmark": name,
        "metric": track.metric,
        "environment": point.environment,
        "parameter": float(parameter[1]) if parameter else 0.0,
    }


def _spread(name: str, values: Sequence[float]) -> Features:
    values = values or [0.0]
    return {f"max_{name}": max(values), f"min_{name}": min(values), f"avg_{name}": statistics.fmean(values)}
