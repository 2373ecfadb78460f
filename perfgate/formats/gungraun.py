"""Gungraun, which was Iai-Callgrind, and Iai before that: what they print, and the JSON summary."""

import re
from collections.abc import Iterator
from typing import Any

from perfgate.common.text import dig
from perfgate.formats.collector import Collector

_COUNT = re.compile(r"^  ([A-Z][\w +-]*): +(\d+(?:\.\d+)?)(?:\|\S+|(?= \(|$))", re.MULTILINE)
SIGN = re.compile(r"^  (Instructions: +\d+(\||$| \()|======= [A-Z]+ =====)", re.MULTILINE)
_NAME = re.compile(r"(\w+(?:::\w+)+)(?: (\w+))?(?:[: ].*)?")
_CYCLES = "estimated-cycles"
_METRICS = {
    **dict.fromkeys(("Ir", "Instructions"), "instructions"),
    **dict.fromkeys(("EstimatedCycles", "Estimated Cycles"), _CYCLES),
    **dict.fromkeys(("TotalBytes", "Total bytes"), "B/op"),
    **dict.fromkeys(("TotalBlocks", "Total blocks"), "allocs/op"),
    "Errors": "errors",
}
_PATHS_TO_TOTALS = (("callgrind_run", "total", "summary"), ("summaries", "total", "summary"))


def recognises(document: Any) -> bool:
    return isinstance(document, dict) and {"module_path", "benchmark_exe"} <= document.keys()


def read(documents: Any, into: Collector) -> None:
    for document in documents:
        name = " ".join(str(document[key]) for key in ("module_path", "id") if document.get(key))
        found = [(key, _newest(each)) for totals in _totals(document) for key, each in totals.items()]
        _add_all(into, name, [(key, value) for key, value in found if value is not None])


def _totals(document: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """Versions 1 and 2 have a list of runs, 3 their total, and later ones a total for each tool."""
    profiles = document.get("profiles")
    for profile in profiles if isinstance(profiles, list) else [document.get("callgrind_summary")]:
        found = [dig(profile, *path) for path in _PATHS_TO_TOTALS]
        if isinstance(runs := dig(profile, "summaries"), list):
            found += [dig(run, "events") for run in runs[:1]]
        for totals in (each for each in found if isinstance(each, dict)):
            by_tool = isinstance(profiles, list)
            yield from (each for each in (totals.values() if by_tool else [totals]) if isinstance(each, dict))


def _newest(difference: Any) -> float | None:
    both = dig(difference, "metrics", "Both")
    value = both[0] if isinstance(both, list) and both else dig(difference, "metrics", "Left")
    value = dig(difference, "new") if value is None else value
    value = next(iter(value.values()), None) if isinstance(value, dict) else value
    return value if isinstance(value, int | float) else None


def read_text(into: Collector) -> None:
    name, previous = "", ""
    titles: dict[str, str] = {}
    counts: list[tuple[str, float]] = []
    for number, line in [*into.source.lines(), (0, "end")]:
        if count := _COUNT.match(line):
            if not counts:
                into.line, name = number, name or previous
            # With several threads or processes, the total comes last and replaces the parts.
            counts.append((count[1], float(count[2])))
        elif re.fullmatch(r"  [A-Z][\w +-]*:? *\d*", line) and into.source.text.endswith(line):
            raise into.source.cut_off(number)
        elif line.strip() and not line.startswith(" "):
            if counts:
                _add_all(into, name, counts)
                name, counts = "", []
            # A benchmark's arguments follow its id, and may take several lines.
            if titled := _NAME.fullmatch(line):
                name = " ".join(filter(None, titled.groups()))
                name = name if titles.setdefault(name, line) == line else line.strip()
            previous = line.strip()


def _add_all(into: Collector, name: str, counts: list[tuple[str, float]]) -> None:
    known = {_METRICS[key]: value for key, value in counts if key in _METRICS}
    # Where the config has chosen only others, those are what is meant to gate.
    known = known or dict(counts)
    if not known:
        into.skip(name, "it has no counts")
    runs = (
        len(next(iter(into.results.benchmarks.get(name, {}).values())).runs)
        if into.results.benchmarks.get(name)
        else 0
    )
    for metric, value in known.items():
        unit = metric if metric.endswith("/op") else ""
        sample = into.add(name, [value], unit, None if unit else metric, fork=runs)
        sample.exact = True
        # The cycles come from a model of the caches, which code that merely moved can sway.
        sample.incidental = metric == _CYCLES
