"""The probe's records of processes, gathered into one trace."""

import json
import sys
from collections import Counter
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from perfgate.languages.python.source import Source
from perfgate.model.profile import MODULE, Cost, Reach
from perfgate.tracers.builds import reach_of_build
from perfgate.tracers.listings import globbed, shell_lines
from perfgate.tracers.python import spawned_programs
from perfgate.tracers.python.places import Places
from perfgate.tracers.tracer import Frame, Stack, function_costs
from perfgate.workspace.side import Side
from perfgate.workspace.suite_instance import SuiteInstance

Record = dict[str, Any]
TOO_DEEP = "some of its code is nested too deeply to follow"
_ALWAYS_LOADED = {"_distutils_hack"}
"""By setuptools, into every Python that has it."""


def new_folder(side: Side) -> Path:
    folder = side.workspace.fresh("trace")
    folder.mkdir()
    return folder


def settings(instance: SuiteInstance, folder: Path) -> dict[str, object]:
    """What the probe needs to know to trace."""
    # A suite outside the repository is followed too, as what it opens is the benchmark's doing.
    outside = [Path(path).resolve() for path in instance.suite.paths if Path(path).is_absolute()]
    roots = [instance.side.home, *(path if path.is_dir() else path.parent for path in outside)]
    return {"folder": str(folder), "roots": list(map(str, roots))}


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


@dataclass
class Trace:
    """What was seen to happen. A suite's file outside the repository goes by its absolute path."""

    reach: Reach = field(default_factory=Reach)
    """All but the functions and names, which follow from the rest."""
    sources: dict[str, Source] = field(default_factory=dict)
    modules: dict[str, str] = field(default_factory=dict)
    ran: dict[str, set[str]] = field(default_factory=dict)
    lines: dict[str, set[tuple[str, int]]] = field(default_factory=dict)
    """By phase."""
    generated: dict[str | None, set[str]] = field(default_factory=dict)
    """The names in generated code, by the file whose globals it has."""
    distributions: set[str] = field(default_factory=set)
    ran_packages: bool = False
    """Code of an installed package ran."""
    is_opaque: bool = False
    """Some of the project's code could not be read, so it may use any name."""
    drew_random: bool = False
    unseen: set[str] = field(default_factory=set)
    """The programs that ran and are not a traced Python."""


class Reader:
    def __init__(self, side: Side) -> None:
        self._side = side
        self._places = Places(side)

    def trace(self, records: list[Record], watched: set[str] | None, spawns: list[list[str]]) -> Trace:
        trace = Trace(Reach(unwatched=watched is None) | reach_of_build(self._side))
        reach, names = trace.reach, self._places.names
        traced = [record for record in records if record["phase"] != "sample"]
        files = {name: path for record in traced for name, path in record.get("files", {}).items()}
        self._side.verify_origin(files)
        for module, path in files.items():
            if path.startswith((str(self._side.home), *self._outside)):
                trace.modules[module] = (self._use(path, reach) or [path])[-1]
        trace.distributions = self._places.distributions(
            {module.partition(".")[0] for module in files} - _ALWAYS_LOADED
        )
        for record in traced:
            reach.imports.update(record.get("imports", ()))
            reach.gaps.update(record.get("gaps", ()))
            reach.members.update(record.get("members", ()) if record["phase"] != "load" else ())
            reach.probed.update(name for path in record.get("probed", ()) for name in names(path))
            reach.listed.update(name for path in record.get("listed", ()) for name in names(path))
            reach.opened.update(name for path in record.get("opened", ()) for name in self._use(path, reach))
            reach.pytest_settings.update(
                name for path in record.get("pytest_settings", ()) for name in names(path)
            )
            trace.ran_packages |= record.get("ran_packages", False)
            trace.drew_random |= record.get("drew_random", False)
            reach.listed.update(globbed(shell_lines(record.get("spawns", ()))))
            spawns = spawns + record.get("spawns", [])
            for code in record.get("code", ()):
                try:
                    self._add_code(code, record["phase"], trace)
                except RecursionError:
                    reach.gaps.add(TOO_DEEP)
            for code in record.get("generated", ()):
                home = code["home"] and (names(code["home"]) or [code["home"]])[-1]
                trace.generated.setdefault(home, set()).update(code["names"])
        for path in (watched or set()) - set(files.values()):
            reach.opened.update(set(self._use(path, reach)) - trace.sources.keys() - reach.pytest_settings)
        reach.missing = (
            {name for name in reach.imports if "." not in name} - files.keys() - sys.stdlib_module_names
        )
        started = [record["program"] for record in traced if record.get("program") is not None]
        trace.unseen = spawned_programs.untraced(spawns, started)
        reach.gaps.update([spawned_programs.gap(trace.unseen)] * bool(trace.unseen))
        trace.is_opaque |= any(name.endswith((".so", ".pyd")) for name in reach.built)
        return trace

    @cached_property
    def _outside(self) -> tuple[str, ...]:
        paths = (path for suite in self._side.config.benchmarks.values() for path in suite.paths)
        return tuple(str(Path(path).resolve()) for path in paths if path.startswith("/"))

    def _add_code(self, code: Record, phase: str, trace: Trace) -> None:
        names = self._use(code["path"], trace.reach)
        if not names and code["path"].startswith(str(self._side.home)):
            return  # Another project's package, which the build installed.
        path, source = (names or [code["path"]])[-1], self._places.source(code["path"])
        if source is None:
            # A script without a suffix, a compiled template, or syntax newer than perfgate's own Python.
            trace.reach.opened.update(names)
            trace.is_opaque = True
            return
        trace.sources[path] = source
        function = MODULE if code["name"] == MODULE else source.function_at(code["line"])[0]
        is_itself = code["name"] == function or code["name"] == getattr(
            source.functions.get(function), "name", ""
        )
        if code["is_generated"]:
            # Its generator counts as run. The lines are those of the generated text.
            trace.ran.setdefault(path, set()).update({function} - {MODULE})
            return
        if is_itself or function != MODULE:
            trace.ran.setdefault(path, set()).add(function)
        if code["name"] == MODULE and phase == "warm":
            trace.reach.timed.add(path)
        reached = trace.reach.reached.setdefault(path, set())
        if code["lines"] is None:
            reached.add(function)
        else:
            lines = set(code["lines"])
            reached.update(at for at, span in source.forks(function) if not lines.isdisjoint(span))
            trace.lines.setdefault(phase, set()).update((path, line) for line in lines)

    def stacks(self, records: list[Record]) -> list[Stack]:
        own_frame, stacks = cache(self._own_frame), []
        for record in records:
            if record["phase"] == "sample":
                for code in record.get("code", ()):
                    frames = tuple(own_frame(*each) or Frame(*each) for each in code["stack"])
                    charged = own_frame(code["path"], code["name"], code["line"])
                    stacks.append(Stack(frames, code["seconds"], (charged,) if charged else ()))
        return stacks

    def costs(self, records: list[Record], stacks: list[Stack]) -> dict[str, dict[str, Cost]]:
        """Shares are of the time that is charged to the project's code."""
        work = Counter[Frame]()
        for record in records:
            if record["phase"] == "warm":
                for code in record.get("code", ()):
                    if frame := self._own_frame(code["path"], code["name"], code["line"]):
                        work[frame] += code.get("work", 0)
        return function_costs(work, [stack for stack in stacks if stack.charged])

    def _own_frame(self, path: str, name: str, line: int) -> Frame | None:
        names = self._places.names(path)
        if not (names or path.startswith(self._outside)):
            return None
        if (source := self._places.source(path)) is None:
            return None
        function = (MODULE, 1) if name == MODULE else source.function_at(line)
        return Frame(names[-1] if names else path, *function)

    def _use(self, path: str, reach: Reach) -> list[str]:
        """The repository's names for a file that was used. One that the build made is noted as such."""
        names = self._places.names(path)
        reach.built.update(name for name in names if self._places.is_built(name, path))
        return names
