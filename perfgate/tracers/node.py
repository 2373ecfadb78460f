"""Traces a command's Node processes: V8's block coverage for reach and work, its CPU profile for stacks."""

import bisect
import contextlib
import itertools
import json
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from perfgate.languages.definitions import language_of
from perfgate.model.profile import Profile, Reach
from perfgate.tracers.coverage import Coverage, Sources
from perfgate.tracers.tracer import Frame, Stack, Trace, Tracer
from perfgate.tracers.uses import Index, Uses
from perfgate.workspace.side import Side

_HOOK = Path(__file__).with_name("node_hook.cjs")
Script = list[dict[str, Any]]
"""The functions of one file, as one process reports them."""


class NodeReports:
    """The folder in which a command's Node processes leave their reports, by phase."""

    def __init__(self, side: Side) -> None:
        self._folder = side.workspace.fresh("node")
        self._folder.mkdir()

    def environment(self, given: Mapping[str, str], phase: str) -> dict[str, str]:
        folder = self._folder / phase
        folder.mkdir()
        options = f"--require {json.dumps(str(_HOOK), ensure_ascii=False)} {given.get('NODE_OPTIONS', '')}"
        coverage = "" if phase == "sample" else str(folder)
        return {"NODE_OPTIONS": options.strip(), "PERFGATE_NODE": str(folder), "NODE_V8_COVERAGE": coverage}

    @property
    def has_started(self) -> bool:
        return any(self._folder.glob("*/started-*"))

    def read(self, phase: str, kind: str) -> dict[str, Any]:
        """By file name. A process that was killed may have left half a file."""
        found = {}
        for path in (self._folder / phase).glob(f"{kind}-*.json"):
            with contextlib.suppress(ValueError):
                found[path.name] = json.loads(path.read_bytes())
        return found

    def is_complete(self, phase: str, coverage_files: Iterable[str]) -> bool:
        """Whether every process that started has its coverage among these."""
        started = {path.name.split("-")[1] for path in (self._folder / phase).glob("started-*")}
        return started <= {name.split("-")[1] for name in coverage_files}


class NodeTracer(Tracer[NodeReports]):
    def trace(self, reports: NodeReports) -> Trace:
        sources = Sources.of(self.instance.side)
        scripts, gaps = _ScriptCoverage(sources), set()
        for phase in ("cold", "warm"):
            found = reports.read(phase, "coverage")
            scripts.add_run(found.values())
            if not reports.is_complete(phase, found):
                gaps.add("one of its Node processes ended without a trace")
        stacks = [
            each for report in reports.read("sample", "cpu").values() for each in _stacks(report, sources)
        ]
        profile = Profile(
            reach=scripts.reach() | Reach(gaps=gaps), costs=sources.costs(scripts.coverage, stacks)
        )
        return Trace(profile, {"node": stacks})


def _tracked_name(url: str, sources: Sources) -> str | None:
    path = unquote(urlsplit(url).path) if url.startswith("file:") else url
    name = sources.name(path) if path.startswith("/") else None
    return name if name in sources.tracked else None


def _stacks(cpu_profile: dict[str, Any], sources: Sources) -> Iterator[Stack]:
    """V8 gives a tree of calls, parents first. Built-ins and packages are charged to their caller."""
    callers: dict[int, Stack] = {}
    for node in cpu_profile["nodes"]:
        call, hits = node["callFrame"], node.get("hitCount", 0)
        caller, line = callers.pop(node["id"], Stack((), 0)), call["lineNumber"] + 1
        if name := _tracked_name(call["url"], sources):
            frame = sources.frame(name, line)
            stack = Stack((*caller.frames, frame), hits, (frame,))
        else:
            frame = Frame(call["url"], call["functionName"] or "(anonymous)", line)
            stack = Stack((*caller.frames, frame), hits, caller.charged)
        callers |= dict.fromkeys(node.get("children", ()), stack)
        if hits:
            yield stack


class _ScriptCoverage:
    """V8's ranges of characters, as lines."""

    def __init__(self, sources: Sources) -> None:
        self._sources = sources
        self.coverage = Coverage()
        self._active: dict[str, set[int]] = {}
        """By file, the lines on which anything ran."""
        self._rewritten: set[str] = set()

    def add_run(self, reports: Iterable[dict[str, Any]]) -> None:
        """Lines that ran add up over the runs. Work is that of the last."""
        self.coverage.work.clear()
        for report in reports:
            for script in report["result"]:
                if name := _tracked_name(script["url"], self._sources):
                    self._cover(name, script["functions"])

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
        self.coverage.idle[path] = set(range(1, len(starts))) - self._active[path]
        for function in (each for each in functions if each["ranges"][0]["count"]):
            line = bisect.bisect_right(starts, function["ranges"][0]["startOffset"])
            self.coverage.ran.setdefault(path, set()).add(line)
            self.coverage.add_work((path, line), sum(each["count"] for each in function["ranges"]))

    def reach(self) -> Reach:
        loaded = {path for path in self._active.keys() - self._rewritten if language_of(path)}
        uses = Uses(Index(self._sources, loaded), self.coverage)
        for path in loaded:
            uses.use_actions(path)
        return uses.follow() | Reach(compiled={"javascript": loaded})
