"""One order for all the commits of a history: git's where the clone has them, and else that of time."""

import heapq
import math
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise

from perfgate.common.text import is_hash
from perfgate.git import Repository
from perfgate.model.history import Observation


class Ancestry:
    """A commit's ancestors, oldest first, with a merged branch just before its merge."""

    def __init__(self, repo: Repository | None = None, tip: str = "HEAD") -> None:
        self.repo = repo
        listed = (
            repo.ask("rev-list", "--topo-order", "--reverse", "--timestamp", "--parents", tip, "--")
            if repo
            else None
        )
        self.times: dict[str, float] = {}
        self.keys: dict[str, tuple[float, int]] = {}
        latest, first_parents = -math.inf, {}
        for position, line in enumerate((listed or "").splitlines()):
            time, commit, *parents = line.split()
            first_parents[commit] = parents[0] if parents else None
            # Dates can run backwards, and ancestry cannot.
            self.times[commit], latest = float(time), max(latest, float(time))
            self.keys[commit] = latest, position
        self._sorted = sorted(self.keys)
        self._main_line = set()
        on_line = next(reversed(self.keys), None)
        while on_line:
            self._main_line.add(on_line)
            on_line = first_parents.get(on_line)

    def distance(self, start: str, end: str) -> int | None:
        """The number of commits in start..end."""
        if {start, end} <= self._main_line:
            return self.keys[end][1] - self.keys[start][1]
        if not (self.repo and start in self.keys and end in self.keys):
            return None
        return int(self.repo.text("rev-list", "--count", f"{start}..{end}", "--"))

    def full_name(self, commit: str) -> str:
        """The id that an abbreviation stands for. Anything else stays as it is."""
        if commit in self.keys or not is_hash(short := commit.lower()):
            return commit
        at = bisect_left(self._sorted, short)
        matching = [each for each in self._sorted[at : at + 2] if each.startswith(short)]
        return matching[0] if len(matching) == 1 else commit

    def elsewhere(self, commits: Iterable[str]) -> set[str]:
        """Those that the clone has, and that are no ancestors. A shallow clone cannot tell."""
        others = [commit for commit in commits if commit not in self.keys and is_hash(commit)]
        if not (others and self.repo and self.keys) or self.repo.is_shallow:
            return set()
        answers = self.repo.text(
            "cat-file",
            "--batch-check=%(objecttype)",
            stdin="\n".join(others).encode(),
            env={"GIT_NO_LAZY_FETCH": "1"},
        )
        return {commit for commit, kind in zip(others, answers.splitlines(), strict=True) if kind == "commit"}


def places(observations: Sequence[Observation], ancestry: Ancestry) -> dict[str, int]:
    """The rank of each commit that was measured, or compared with."""
    times: dict[str, float | None] = {}
    for each in observations:
        for commit in (*(ratio.against for ratio in each.ratios), each.commit):
            # One that was only compared with comes just before the first that names it.
            known = times.setdefault(commit, None)
            if each.time is not None and (known is None or each.time < known):
                times[commit] = each.time
    unknown = times.keys() - ancestry.keys.keys()
    ordered = (
        _as_listed(observations, {commit: n for n, commit in enumerate(times)}) if unknown else list(times)
    )
    if all(times[commit] is not None for commit in unknown):
        ordered.sort(key=lambda commit: ancestry.keys.get(commit) or (times[commit] or 0, -1))
    return {commit: place for place, commit in enumerate(ordered)}


def _as_listed(observations: Sequence[Observation], first_seen: Mapping[str, int]) -> list[str]:
    """An order that keeps that of each series, though one may lack commits that another has."""
    series: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
    for each in observations:
        commits = (*(ratio.against for ratio in each.ratios), each.commit)
        series[each.benchmark, each.metric].update(dict.fromkeys(commits))
    steps = {step for commits in series.values() for step in pairwise(commits)}
    following, waiting = defaultdict(list), Counter(after for _, after in steps)
    for before, after in steps:
        following[before].append(after)
    ready = [(index, commit) for commit, index in first_seen.items() if not waiting[commit]]
    ordered = []
    while ready:
        ordered.append(heapq.heappop(ready)[1])
        for after in following[ordered[-1]]:
            waiting[after] -= 1
            if not waiting[after]:
                heapq.heappush(ready, (first_seen[after], after))
    return ordered if len(ordered) == len(first_seen) else list(first_seen)
