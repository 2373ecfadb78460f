"""A project's history, from the store or from a file: its series, and its events in their ranking."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache, cached_property
from pathlib import Path

from msgspec.structs import replace

from perfgate.common.text import count, some
from perfgate.config.policy import matches, policy_for
from perfgate.errors import PerfgateError
from perfgate.git import Repository
from perfgate.history import events, files, ordering, records, tracks
from perfgate.history.change_points import SHORTEST
from perfgate.history.events import Remarks, named
from perfgate.history.triage.features import FeatureExtractor, by_rule
from perfgate.model.config import Config
from perfgate.model.dashboard import SelectorRun
from perfgate.model.history import Finding, Observation, Observations, Track
from perfgate.model.triage import Changes, Event, Features, Judgement, Label, Notice, Ranker
from perfgate.store.history import IMPORTS, LABELS, NOTICES, RUNS, HistoryFiles, HistoryStore

BISECT = "bisect"


def from_store(repo: Repository, config: Config, tip: str = "HEAD", only: str | None = None) -> "History":
    """What was measured on the ancestors of `tip`. `only` is a pattern of benchmark names."""
    stored = HistoryStore(repo, config.store).open()
    observations = [each for part in stored.read(IMPORTS, Observations) for each in part.observations]
    runs = [
        (records.selector_run(run), list(records.observations(run)))
        for run in stored.read(RUNS, records.StoredRun)
    ]
    runs.sort(key=lambda run: run[0].when)
    observations += (each for _, own in runs for each in own)
    ancestry = ordering.Ancestry(repo, tip)
    for each in observations:
        each.commit = ancestry.full_name(each.commit)
    elsewhere = ancestry.elsewhere({each.commit for each in observations} | {run.commit for run, _ in runs})
    history = History([each for each in observations if each.commit not in elsewhere], config, ancestry, only)
    history.add_stored(stored, [run for run, _ in runs if run.commit not in elsewhere])
    if left_out := len(elsewhere & {each.commit for each in observations}):
        history.warnings.append(
            f"The results of {count(left_out, 'commit')} on other branches were left out. "
            "Choose the branch with --branch."
        )
    return history


def from_file(path: Path, repo: Repository | None, config: Config, tip: str, only: str | None) -> "History":
    """The clone orders the file's commits only if it has some of them."""
    parsed, ancestry = files.read(path), ordering.Ancestry(repo, tip)
    for each in parsed.observations:
        each.commit = ancestry.full_name(each.commit)
    history = History(parsed.observations, config, ancestry, only)
    history.warnings[:0] = parsed.warnings
    return history


class History:
    def __init__(
        self, observations: list[Observation], config: Config, ancestry: ordering.Ancestry, only: str | None
    ) -> None:
        self.config, self.ancestry = config, ancestry
        self.rename = cache(lambda name: _renamed(name, config.aliases))
        for each in observations:
            each.benchmark = self.rename(each.benchmark)
        self.places = ordering.places(observations, ancestry)
        self.commits = list(self.places)
        self._failures = Counter(self.places[e.commit] for e in observations if e.failure and not e.live)
        self.tracks = {
            key: self._track(*key, own)
            for key, own in tracks.group(observations).items()
            if only is None or matches(only, key[0]) or matches(only, key[0].partition("/")[2])
        }
        if observations and not self.tracks:
            names = sorted({each.benchmark for each in observations})
            raise PerfgateError(f"No benchmark matches '{only}'. The history has {some(names, 5)}.")
        self.warnings = _warnings(self.tracks.values())
        self.runs: list[SelectorRun] = []
        self.labels: list[Label] = []
        self.notices: list[Notice] = []
        self.ranker: Ranker | None = None
        self._index_labels()

    def add_stored(self, stored: HistoryFiles, runs: list[SelectorRun]) -> None:
        """Add what only a store holds: the selector's runs, labels, notices and the triage model."""
        keys = self.ancestry.keys
        self.runs = (
            sorted(runs, key=lambda run: keys[run.commit]) if all(r.commit in keys for r in runs) else runs
        )
        self.labels = list(stored.read(LABELS, Label))
        self.notices = list(stored.read(NOTICES, Notice))
        self.ranker = stored.ranker()
        first_runs = {run.commit: run.failed for run in reversed(runs) if run.commit in self.places}
        self._failures.update({self.places[commit]: failed for commit, failed in first_runs.items()})
        self._index_labels()

    def _track(self, name: str, metric: str, observations: list[Observation]) -> Track:
        suite = name if name in self.config.benchmarks else name.partition("/")[0]
        policy = policy_for(self.config, suite, name)
        for each in observations:
            each.time = self.ancestry.times.get(each.commit, each.time)
            if policy.version and not each.live:
                each.version = ""  # The config vouches for the edits in an imported history.
        unit = next((each.unit for each in observations if each.unit), "")
        is_rate = any(each.higher_is_better for each in observations)
        track = Track(
            benchmark=name, metric=metric, higher_is_better=policy.is_higher_better(metric, unit, is_rate)
        )
        tracks.build(track, observations, self.places)
        for point in track.points:
            point.time = self.ancestry.times.get(point.commit, point.time)
        return track

    def track_of(self, finding: Finding) -> Track:
        return self.tracks[finding.benchmark, finding.metric]

    def features(self, finding: Finding) -> Features:
        return self._extractor.extract(finding, self.track_of(finding))

    def _index_labels(self) -> None:
        self._labels = Remarks(self.labels, self.places, self.rename)
        self._extractor = FeatureExtractor(self.ancestry, self._labels, self._failures)

    def add_label(self, label: Label) -> None:
        self.labels.append(label)
        self._index_labels()

    def labels_on(self, finding: Finding) -> list[Label]:
        return self._labels.on(finding, self.track_of(finding))

    def unmatched_labels(self) -> list[Label]:
        """Those whose findings are no longer detected."""
        return self._labels.on_none(
            (each, track) for track in self.tracks.values() for each in track.findings
        )

    def judgement_of(self, finding: Finding) -> Judgement | None:
        """The last word of a person, or else an acceptance in the gate, or else the last bisection."""
        given = self.labels_on(finding)
        by_people = [each.judgement for each in given if each.by != BISECT]
        if finding.accepted and not by_people:
            return "accepted"
        return next(reversed(by_people or [each.judgement for each in given]), None)

    def holds(self, span: Finding | Event, commit: str) -> bool:
        first, at, last = (self.ancestry.keys.get(str(each)) for each in (span.start, commit, span.end))
        return bool(first and at and last and first < at <= last)

    def notices_on(self, event: Event, notices: Remarks[Notice]) -> list[Notice]:
        found = (each for finding in event.findings for each in notices.on(finding, self.track_of(finding)))
        return sorted(found, key=lambda each: each.when)

    @cached_property
    def events(self) -> list[Event]:
        """Those that still need attention first, and then by score."""
        findings = (finding for track in self.tracks.values() for finding in track.findings)
        found = events.gather(findings, self.commits, self.places)
        notices = Remarks(self.notices, self.places, self.rename)
        for event in found:
            event.score = round(max(map(self._score, event.findings)), 4)
            event.issue = next((each.issue for each in self.notices_on(event, notices) if each.issue), None)
            self._add_labels(event)
        self._add_commits(found)
        return sorted(
            found, key=lambda each: (each.label in ("noise", "accepted"), -each.score, -each.places[1])
        )

    def _score(self, finding: Finding) -> float:
        if self.ranker:
            return self.ranker.score(self.features(finding))
        return by_rule(finding.change, finding.z_score)

    def _add_labels(self, event: Event) -> None:
        judgements = set(map(self.judgement_of, event.findings))
        if "real" in judgements:
            event.label = "real"
        elif None not in judgements:
            event.label = "accepted" if "accepted" in judgements else "noise"
        given = [each for finding in event.findings for each in reversed(self.labels_on(finding))]
        event.note = next((each.note for each in given if each.note), "")
        event.culprit = next((each.culprit for each in given if each.culprit), None)

    def _add_commits(self, found: Sequence[Event]) -> None:
        repo, keys = self.ancestry.repo, self.ancestry.keys
        shown = {event.id: str(event.culprit or event.commit) for event in found}
        known = [commit for commit in shown.values() if commit in keys]
        subjects = {}
        if repo and known:
            options = ("--no-walk", "--stdin", "--no-show-signature", "-z", "--format=%H %s")
            log = repo.run("log", *options, stdin="\n".join(known).encode()).decode(errors="replace")
            subjects = dict(entry.partition(" ")[::2] for entry in log.split("\0"))
        for event in found:
            event.subject = subjects.get(shown[event.id], "")
            event.commits = self.ancestry.distance(str(event.start), str(event.end))

    def event(self, name: str) -> Event:
        """By its id, or by any commit in its range."""
        found = [event for event in self.events if event.id == name]
        commit = self.ancestry.full_name(name)
        if not found and len(name) >= 4:
            found = [
                e for e in self.events if any(str(c).startswith(name) for c in (e.commit, e.culprit) if c)
            ]
        found = found or [event for event in self.events if self.holds(event, commit)]
        if len(found) != 1:
            problem = "fits several events" if found else "is no event"
            raise PerfgateError(f"'{name}' {problem}. `perfgate triage` lists them, each with its id.")
        return found[0]

    def changes(self, least: float = 0.0) -> Changes:
        """For output, without what stands in for missing commits. `least` is the smallest change to list."""
        listed = []
        for event in self.events:
            if findings := [_public(each) for each in event.findings if abs(each.change) >= least]:
                ends = {key: named(getattr(event, key)) for key in ("commit", "start", "end")}
                listed.append(replace(event, findings=findings, **ends))
        return Changes(
            series=len(self.tracks),
            points=sum(len(track.points) for track in self.tracks.values()),
            changes=sorted(
                (each for event in listed for each in event.findings),
                key=lambda each: (each.benchmark, each.metric, each.index),
            ),
            events=listed,
            breaks=[
                replace(b, commit=named(b.commit)) for track in self.tracks.values() for b in track.breaks
            ],
            ranked_by="model" if self.ranker else "rule",
            warnings=self.warnings,
        )


def _public(finding: Finding) -> Finding:
    return replace(finding, commit=named(finding.commit), start=named(finding.start), end=named(finding.end))


def _renamed(name: str, aliases: dict[str, str]) -> str:
    """An alias also covers a suite's benchmarks, and a benchmark's parameters."""
    seen = {name}
    while aliases:
        ends = [len(name), *reversed([mark.start() for mark in re.finditer(r"[/\[(]", name)])]
        new = next((aliases[name[:end]] + name[end:] for end in ends if name[:end] in aliases), name)
        if new in seen or len(seen) > len(aliases):
            break
        name = new
        seen.add(name)
    return name


def _warnings(found: Iterable[Track]) -> list[str]:
    short: dict[str, None] = {}
    gaps: Counter[str] = Counter()
    for track in found:
        measured = [point for point in track.points if point.value is not None]
        longest = max(Counter(point.stretch for point in measured).values(), default=0)
        if longest < 2 * SHORTEST and not any(point.paired for point in measured):
            short[track.benchmark] = None
        if len(measured) < len(track.points):
            gaps[track.benchmark] += len(track.points) - len(measured)
    warnings = []
    if short:
        warnings.append(
            f"Too few comparable points to look for a change, where {2 * SHORTEST} are needed: {some(short)}."
        )
    if gaps:
        warnings.append(f"{count(sum(gaps.values()), 'point')} without a value left gaps in {some(gaps)}.")
    return warnings
