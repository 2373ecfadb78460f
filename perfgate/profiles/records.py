"""From the probe's records of processes to a Reach and costs, in the repository's own names."""

import json
import os
import re
from collections import Counter
from functools import cache
from pathlib import Path
from typing import Any

from perfgate.changes import python
from perfgate.changes.kinds import is_python
from perfgate.git.repository import SUBMODULE
from perfgate.measure.side import Side, input_paths
from perfgate.model.profile import MODULE, Cost, Reach
from perfgate.model.text import lies_in, portable, some
from perfgate.profiles import programs

Record = dict[str, Any]
_LITTER = re.compile(r"(.*/)?(__pycache__|\.pytest_cache|\.hypothesis|\.git|[^/]*\.(egg|dist)-info)(/.*)?")


def collect(folder: Path) -> list[Record]:
    """Read and remove the records in a folder. A process that left none becomes a gap."""
    records: list[Record] = []
    for path in sorted(folder.iterdir()):
        if path.suffix == ".json":
            records.append(json.loads(path.read_bytes()))
            path.unlink()
        else:
            records.append({"phase": "cold", "gaps": ["one of its processes ended without a trace"]})
            path.unlink(missing_ok=True)
    return records


class Translator:
    def __init__(self, side: Side) -> None:
        self._side = side
        self._root = f"{side.root}/"
        self._tracked = side.repo.files(side.revision.tree)
        brought = [path for pattern in side.config.inputs for path in input_paths(side.repo.root, pattern)]
        self._brought = brought + [path for path, entry in self._tracked.items() if entry.mode == SUBMODULE]
        self._source_of = cache(self._find_source)
        self._spans = cache(_function_spans)

    def reach(self, records: list[Record], watched: set[str] | None, spawns: list[list[str]]) -> Reach:
        reach = Reach(files_watched=watched is not None)
        traced = [record for record in records if record["phase"] != "sample"]
        for record in traced:
            self._side.verify_origin(record.get("files", {}))
            reach.imports.update(record.get("imports", ()))
            reach.gaps.update(record.get("gaps", ()))
            for code in record.get("code", ()):
                if place := self._locate(code, reach):
                    reach.functions.setdefault(place[0], set()).add(place[1])
            for path in record.get("files", {}).values():
                if not is_python(path):
                    self._use(path, reach)
            for kind, found in (("probed", reach.probed), ("listed", reach.listed)):
                found.update(name for path in record.get(kind, ()) for name in self._names(path))
            for path in record.get("opened", ()):
                reach.opened.update(self._use(path, reach))
            spawns = spawns + record.get("spawns", [])
        loaded = {path for record in traced for path in record.get("files", {}).values()}
        for path in (watched or set()) - loaded:
            reach.opened.update(name for name in self._use(path, reach) if name not in reach.functions)
        started = [record["program"] for record in traced if record.get("program") is not None]
        if unseen := programs.untraced(spawns, started):
            reach.gaps.add(f"it runs {some(sorted(unseen))}, which cannot be traced")
        return reach

    def costs(self, records: list[Record]) -> dict[str, dict[str, Cost]]:
        work, seconds = Counter[tuple[str, str, int]](), dict[tuple[str, str, int], float]()
        for record in records:
            for code in record.get("code", ()) if record["phase"] in ("warm", "sample") else ():
                if place := self._locate(code, Reach()):
                    work[place] += code.get("work", 0)
                    seconds[place] = seconds.get(place, 0.0) + code.get("seconds", 0.0)
        # Where the sampler caught nothing, work is the best guide to time.
        weights = seconds if any(seconds.values()) else work
        total = sum(weights.values()) or 1
        costs: dict[str, dict[str, Cost]] = {}
        for (path, function, line), count in work.items():
            share = round(weights[path, function, line] / total, 4)
            costs.setdefault(path, {})[function] = Cost(count, share, line)
        return costs

    def _locate(self, code: Record, reach: Reach) -> tuple[str, str, int] | None:
        """The file, name and line of the function that holds a code object."""
        names = self._use(code["path"], reach)
        if not names:
            return None
        if not is_python(names[-1]):
            reach.opened.update(names)  # A script without a suffix, or a compiled template.
            return None
        if code["name"] != MODULE:
            for name, first, line, last in self._spans(code["path"]):
                if first <= code["line"] <= last:
                    return names[-1], name, line
        return names[-1], MODULE, 1

    def _use(self, path: str, reach: Reach) -> list[str]:
        """The repository's names for a file that was used. One that the build made is noted as such."""
        names = self._names(path) or self._source_of(path)
        for name in names:
            is_known = name in self._tracked or any(lies_in(name, folder) for folder in self._brought)
            if not is_known and self._side.build and os.path.isfile(path):
                reach.built.add(name)
        return names

    def _names(self, path: str) -> list[str]:
        """The path in the checkout as it was asked for, and behind its symlinks."""
        inside = [each for each in (path + "/", os.path.realpath(path) + "/") if each.startswith(self._root)]
        names = dict.fromkeys(portable(each[len(self._root) : -1]) for each in inside)
        return [name for name in names if not _LITTER.fullmatch(name) and "site-packages/" not in name]

    def _find_source(self, path: str) -> list[str]:
        """For a file that the build installed, the file that it is a copy of."""
        tail = path.partition("/site-packages/")[2]
        if (
            not path.startswith(f"{self._side.home}/")
            or re.split("[/.]", tail)[0] not in self._side.own_modules
        ):
            return []
        for name in self._tracked:
            if f"/{name}".endswith(f"/{tail}") and _read(path) == _read(self._root + name):
                return [name]
        return [] if _LITTER.fullmatch(tail) else [f"site-packages/{tail}"]


def _read(path: str) -> bytes:
    try:
        return Path(path).read_bytes()
    except OSError:
        return b""


def _function_spans(path: str) -> list[tuple[str, int, int, int]]:
    """Each function's name, first line, `def` line and last line, inner ones first."""
    module = python.parse(_read(path))
    found = python.definitions(module) if module else ()
    return [(name, python.first_line(node), node.lineno, node.end_lineno or 0) for name, node in found][::-1]
