"""Profiles the Node processes of a command: V8's block coverage for reach and work, and its samples."""

import bisect
import contextlib
import itertools
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from perfgate.languages.definitions import language_of
from perfgate.model.profile import Profile, Reach
from perfgate.tracers.coverage import Coverage, Line, Sources
from perfgate.tracers.uses import Index, Uses

_HOOK = Path(__file__).with_name("node_hook.cjs")
Script = list[dict[str, Any]]
"""The functions of one file, as one process reports them."""


class NodeProfiler:
    def __init__(self, sources: Sources) -> None:
        self._sources = sources
        self._folder = sources.side.workspace.fresh("node")
        self._folder.mkdir()
        self._coverage = Coverage()
        self._active: dict[str, set[int]] = {}
        """By file, the lines on which anything ran."""
        self._rewritten: set[str] = set()
        self._gaps: set[str] = set()

    def environment(self, given: Mapping[str, str], phase: str) -> dict[str, str]:
        folder = self._folder / phase
        folder.mkdir()
        options = f"--require {json.dumps(str(_HOOK), ensure_ascii=False)} {given.get('NODE_OPTIONS', '')}"
        coverage = "" if phase == "sample" else str(folder)
        return {"NODE_OPTIONS": options.strip(), "PERFGATE_NODE": str(folder), "NODE_V8_COVERAGE": coverage}

    @property
    def has_started(self) -> bool:
        return any(self._folder.glob("*/started-*"))

    def _read(self, phase: str, kind: str) -> dict[str, Any]:
        """By file name. A process that was killed may have left half a file."""
        found = {}
        for path in (self._folder / phase).glob(f"{kind}-*.json"):
            with contextlib.suppress(ValueError):
                found[path.name] = json.loads(path.read_bytes())
        return found

    def _collect(self, phase: str) -> None:
        self._coverage.work.clear()
        reports = self._read(phase, "coverage")
        for script in (script for report in reports.values() for script in report["result"]):
            if name := self._name(script["url"]):
                self._cover(name, script["functions"])
        started = {path.name.split("-")[1] for path in (self._folder / phase).glob("started-*")}
        if started - {name.split("-")[1] for name in reports}:
            self._gaps.add("one of its Node processes ended without a trace")

    def _name(self, url: str) -> str | None:
        path = unquote(urlsplit(url).path) if url.startswith("file:") else url
        name = self._sources.name(path) if path.startswith("/") else None
        return name if name in self._sources.tracked else None

    def _cover(self, path: str, script: Script) -> None:
        data = self._sources.read(path) if self._sources.parsed(path) else None
        # V8 counts in UTF-16 units.
        lines = [line.encode("utf-16-le") for line in (data or b"").decode(errors="replace").split("\n")]
        starts = [0, *itertools.accumulate(len(line) // 2 + 1 for line in lines)]
        whole, *functions = script
        if data is None or whole["functionName"] or whole["ranges"][0]["endOffset"] != starts[-1] - 1:
            self._rewritten.add(path)  # What ran is not the file's text, as under a transpiler.
            return
        has_run = bytearray(starts[-1])
        ranges = [each for function in script for each in function["ranges"]]
        for each in sorted(ranges, key=lambda each: (each["startOffset"], -each["endOffset"])):
            size = each["endOffset"] - each["startOffset"]
            has_run[each["startOffset"] : each["endOffset"]] = (b"\1" if each["count"] else b"\0") * size
        spans = enumerate(itertools.pairwise(starts), 1)
        self._active.setdefault(path, set()).update(n for n, (start, end) in spans if 1 in has_run[start:end])
        self._coverage.idle[path] = set(range(1, len(starts))) - self._active[path]
        for function in (each for each in functions if each["ranges"][0]["count"]):
            line = bisect.bisect_right(starts, function["ranges"][0]["startOffset"])
            self._coverage.ran.setdefault(path, set()).add(line)
            self._coverage.add_work((path, line), sum(each["count"] for each in function["ranges"]))

    def _add_samples(self, profiles: list[dict[str, Any]]) -> None:
        total = sum(node.get("hitCount", 0) for profile in profiles for node in profile["nodes"])
        for profile in profiles:
            # Time in built-ins and packages goes to the function that called them. Parents come first.
            callers: dict[int, Line | None] = {}
            for node in profile["nodes"]:
                name = self._name(node["callFrame"]["url"])
                own = (name, node["callFrame"]["lineNumber"] + 1) if name else callers.get(node["id"])
                callers |= dict.fromkeys(node.get("children", ()), own)
                if own and node.get("hitCount"):
                    self._coverage.add_share(own, node["hitCount"] / total)

    def profile(self) -> Profile:
        self._collect("cold")
        self._collect("warm")
        self._add_samples(list(self._read("sample", "cpu").values()))
        loaded = {path for path in self._active.keys() - self._rewritten if language_of(path)}
        uses = Uses(Index(self._sources, loaded), self._coverage)
        for path in loaded:
            uses.use_actions(path)
        reach = uses.follow() | Reach(compiled={"javascript": loaded}, gaps=self._gaps)
        return Profile(reach=reach, costs=self._sources.costs(self._coverage))
