"""From observations to series, with their breaks and their changes."""

import statistics
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby, pairwise
from typing import Literal

import numpy as np

from perfgate.history import steps
from perfgate.history.chain import Chain
from perfgate.history.change_points import find_steps
from perfgate.model.history import PAIRED, Break, Finding, Observation, Point, Track

Method = Literal["paired", "series"]


def group(observations: Iterable[Observation]) -> dict[tuple[str, str], list[Observation]]:
    """By benchmark and metric. A failure that names no metric is a gap in each of the benchmark's."""
    series: dict[str, dict[str, list[Observation]]] = defaultdict(lambda: defaultdict(list))
    for each in observations:
        series[each.benchmark][each.metric].append(each)
    grouped: dict[tuple[str, str], list[Observation]] = {}
    for name, metrics in sorted(series.items()):
        shared = metrics.pop("", [])
        grouped |= {(name, metric): own + shared for metric, own in sorted(metrics.items())}
        if not metrics:
            grouped[name, ""] = shared
    return grouped


def build(track: Track, observations: Sequence[Observation], places: Mapping[str, int]) -> Track:
    """Fill in a track that so far has its name and its direction."""
    return _Builder(track, places).build(observations)


def _source(each: Observation) -> tuple[str, str]:
    return (PAIRED, "") if each.live else (each.machine, each.environment)


class _Stretch:
    """Points that can be compared with each other."""

    def __init__(self, number: int, first: Observation) -> None:
        self.number, self.version, self.unit = number, first.version, first.unit
        self.is_paired = first.live
        self.chain: Chain | None = None
        self.indexes: list[int] = []
        self.anchored: list[tuple[object, int]] = []
        """The paired points that are independent measurements of a level, each with what it has in common."""
        self.shifts = 0


class _Builder:
    def __init__(self, track: Track, places: Mapping[str, int]) -> None:
        self._track, self._places = track, places
        self._stretches: list[_Stretch] = []
        self._open: dict[tuple[str, str], _Stretch] = {}
        self._last_edit = -1

    def build(self, observations: Sequence[Observation]) -> Track:
        track, places = self._track, self._places
        ordered = sorted(observations, key=lambda each: (places[each.commit], _source(each)))
        for _, same in groupby(ordered, key=lambda each: (each.commit, _source(each))):
            self._add(list(same))
        if latest := next((each for each in reversed(ordered) if each.value is not None), None):
            track.unit = latest.unit
        for stretch in self._stretches:
            if not stretch.is_paired:
                self._detect(stretch.indexes)
            for _, run in groupby(stretch.anchored, key=lambda each: each[0]):
                self._detect([index for _, index in run])
        track.findings.sort(key=lambda each: each.index)
        for finding in track.findings:
            finding.direction = "improved" if (finding.change > 0) == track.higher_is_better else "regressed"
        return track

    def _add(self, runs: list[Observation]) -> None:
        measured = [each for each in runs if each.value is not None]
        last = (measured or runs)[-1]
        point = Point(
            commit=last.commit,
            place=self._places[last.commit],
            time=last.time,
            machine=last.machine,
            environment=last.environment,
        )
        if not measured:
            point.failure = last.failure or "no value"
            self._track.points.append(point)
            return
        measured = [each for each in measured if (each.unit, each.version) == (last.unit, last.version)]
        point.value, point.low, point.high = _summary(measured)
        stretch = self._stretch_for(last, point)
        if last.live:
            self._add_paired(point, measured, stretch)
        else:
            self._append(point, stretch)

    def _stretch_for(self, each: Observation, point: Point) -> _Stretch:
        stretch, reason = self._open.get(_source(each)), None
        if stretch is None and self._stretches:
            where = " ".join(filter(None, _source(each))) or "another machine"
            reason = "perfgate measures in pairs from here" if each.live else f"measured on {where} from here"
        elif stretch and stretch.unit != each.unit:
            reason = f"the unit changed from '{stretch.unit}' to '{each.unit}'"
        elif stretch and stretch.version and each.version and stretch.version != each.version:
            reason, self._last_edit = "the benchmark was edited, or its version changed", point.place
        if reason:
            self._mark(point, reason)
        if stretch is None or reason:
            return self._start(each)
        stretch.version = each.version or stretch.version
        return stretch

    def _start(self, first: Observation) -> _Stretch:
        self._stretches.append(_Stretch(len(self._stretches), first))
        self._open[_source(first)] = self._stretches[-1]
        return self._stretches[-1]

    def _add_paired(self, point: Point, runs: list[Observation], stretch: _Stretch) -> None:
        places = self._places
        ratios = [ratio for each in runs for ratio in each.ratios if places[ratio.against] < point.place]
        # A full run reaches back over an edit that its own push has marked.
        edits = {
            each.edit
            for each in runs
            if not each.version and all(places[ratio.against] >= self._last_edit for ratio in each.ratios)
        } - {""}
        if edits:
            self._mark(point, "the benchmark was edited")
        if "incomparable" in edits:
            if stretch.indexes:
                stretch = self._start(runs[-1])
        elif not stretch.chain and (first := [r for r in ratios if self._is_start(r.against, point)]):
            ratio = min(first, key=lambda each: places[each.against])
            start = Point(commit=ratio.against, place=places[ratio.against], value=ratio.base)
            start.machine, start.environment = point.machine, point.environment
            stretch.chain = Chain(places, start)
            self._append(start, stretch)
        chain = stretch.chain
        stretch.chain = chain or Chain(places, point)
        shift = chain.extend(point, ratios) if chain else None
        self._append(point, stretch)
        index = stretch.indexes[-1]
        if shift:
            stretch.shifts += 1
            self._find(index, (shift.start, point.commit), shift.step, "paired")
            self._track.findings[-1].accepted = any(each.accepted for each in runs)
        if chain and chain.anchor:
            stretch.anchored.append(((chain.anchor, stretch.shifts), index))
        if "compared" in edits and "incomparable" not in edits:
            # The pairs ran one version on both sides, so they still belong to the stretch that ends here.
            self._start(runs[-1])
        if edits:
            self._last_edit = point.place

    def _is_start(self, commit: str, point: Point) -> bool:
        """Whether the commit that a stretch's first pairs reach back to can be its first point."""
        points, place = self._track.points, self._places[commit]
        return self._last_edit <= place < point.place and (not points or points[-1].place <= place)

    def _append(self, point: Point, stretch: _Stretch) -> None:
        point.stretch, point.unit, point.paired = stretch.number, stretch.unit, stretch.is_paired
        stretch.indexes.append(len(self._track.points))
        self._track.points.append(point)

    def _mark(self, point: Point, reason: str) -> None:
        track = self._track
        track.breaks.append(
            Break(
                benchmark=track.benchmark,
                metric=track.metric,
                index=len(track.points),
                commit=point.commit,
                reason=reason,
            )
        )

    def _detect(self, indexes: list[int]) -> None:
        points = [self._track.points[index] for index in indexes]
        values = np.array([point.value for point in points], dtype=float)
        for (start, cut), (_, end) in pairwise(pairwise([0, *find_steps(values), len(values)])):
            step = steps.size(values[start:cut], values[cut:end])
            if step.change:
                first, last = steps.credible_range(values[start:end], cut - start)
                span = points[start + first - 1].commit, points[start + last].commit
                self._find(indexes[cut], span, step, "series")
                self._drop_duplicate()

    def _drop_duplicate(self) -> None:
        """A step of about the threshold shows in the pairs again, once one of them happens to exceed it."""
        *others, found = self._track.findings
        place = self._track.points[found.index].place
        self._track.findings = [
            each
            for each in others
            if not (each.method == "paired" and each.places[0] < place and each.index > found.index)
            or each.change * found.change < 0
        ] + [found]

    def _find(self, index: int, span: tuple[str, str], step: steps.Step, method: Method) -> None:
        track, point = self._track, self._track.points[index]
        track.findings.append(
            Finding(
                benchmark=track.benchmark,
                metric=track.metric,
                index=index,
                commit=point.commit,
                start=span[0],
                end=span[1],
                places=(self._places[span[0]], self._places[span[1]]),
                time=point.time,
                unit=point.unit,
                method=method,
                machine=point.machine,
                environment=point.environment,
                **step._asdict(),
            )
        )


def _summary(runs: list[Observation]) -> tuple[float, float | None, float | None]:
    """The median of the runs, and the quartiles of their samples."""
    if len(runs) == 1 and not runs[0].samples:
        return runs[0].value or 0.0, runs[0].low, runs[0].high
    samples = [value for each in runs for value in each.samples or (each.value or 0.0,)]
    low, _, high = statistics.quantiles(samples, method="inclusive") if len(samples) > 1 else (None,) * 3
    return statistics.median(each.value or 0.0 for each in runs), low, high
