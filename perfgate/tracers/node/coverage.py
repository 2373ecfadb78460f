"""V8's block coverage and CPU profiles, in terms of the repository's functions."""

import bisect
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from perfgate.diff import kinds
from perfgate.languages.definitions import Definition
from perfgate.languages.table import is_javascript
from perfgate.model.profile import Reach
from perfgate.tracers.coverage import Coverage, Sources
from perfgate.tracers.node.reports import ParsedScript
from perfgate.tracers.node.scripts import Origin, Script, Scripts
from perfgate.tracers.node.source_maps import Position
from perfgate.tracers.tracer import UNKNOWN_LINE, Frame, Stack

Report = dict[str, Any]
"""As V8's inspector gives it."""
Parsed = Mapping[str, ParsedScript]
"""The scripts of the thread that a report is from, by their ids."""


class Ran:
    """What ran in some stretch of a benchmark."""

    def __init__(self, scripts: Scripts) -> None:
        self._scripts = scripts
        self.definitions: set[tuple[str, Definition]] = set()
        self.coverage = Coverage()

    def add(self, report: Report, parsed: Parsed) -> "Ran":
        for each in report["result"]:
            if each["scriptId"] in parsed and (script := self._scripts.script(parsed[each["scriptId"]])):
                self._cover(script, each["functions"])
        return self

    def names(self, *, of_functions: bool) -> dict[str, set[str]]:
        """By file. A definition of another kind runs if it holds an anonymous function that does."""
        found: dict[str, set[str]] = {}
        for path, each in self.definitions:
            if (each.kind == "function") == of_functions:
                found.setdefault(path, set()).add(each.name)
        return found

    def _cover(self, script: Script, functions: list[Report]) -> None:
        for function in functions:
            whole = function["ranges"][0]
            is_the_script = (
                not function["functionName"] and whole["endOffset"] - whole["startOffset"] >= script.length
            )
            origin = (
                None if is_the_script else script.origin_of_function(whole["startOffset"], whole["endOffset"])
            )
            if origin and whole["count"] and (parsed := self._scripts.sources.parsed(origin.path)):
                self.definitions.update((origin.path, each) for each in parsed.at(origin.line))
                self.coverage.add_work(origin[:2], sum(each["count"] for each in function["ranges"]))
                self.coverage.calls.setdefault(origin[:2], whole["count"])
        if script.is_mapped:
            self._cover_inlined(script, [each for function in functions for each in function["ranges"]])

    def _cover_inlined(self, script: Script, ranges: list[Report]) -> None:
        """A bundler may have put one function's body into another."""
        has_run = bytearray(len(script.offsets))
        for each in sorted(ranges, key=lambda each: (each["startOffset"], -each["endOffset"])):
            start, end = (
                bisect.bisect_left(script.offsets, each[key]) for key in ("startOffset", "endOffset")
            )
            has_run[start:end] = (b"\1" if each["count"] else b"\0") * (end - start)
        for origin, is_run in zip(script.origins, has_run, strict=True):
            if is_run and origin and origin.function:
                self.definitions.add((origin.path, origin.function))


def loaded(scripts: Scripts, parsed: Iterable[ParsedScript]) -> tuple[Reach, set[str]]:
    """The files that went into some scripts, and the products of the build that this explains."""
    found, sources = {script for each in parsed if (script := scripts.script(each))}, scripts.sources
    whole = {path for script in found for path in script.whole}
    by_function = {path for script in found for path in script.by_function} - whole
    reach = Reach(
        functions={path: set() for path in by_function},
        compiled={"javascript": by_function},
        opened=whole,
        built=whole & sources.side.products,
    )
    bundles = [script for script in found if script.explained]
    for script in bundles:
        reach |= _left_out_of(script, sources)
    if bundles:
        reach |= _behind_the_bundles(sources, by_function)
    return reach, {path for script in bundles for path in script.explained} - whole


def _left_out_of(bundle: Script, sources: Sources) -> Reach:
    """A function that has no code in a bundle may have been replaced by its result."""
    present = {origin.function for origin in bundle.origins if origin}
    absent = {
        path: {each.name for each in parsed.definitions if each.kind == "function" and each not in present}
        for path in bundle.by_function
        if (parsed := sources.parsed(path))
    }
    return Reach(ran_on_import=absent)


def _behind_the_bundles(sources: Sources, mapped: set[str]) -> Reach:
    """The build's settings, and files of constants, shape a bundle without showing in its map."""
    if (opened := sources.side.read_by_build) is None:
        return Reach(partial="the files that its build reads are unknown")
    read = {name for path in opened if (name := sources.name(path)) and sources.is_versioned(name)}
    return Reach(inputs={path for path in read - mapped if is_javascript(path) and not kinds.is_test(path)})


def stacks(cpu_profile: Report, parsed: Parsed, scripts: Scripts) -> Iterator[Stack]:
    """V8 gives a tree of calls, parents first. Built-ins and packages are charged to their caller."""
    callers: dict[int, Stack] = {}
    for node in cpu_profile["nodes"]:
        call, hits = node["callFrame"], node.get("hitCount", 0)
        caller, at = callers.pop(node["id"], Stack((), 0)), Position(call["lineNumber"], call["columnNumber"])
        script = scripts.script(parsed[call["scriptId"]]) if call["scriptId"] in parsed else None
        if script and (origin := at.row >= 0 and script.origin_of_function(script.offset(at))):
            frame = scripts.sources.frame(origin.path, origin.line)
            stack = Stack((*caller.frames, frame), hits, (frame,), (*caller.lines, UNKNOWN_LINE))
            for line, ticks in _ticks_by_line(node, script, origin):
                yield stack._replace(weight=ticks, lines=(*caller.lines, line))
                hits -= ticks
        else:
            frame = Frame(call["url"], call["functionName"] or "(anonymous)", at.row + 1)
            stack = Stack((*caller.frames, frame), hits, caller.charged, (*caller.lines, 0))
        callers |= dict.fromkeys(node.get("children", ()), stack)
        if hits > 0:
            yield stack._replace(weight=hits)


def _ticks_by_line(node: Report, script: Script, function: Origin) -> Iterator[tuple[int, int]]:
    """V8 names no column, so a line of a bundle counts only if all its code came from one line."""
    for each in node.get("positionTicks", ()):
        origins = script.origins_on_row(each["line"] - 1)
        if len({found[:2] for found in origins}) == 1 and origins[0].function == function.function:
            yield origins[0].line, each["ticks"]
