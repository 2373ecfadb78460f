"""The dashboard's files. Data travels in scripts, as a page that is opened from disk may not fetch."""

import math
import statistics
import time
from collections import defaultdict
from collections.abc import Sequence
from importlib import resources, util
from pathlib import Path

from perfgate.common import documents
from perfgate.errors import PerfgateError
from perfgate.history import wording
from perfgate.history.events import named
from perfgate.history.times import as_date
from perfgate.model.dashboard import SelectorRecord
from perfgate.model.history import Finding, Point, Track
from perfgate.model.triage import Changes, Event
from perfgate.report.wording import quantity

GENERATOR = b'<meta name="generator" content="perfgate">'
SERIES_FILE = "perfgate/series-{}.js"
_STATIC = ("style.css", "parts.js", "chart.js", "views.js")
_POINTS_IN_A_FILE = 5000
_SPARK_POINTS = 40


def render(
    changes: Changes, tracks: Sequence[Track], selector: SelectorRecord, site: str, title: str
) -> dict[str, bytes]:
    """By path. The front page comes last, so that it never names a file that is not there yet."""
    numbers = {(track.benchmark, track.metric): number for number, track in enumerate(tracks)}
    bundles: list[dict[str, object]] = [{}]
    listed, points = [], 0
    for number, track in enumerate(tracks):
        if points >= _POINTS_IN_A_FILE:
            bundles.append({})
            points = 0
        bundles[-1][str(number)] = _series(track)
        points += len(track.points)
        listed.append(_listing(track, len(bundles) - 1))
    files = {
        SERIES_FILE.format(n): _script("Object.assign(perfgate.points,", each, ")")
        for n, each in enumerate(bundles)
    }
    overview = {
        "title": title,
        "site": site,
        "built": time.time(),
        "rankedBy": changes.ranked_by,
        "warnings": changes.warnings,
        "events": [_event(event, numbers, site) for event in changes.events],
        "series": listed,
        "selector": selector,
        "points": {},
    }
    own = resources.files("perfgate.history.dashboard") / "site"
    return files | {
        "perfgate/data.js": _script("const perfgate = ", overview),
        "perfgate/plotly.min.js": _chart_library(),
        **{f"perfgate/{name}": (own / name).read_bytes() for name in _STATIC},
        "index.html": (own / "index.html").read_bytes(),
    }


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


def _event(event: Event, numbers: dict[tuple[str, str], int], site: str) -> dict[str, object]:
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
            _finding(each, numbers[each.benchmark, each.metric]) | {"origin": origin}
            for each, origin in zip(event.findings, wording.origins(event), strict=True)
        ],
    }


def _finding(finding: Finding, series: int) -> dict[str, object]:
    return {
        "series": series,
        "index": finding.index,
        "direction": finding.direction,
        "change": wording.change(finding),
        "interval": wording.interval(finding),
        "levels": wording.levels(finding),
        "start": finding.start,
        "end": finding.end,
    }


def _listing(track: Track, bundle: int) -> dict[str, object]:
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
        "unit": track.unit,
        "higherIsBetter": track.higher_is_better,
        "count": len(track.points),
        "last": quantity(values[-1], measured[-1].unit) if values else "no value",
        "failing": track.points[-1].value is None,
        "spark": [round(50 + 90 * (value - (low + high) / 2) / span) for value in thinned],
        "file": SERIES_FILE.format(bundle),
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
