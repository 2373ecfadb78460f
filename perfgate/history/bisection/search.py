"""`perfgate bisect`: the commit in a range that made a benchmark change."""

from bisect import bisect_left
from itertools import groupby
from pathlib import Path

from perfgate.common.progress import Progress
from perfgate.common.text import count
from perfgate.errors import PerfgateError, suggest
from perfgate.git import Repository, revisions
from perfgate.git.remote import parents
from perfgate.history.bisection.probing import MOVED, Prober, why_unmeasured
from perfgate.history.events import size_of
from perfgate.metrics import PRIMARY, TRACKED_VALUE
from perfgate.model.bisection import Bisection, Candidate, Found, Probe
from perfgate.model.history import Finding
from perfgate.model.report import Comparison
from perfgate.report import wording
from perfgate.workspace.workspace import open_workspace

_MOST_UNUSABLE = 20
"""After so many commits that do not build or stay undecided, what is left is reported as it is."""
_SUSPECTS_LISTED = 50


def bisect(
    repo: Repository,
    config: Path | None,
    progress: Progress,
    span: tuple[str, str],
    series: tuple[str, str | None],
    expected: Finding | None = None,
) -> Bisection:
    """`series` is a benchmark, and its metric if one is wanted. `expected` is the finding to be explained."""
    start, end = (revisions.resolve(repo, each).commit for each in span)
    # A start on a side branch is no ancestor of the end, but where the two parted is.
    start = repo.ask("merge-base", start, end) or ""
    if start in ("", end):
        fix = "Run `git fetch --unshallow`." if repo.is_shallow and not start else "Put the older one first."
        raise PerfgateError(f"There are no commits from {span[0]} to {span[1]}. {fix}")
    with open_workspace() as workspace:
        prober = Prober(repo, config, workspace, progress, end, series[0])
        found = Bisection(
            benchmark=prober.name,
            metric=series[1] or "",
            start=start,
            end=end,
            commits=repo.distance(start, end) or 0,
        )
        if whole := _measure_whole(prober, found, expected):
            _Search(repo, prober, found, whole).run()
    return found


def _measure_whole(prober: Prober, found: Bisection, expected: Finding | None) -> Comparison | None:
    """The change from start to end, if there is one to look for."""
    usual = prober.policy.thresholds.get(found.metric, prober.policy.thresholds[TRACKED_VALUE.name])
    # At half the expected size, "unchanged" rules that size out.
    threshold = min(usual, size_of(expected.change) / 2) if expected else None
    row = prober.row(found.start, found.end, found.metric or None, threshold)
    if not row.metrics:
        raise PerfgateError(
            f"{found.benchmark} cannot be compared from {found.start[:10]} to {found.end[:10]}: "
            f"{why_unmeasured(row)}. Choose ends on which it runs."
        )
    if found.metric and found.metric not in row.metrics:
        raise PerfgateError(
            f"{found.benchmark} has no metric '{found.metric}'. {suggest(found.metric, row.metrics)}"
        )
    moved = [name for name, each in row.metrics.items() if each.outcome in MOVED]
    found.metric = found.metric or min(moved or row.metrics, key=lambda name: name != PRIMARY.name)
    whole = row.metrics[found.metric]
    is_moved = whole.outcome in MOVED and not (expected and expected.change * whole.change < 0)
    is_open = whole.outcome == "inconclusive" or (not is_moved and _may_hold(whole, expected))
    verdict: Found = "changed" if is_moved else "undecided" if is_open else "same"
    found.probes.append(Probe(commit=found.end, against=found.start, found=verdict, measured=whole))
    found.change, measured = whole.change, f"{wording.change(whole)}, interval {wording.interval(whole)}"
    if is_open:
        found.conclusion = f"the two ends could not be told apart ({measured}). Raise benchmark_budget."
    elif not is_moved:
        found.outcome, found.label = "unchanged", "noise"
        found.conclusion = f"the change does not show between the two ends ({measured})."
    return whole if is_moved else None


def _may_hold(whole: Comparison, expected: Finding | None) -> bool:
    """The gate's "unchanged" does not rule out an improvement."""
    return bool(expected and (whole.low or 0) <= expected.change <= (whole.high or 0))


class _Search:
    def __init__(self, repo: Repository, prober: Prober, found: Bisection, whole: Comparison) -> None:
        self._repo, self._prober, self._found, self._whole = repo, prober, found, whole
        self._unusable: set[str] = set()

    def run(self) -> None:
        found = self._found
        found.label = "real"
        left = self._narrow(self._line(found.start, found.end), found.start)
        while len(left) == 2 and (inner := self._inside_merge(*left)):
            left = inner
        found.suspects = [
            Candidate(each, self._repo.text("log", "-1", "--format=%s", each, "--"))
            for each in left[1:][:_SUSPECTS_LISTED]
        ]
        found.outcome = "narrowed"
        if len(left) > 2:
            found.conclusion = (
                f"the change lies in {count(len(left) - 1, 'commit')} that could not be told apart."
            )
            return
        own = self._probe(*left)
        if own.found == "changed" and own.measured:
            found.outcome, found.culprit, found.change = "found", left[1], own.measured.change
            whole = wording.change(self._whole)
            found.conclusion = (
                f"the culprit is {left[1][:10]}, with {wording.change(own.measured)} of {whole}."
            )
        else:
            found.conclusion = (
                f"half of the change is reached at {left[1][:10]}, which is not shown to have made it alone. "
                "It may have built up over several commits."
            )

    def _line(self, start: str, end: str) -> list[str]:
        """From start to end by first parents, as far as they descend from start."""
        inside = self._repo.text("rev-list", "--ancestry-path", "--parents", f"{start}..{end}", "--")
        graph = {commit: above for commit, *above in map(str.split, inside.splitlines())}
        line = [end]
        while line[-1] != start:
            line.append(next(each for each in graph[line[-1]] if each in graph or each == start))
        return line[::-1]

    def _inside_merge(self, before: str, merge: str) -> list[str] | None:
        """The search goes on in a merged branch, if the branch shows the change by itself."""
        for tip in (each for each in parents(self._repo, merge) if each != before):
            fork = self._repo.ask("merge-base", before, tip)
            if not fork or fork == tip or self._prober.is_alike(tip, fork):
                continue
            if self._probe(fork, tip).found == "changed":
                self._found.merges.append(merge)
                return self._narrow(self._line(fork, tip), fork)
        return None

    def _narrow(self, line: list[str], reference: str) -> list[str]:
        """The last commit without the change, up to the first with it."""
        low, high = 0, len(line) - 1
        while True:
            if high - low > 1:
                low = self._last_alike(line, low, high)
                high = self._first_alike(line, high, low)
            # The longest run of usable commits, so that a long broken stretch is left quickly.
            runs = groupby(range(low + 1, high), key=lambda at: line[at] in self._unusable)
            usable = max((list(run) for is_unusable, run in runs if not is_unusable), key=len, default=[])
            if not usable or len(self._unusable) >= _MOST_UNUSABLE:
                return line[low : high + 1]
            middle = usable[len(usable) // 2]
            # The commit to test is the one that made the benchmark what it is in the middle.
            first = self._first_alike(line, middle, low)
            first = middle if line[first] in self._unusable else first
            probe = self._probe(reference, line[first])
            if probe.found == "changed":
                high = first
            elif probe.found == "same":
                low = middle
            else:
                self._unusable |= {line[first], line[middle]}

    def _last_alike(self, line: list[str], at: int, limit: int) -> int:
        """A commit short of `limit` that runs as the one at `at` does, while the next does not."""
        later = range(at + 1, limit)
        return at + bisect_left(
            later, True, key=lambda other: not self._prober.is_alike(line[at], line[other])
        )

    def _first_alike(self, line: list[str], at: int, limit: int) -> int:
        earlier = range(at - 1, limit, -1)
        return at - bisect_left(
            earlier, True, key=lambda other: not self._prober.is_alike(line[at], line[other])
        )

    def _probe(self, against: str, commit: str) -> Probe:
        probes = self._found.probes
        if done := next((each for each in probes if (each.against, each.commit) == (against, commit)), None):
            return done
        probes.append(self._prober.probe(against, commit, self._found.metric, self._whole))
        return probes[-1]
