"""`perfgate replay`: how predictors would have done on the project's own history."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from msgspec.structs import asdict

from perfgate.common.progress import Progress
from perfgate.common.text import lies_in
from perfgate.config.policy import policy_for
from perfgate.diff.kinds import is_documentation, is_test
from perfgate.errors import PerfgateError
from perfgate.git import Repository, revisions
from perfgate.model.config import Setup
from perfgate.model.examples import rates
from perfgate.model.plan import Revision
from perfgate.model.predictor import Predictor
from perfgate.model.profile import Inventory, Profile
from perfgate.model.replay import Miss, Record, Replay, ReplayRow, Trouble
from perfgate.selection import decision
from perfgate.selection.estimates import usual_seconds
from perfgate.selection.impact_analysis import ImpactAnalysis
from perfgate.selection.profile_cache import ProfileCache
from perfgate.training.archive import Archive
from perfgate.workspace import interpreter
from perfgate.workspace.layout import Layout
from perfgate.workspace.workspace import open_workspace

Labelling = Literal["work", "measure"]
PROJECT, PATHS = "project", "paths filter"
_PAPER: dict[str, dict[str, float]] = {
    "paper, two rules": {"del_func": 1, "new_func": 1},
    "paper, five rules": {
        "new_func": 44,
        "top_chg_by_call": 0.08,
        "reached_del_func": 2,
        "top_reached_chg_len": 0.14,
        "top_chg_len": 5,
    },
}


def commits_in(repo: Repository, span: str, shard: tuple[int, int]) -> list[Revision]:
    """The first-parent commits of A..B, or a shard's stretch of them, led by their parent."""
    start, dots, end = span.partition("..")
    if not (start and dots) or end.startswith("."):
        raise PerfgateError(f"'{span}' is not a range. Write A..B, such as HEAD~100..HEAD.")
    first, last = revisions.resolve(repo, start), revisions.resolve(repo, end or "HEAD")
    log = repo.text(
        "log",
        "--first-parent",
        "--reverse",
        "--no-show-signature",
        "--format=%H %T",
        f"{first.commit}..{last.commit}",
        "--",
    )
    commits = [Revision(commit, tree) for commit, tree in map(str.split, log.splitlines())]
    if not commits:
        raise PerfgateError(f"There are no commits in {span}. Put the older one first.")
    parent = repo.lookup(f"{commits[0].commit}^")
    commits.insert(0, revisions.resolve(repo, parent) if parent else first)
    index, count = shard
    steps = len(commits) - 1
    return commits[steps * index // count : steps * (index + 1) // count + 1]


def replay(
    repo: Repository, setup: Setup, commits: list[Revision], label: Labelling, state: Path, progress: Progress
) -> tuple[Replay, list[ReplayRow]]:
    with open_workspace() as workspace:
        replayer = _Replayer(
            repo, setup, Archive(repo, setup, state, workspace, Progress()), label, commits[-1]
        )
        rows = []
        for done, commit in enumerate(commits):
            progress.step(f"Replaying {commit.label}", done, len(commits))
            rows += [row for suite in setup.head.benchmarks for row in replayer.step(suite, commit)]
    if not rows and len(commits) > 1:
        cause = replayer.unlabelled[-1].cause if replayer.unlabelled else "no benchmarks were found"
        raise PerfgateError(
            f"No commit in the range could be labelled: {cause}. Check the config with `perfgate profile`."
        )
    records = {name: _record(rows, name) for name in (PROJECT, PATHS, *_PAPER)}
    summary = Replay(
        **asdict(records[PROJECT]),
        label=label,
        commits=len(commits) - 1,
        rows=len(rows),
        predictors=records,
        unlabelled=replayer.unlabelled,
    )
    return summary, rows


@dataclass
class _ProfileAt:
    """A profile, and the commit that it was taken on."""

    revision: Revision
    profile: Profile


@dataclass
class _ReplayedBenchmark:
    """One benchmark along the replay."""

    last: _ProfileAt
    """At the last commit where it ran: the truth that labels come from."""
    benchmarked: dict[str, _ProfileAt]
    """By predictor: where it was last selected."""
    cached: _ProfileAt
    """What the gate's cache would hold."""


class _Replayer:
    def __init__(
        self, repo: Repository, setup: Setup, archive: Archive, label: Labelling, end: Revision
    ) -> None:
        self._repo = repo
        self._setup = setup
        self._archive = archive
        self._label = label
        self._newer_python = interpreter.find(setup.head, repo.root).if_newer
        self._profile_cache = ProfileCache(repo)
        self._benchmarks: dict[str, dict[str, _ReplayedBenchmark]] = {}
        self._listed: dict[str, tuple[Revision, Inventory | None]] = {}
        self.unlabelled: list[Trouble] = []
        layout = Layout(repo, end.tree)
        modules = [(root, name) for root in layout.roots for name in layout.own_modules([root])]
        self._package = [
            f"{root}/{name}{suffix}".removeprefix("./") for root, name in modules for suffix in ("", ".py")
        ]

    def step(self, suite: str, head: Revision) -> Iterator[ReplayRow]:
        # Diffs are large, and of no use to the next commit.
        self._profile_cache = ProfileCache(self._repo, newer_python=self._newer_python)
        benchmarks = self._benchmarks.setdefault(suite, {})
        stale = {name for name, benchmark in benchmarks.items() if self._may_differ(benchmark.last, head)}
        profiles = {
            name: benchmark.last.profile for name, benchmark in benchmarks.items() if name not in stale
        }
        if stale or self._may_list_others(suite, head):
            attempt = self._archive.profiles(head, suite, stale, set(benchmarks))
            is_whole = not attempt.failures
            self._listed[suite] = head, attempt.snapshot.inventory if is_whole else None
            profiles |= {n: attempt.snapshot.whole(n) for n in attempt.snapshot.profiles if n not in profiles}
            was_listed = "" not in attempt.failures
            if was_listed:
                for removed in benchmarks.keys() - attempt.names.keys():
                    del benchmarks[removed]
                    profiles.pop(removed, None)
            if not is_whole:
                cause = next(iter(attempt.failures.values())).strip().splitlines()[-1]
                self.unlabelled.append(
                    Trouble(head.commit, len((benchmarks | attempt.failures).keys() - {"", *profiles}), cause)
                )
        for name, profile in profiles.items():
            now = _ProfileAt(head, profile)
            if name not in benchmarks:
                benchmarks[name] = _ReplayedBenchmark(now, dict.fromkeys((PROJECT, *_PAPER), now), now)
                continue
            if profile.skip is None and (row := self._row(suite, name, benchmarks[name], now)):
                yield row
            benchmarks[name].last = now

    def _analysis(self, old: Revision, new: Revision) -> ImpactAnalysis:
        return self._profile_cache.analysis(old.tree, new.tree)

    def _may_differ(self, last: _ProfileAt, head: Revision) -> bool:
        """By whole files, so that labels owe nothing to the analysis that they test."""
        reach, files = last.profile.reach, self._analysis(last.revision, head).diff.files
        used = reach.functions.keys() | reach.opened | reach.probed
        is_unseen = reach.gaps or reach.built or reach.listed or reach.compiled or reach.partial
        return any(
            file.paths & used
            or file.is_link
            or (
                not is_documentation(file.path)
                and (is_unseen or (not file.in_place and self._in_package(file.path)))
            )
            for file in files
        )

    def _may_list_others(self, suite: str, head: Revision) -> bool:
        revision, inventory = self._listed.get(suite, (head, None))
        folders = self._setup.head.benchmarks[suite].paths
        changed = self._analysis(revision, head).diff.by_path
        return (
            not inventory
            or bool(inventory.reach.gaps)
            or any(lies_in(path, folder) for path in changed for folder in folders)
        )

    def _in_package(self, path: str) -> bool:
        return any(lies_in(path, folder) for folder in self._package) or not (self._package or is_test(path))

    def _row(self, suite: str, name: str, benchmark: _ReplayedBenchmark, now: _ProfileAt) -> ReplayRow | None:
        policy, base, head = policy_for(self._setup.policy, suite, name), benchmark.last, now.revision
        analysis = self._analysis(base.revision, head)
        label = (
            self._by_work(base, now, policy.thresholds["time"])
            if self._label == "work"
            else self._by_measuring(name, base, now)
        )

        # A stale profile is taken again at base, as `run` would.
        if self._analysis(benchmark.cached.revision, base.revision).impacts(benchmark.cached.profile.reach):
            benchmark.cached = base
        accumulated = self._analysis(benchmark.benchmarked[PROJECT].revision, head)
        given = decision.SelectionInput(name, policy, self._setup.predictor, analysis, accumulated)
        answer = decision.decide(given, benchmark.cached.profile)
        folders = self._setup.head.benchmarks[suite].paths
        selected = {
            PROJECT: answer.run,
            PATHS: any(
                self._in_package(p) or any(lies_in(p, f) for f in folders) for p in analysis.diff.by_path
            ),
        }
        for predictor, limits in _PAPER.items():
            selected_at = benchmark.benchmarked[predictor]
            indicators = self._analysis(selected_at.revision, head).indicators.of(selected_at.profile)
            selected[predictor] = bool(Predictor(version=1, thresholds=limits).reached(indicators))
        own = analysis.indicators.of(
            benchmark.cached.profile, len(analysis.impacts(benchmark.cached.profile.reach))
        )
        benchmark.benchmarked |= {each: now for each in benchmark.benchmarked if selected[each]}
        if answer.run:
            benchmark.cached = now
        if label is None:
            return None
        hit, change = label
        return ReplayRow(
            base=base.revision.commit,
            head=head.commit,
            benchmark=name,
            indicators={key: value or 0 for key, value in own.items()},
            hit=hit,
            change=change,
            seconds=usual_seconds(now.profile.seconds, policy),
            selected=selected,
            reason=answer.reasons[0],
        )

    def _by_work(
        self, base: _ProfileAt, head: _ProfileAt, threshold: float
    ) -> tuple[bool, float | None] | None:
        if base.profile.reach.gaps or head.profile.reach.gaps:
            cause = "part of the work is not traced, so it needs --label measure"
            self.unlabelled.append(Trouble(head.revision.commit, 1, cause))
            return None
        diff, reach = self._analysis(base.revision, head.revision).diff, base.profile.reach
        used = diff.read(file for file in diff.files if file.paths & (reach.functions.keys() | reach.opened))
        # Formatting alters the count of lines, and nothing else.
        if used and all(file.is_cosmetic and file.path not in reach.opened for file in used):
            return False, 0.0
        if not base.profile.work:
            return head.profile.work > 0, None
        change = head.profile.work / base.profile.work - 1
        return abs(change) > threshold, round(change, 4)

    def _by_measuring(
        self, name: str, base: _ProfileAt, head: _ProfileAt
    ) -> tuple[bool, float | None] | None:
        report = self._archive.measurements(base.revision, head.revision)
        row = next((each for each in report.benchmarks if each.name == name), None)
        if not row or row.outcome not in ("regressed", "improved", "unchanged"):
            self.unlabelled.append(
                Trouble(head.revision.commit, 1, f"its measurement was {row.outcome if row else 'lost'}")
            )
            return None
        change = max((each.change for each in row.metrics.values() if each.outcome == row.outcome), key=abs)
        return row.outcome != "unchanged", round(change, 4)


def _record(rows: list[ReplayRow], predictor: str) -> Record:
    skipped = [row for row in rows if not row.selected[predictor]]
    saved = sum(row.seconds for row in skipped)
    return Record(
        **asdict(rates((row.hit, row.selected[predictor]) for row in rows)),
        estimated_seconds_saved=round(saved, 1),
        time_saved=round(saved / (sum(row.seconds for row in rows) or 1), 4),
        misses=[Miss(row.head, row.benchmark, row.change) for row in skipped if row.hit],
    )
