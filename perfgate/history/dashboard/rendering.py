"""The dashboard's files. Data travels in scripts, as a page that is opened from disk may not fetch."""

import hashlib
import math
import re
import statistics
import time
from collections import defaultdict
from collections.abc import Iterable
from importlib import resources, util
from itertools import takewhile
from pathlib import Path

from perfgate.common import documents
from perfgate.common.text import is_hash
from perfgate.errors import PerfgateError
from perfgate.history import wording
from perfgate.history.analysis import History
from perfgate.history.events import named
from perfgate.history.records import selector_record
from perfgate.history.times import as_date
from perfgate.model.history import Finding, Point, Track
from perfgate.model.triage import Event
from perfgate.report.wording import quantity

GENERATOR = b'<meta name="generator" content="perfgate">'
SERIES_FILE = "perfgate/series-{}.js"
_STATIC = ("style.css", "address.js", "parts.js", "chart.js", "series.js", "selector.js", "views.js")
_POINTS_AROUND_A_FINDING = 20
_ID_LENGTH = 12
_POINTS_IN_A_FILE = 5000
_SPARK_POINTS = 40


def render(history: History, site: str, title: str) -> dict[str, bytes]:
    """By path. The front page comes last, so that it never names a file that is not there yet."""
    changes, files, listed = history.changes(), {}, []
    for bundle in _bundles(history.tracks.values()):
        script = _script(
            "Object.assign(perfgate.points,", {_key(each): _series(each) for each in bundle}, ")"
        )
        # Named by its content, so that a page that is still open never gets a later build's file.
        name = SERIES_FILE.format(hashlib.sha256(script).hexdigest()[:16])
        files[name] = script
        listed += [_listing(track, name) for track in bundle]
    ranges = _Ranges(history)
    numbers = {key: (number, track) for number, (key, track) in enumerate(history.tracks.items())}
    overview = {
        "title": title,
        "site": site,
        "built": time.time(),
        "rankedBy": changes.ranked_by,
        "warnings": changes.warnings,
        "events": [_event(event, numbers, ranges, site) for event in changes.events],
        "commits": ranges.commits(),
        "series": listed,
        "selector": selector_record(history.runs),
        "points": {},
    }
    own = resources.files("perfgate.history.dashboard") / "site"
    return files | {
        "perfgate/data.js": _script("const perfgate = ", overview),
        "perfgate/plotly.min.js": _chart_library(),
        **{f"perfgate/{name}": (own / name).read_bytes() for name in _STATIC},
        "index.html": (own / "index.html").read_bytes(),
    }


def _bundles(tracks: Iterable[Track]) -> list[list[Track]]:
    bundles: list[list[Track]] = []
    points = _POINTS_IN_A_FILE
    for track in tracks:
        if points >= _POINTS_IN_A_FILE:
            bundles.append([])
            points = 0
        bundles[-1].append(track)
        points += len(track.points)
    return bundles


def _key(track: Track) -> str:
    return documents.encode([track.benchmark, track.metric]).decode()


class _Ranges:
    """Numbers the commits, so that a search can tell whether one lies in a finding's range."""

    def __init__(self, history: History) -> None:
        # The clone also knows the commits that were never measured.
        self._order = [*history.commits, *history.ancestry.keys]
        self._in_clone = {
            commit: len(history.commits) + at for commit, (_, at) in history.ancestry.keys.items()
        }
        self._used: set[tuple[int, int]] = set()

    def of(self, finding: Finding) -> tuple[int, int]:
        start, end = (self._in_clone.get(each or "") for each in (finding.start, finding.end))
        self._used.add(found := finding.places if start is None or end is None else (start, end))
        return found

    def commits(self) -> list[tuple[str, int]]:
        """Those in the ranges that have been asked for."""
        inside = sorted(set().union(*(range(start + 1, end + 1) for start, end in self._used)))
        ids = ((named(self._order[at]), at) for at in inside)
        return [(name[:_ID_LENGTH] if is_hash(name) else name.lower(), at) for name, at in ids if name]


def _script(start: str, data: object, end: str = "") -> bytes:
    # As a text to parse: that is quicker than a literal, and gives a key named __proto__ no meaning.
    text = documents.encode(documents.encode(data).decode()).decode()
    return f"{start}JSON.parse({text}){end};\n".encode()


def _chart_library() -> bytes:
    spec = util.find_spec("plotly")
    script = Path(spec.origin).parent / "package_data/plotly.min.js" if spec and spec.origin else None
    if not (script and script.is_file()):
        raise PerfgateError("The dashboard's charts come from the plotly package. Run `pip install plotly`.")
    return script.read_bytes()


def _event(
    event: Event, numbers: dict[tuple[str, str], tuple[int, Track]], ranges: _Ranges, site: str
) -> dict[str, object]:
    return {
        "id": event.id,
        "score": event.score,
        "where": wording.where(event),
        "link": wording.link(event, site),
        "day": wording.day(event.time),
        "subject": event.subject if event.culprit or event.commits == 1 else "",
        "label": event.label,
        "note": event.note,
        "issue": event.issue,
        "findings": [
            _finding(each, *numbers[each.benchmark, each.metric])
            | {"origin": origin, "range": ranges.of(each)}
            for each, origin in zip(event.findings, wording.origins(event), strict=True)
        ],
    }


def _point_key(track: Track, index: int) -> str:
    """As `pointKey` in the site's series.js, which reads it back."""
    index = min(max(index, 0), len(track.points) - 1)
    commit = track.points[index].commit
    if not named(commit):
        return f"n{index}"
    earlier = sum(1 for _ in takewhile(lambda each: each.commit == commit, reversed(track.points[:index])))
    return (commit[:10] if re.fullmatch("[0-9a-f]{7,64}", commit) else commit) + (
        f"~{earlier}" if earlier else ""
    )


def _finding(finding: Finding, series: int, track: Track) -> dict[str, object]:
    offsets = {"from": -_POINTS_AROUND_A_FINDING, "to": _POINTS_AROUND_A_FINDING, "point": 0}
    return {
        "view": {name: _point_key(track, finding.index + offset) for name, offset in offsets.items()},
        "series": series,
        "index": finding.index,
        "direction": finding.direction,
        "change": wording.change(finding),
        "interval": wording.interval(finding),
        "levels": wording.levels(finding),
        "start": finding.start,
        "end": finding.end,
    }


def _listing(track: Track, file: str) -> dict[str, object]:
    measured = [point for point in track.points if point.value is not None]
    values = [point.value or 0.0 for point in measured if point.stretch == measured[-1].stretch]
    size = math.ceil(len(values) / _SPARK_POINTS) or 1
    thinned = [statistics.median(values[first : first + size]) for first in range(0, len(values), size)]
    low, high = min(thinned, default=0), max(thinned, default=0)
    # At least a fifth of the level, so that noise does not fill the height.
    span = max(high - low, abs(high) / 5) or 1
    return {
        "name": track.benchmark,
        "metric": track.metric,
        "key": _key(track),
        "unit": measured[-1].unit if measured else track.unit,
        "higherIsBetter": track.higher_is_better,
        "count": len(track.points),
        "last": quantity(values[-1], measured[-1].unit) if values else "no value",
        "failing": track.points[-1].value is None,
        "spark": [round(50 + 90 * (value - (low + high) / 2) / span) for value in thinned],
        "file": file,
    }


def _series(track: Track) -> dict[str, object]:
    """A column for each field. A point without a band of its own gets the quartiles of its level."""
    points, starts = track.points, {finding.index for finding in track.findings}
    steps: dict[int, int] = defaultdict(int)
    levels: dict[tuple[int, int], list[float]] = defaultdict(list)
    keys = []
    for index, point in enumerate(points):
        if index in starts:
            steps[point.stretch] += 1
        keys.append((point.stretch, steps[point.stretch]))
        if point.value is not None:
            levels[keys[-1]].append(point.value)
    # Each value counts twice, as `quantiles` refuses a single one.
    quartiles = {key: statistics.quantiles(v * 2, method="inclusive") for key, v in levels.items()}
    bands = [_band(point, quartiles.get(key)) for point, key in zip(points, keys, strict=True)]
    origins = {origin: n for n, origin in enumerate(dict.fromkeys(map(_origin, points)))}
    return {
        "commit": [named(point.commit) for point in points],
        "place": [point.place for point in points],
        "time": [round(point.time or 0) if as_date(point.time) else None for point in points],
        "value": [_rounded(point.value) for point in points],
        **dict(zip(("low", "level", "high"), zip(*bands, strict=True), strict=True)),
        "stretch": [point.stretch for point in points],
        "units": {str(point.stretch): point.unit for point in points if point.value is not None},
        "origin": [origins[_origin(point)] for point in points],
        "origins": list(origins),
        "paired": any(point.paired for point in points),
        "failures": {str(index): point.failure for index, point in enumerate(points) if point.failure},
        "breaks": [(each.index, each.reason) for each in track.breaks],
        "ranges": {str(finding.index): finding.places for finding in track.findings},
    }


def _origin(point: Point) -> str:
    return ", ".join(filter(None, (point.machine, point.environment)))


def _band(point: Point, quartiles: list[float] | None) -> tuple[float | None, ...]:
    if point.value is None or quartiles is None:
        return None, None, None
    low, level, high = quartiles
    if point.low is not None and point.high is not None:
        low, high = point.low, point.high
    elif point.paired:
        low = high = point.value
    return _rounded(low), _rounded(level), _rounded(high)


def _rounded(value: float | None) -> float | None:
    return None if value is None else float(f"{value:.7g}")
