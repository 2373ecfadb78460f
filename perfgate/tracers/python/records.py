"""The probe's records of processes, gathered into what was observed."""

import json
import posixpath
import sys
from collections import Counter
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from perfgate.languages.table import is_python
from perfgate.model.profile import INSTALLED_METADATA, MODULE, Cost, Reach
from perfgate.probe.reflection import LISTED_BY_HARNESS
from perfgate.tracers.builds import reach_of_build
from perfgate.tracers.listings import globbed, shell_lines
from perfgate.tracers.python import spawned_programs
from perfgate.tracers.python.places import Places
from perfgate.tracers.tracer import Frame, Stack, function_costs
from perfgate.workspace.side import Side
from perfgate.workspace.suite_instance import SuiteInstance

Record = dict[str, Any]
_TOO_DEEP = "some of its code is nested too deeply to follow"
_TYPE_PARAMETERS = "<generic parameters"
_TIMED_PHASES = ("warm", "again")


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
            records += json.loads(path.read_bytes())
            path.unlink()
        else:
            records.append({"phase": "cold", "gaps": ["one of its processes ended without a trace"]})
            path.unlink(missing_ok=True)
    return records


@dataclass
class Observed:
    """What was seen to happen. A suite's file outside the repository goes by its absolute path."""

    reach: Reach = field(default_factory=Reach)
    paths: dict[str, dict[tuple[str, str], set[str]]] = field(default_factory=dict)
    """By phase, each file and function that ran with the forks that it reached, as in `Reach.reached`."""
    listed_by_harness: set[str] = field(default_factory=set)
    """The files whose members only the harness listed."""
    modules: set[str] = field(default_factory=set)
    """The top-level ones that were loaded."""
    uses: dict[str, set[str]] = field(default_factory=dict)
    """By top-level module, the others that it imports or calls."""
    is_irregular: bool = False
    """A function made other calls in the later runs than in the warm call."""
    timed_packages: set[str] = field(default_factory=set)
    unseen: set[str] = field(default_factory=set)
    """The programs that ran and are not a traced Python."""

    def note_first_call(self) -> None:
        """Only for files in which it ran more than the timed calls, which are few."""
        reach, first = self.reach, self.paths.get("first", {})
        beyond = {
            path
            for (path, function), forks in first.items()
            if function not in reach.in_timed_call.get(path, ()) or forks - reach.reached_in_timed_call[path]
        }
        for (path, function), forks in first.items():
            if path in beyond and not path.startswith("/"):
                reach.in_first_call.setdefault(path, set()).add(function)
                reach.reached_in_first_call.setdefault(path, set()).update(forks)

    def goes_beyond(self, phase: str, *others: str) -> bool:
        """Whether a function or a branch ran in one phase that did not in the others."""
        for place, forks in self.paths.get(phase, {}).items():
            known = [self.paths[other][place] for other in others if place in self.paths.get(other, {})]
            reached = set[str]().union(*known)
            # A function that counts whole names itself.
            if not known or not (forks <= reached or place[1] in forks | reached):
                return True
        return False


class Reader:
    def __init__(self, side: Side) -> None:
        self._side = side
        self.places = Places(side)

    def observe(self, records: list[Record], watched: set[str] | None, spawns: list[list[str]]) -> Observed:
        observed = Observed(Reach(unwatched=watched is None) | reach_of_build(self._side))
        reach = observed.reach
        traced = [record for record in records if record["phase"] != "sample"]
        files = {name: path for record in traced for name, path in record.get("files", {}).items()}
        self._side.verify_origin(files)
        own_places = (str(self._side.home), *self._outside)
        for path in files.values():
            if path.startswith(own_places):
                self._use(path, reach)
        observed.modules = {module.partition(".")[0] for module in files}
        for record in traced:
            self._add_effects(record, reach)
            self._add_uses(record, observed)
            spawns = spawns + record.get("spawns", [])
            for code in record.get("code", ()):
                try:
                    self._add_code(code, record["phase"], observed)
                except RecursionError:
                    reach.gaps.add(_TOO_DEEP)
        observed.note_first_call()
        for path in (watched or set()) - set(files.values()):
            reach.opened.update(set(self._use(path, reach)) - reach.functions.keys() - reach.pytest_settings)
        reach.missing = (
            {name for name in reach.imports if "." not in name} - files.keys() - sys.stdlib_module_names
        )
        started = [record["program"] for record in traced if record.get("program") is not None]
        observed.unseen = spawned_programs.untraced(spawns, started)
        if observed.unseen:
            reach.gaps.add(spawned_programs.gap(observed.unseen))
        return observed

    def _add_effects(self, record: Record, reach: Reach) -> None:
        def names(kind: str) -> list[str]:
            return [name for path in record.get(kind, ()) for name in self.places.names(path)]

        reach.imports.update(record.get("imports", ()))
        reach.gaps.update(record.get("gaps", ()))
        reach.opened.update(name for path in record.get("opened", ()) for name in self._use(path, reach))
        reach.probed.update(names("probed"))
        reach.listed.update(names("listed"), globbed(shell_lines(record.get("spawns", ()))))
        reach.listed.update(posixpath.join(name, INSTALLED_METADATA) for name in names("listed_for_metadata"))
        reach.pytest_settings.update(names("pytest_settings"))
        reach.varies |= record.get("drew_random", False)

    def _add_uses(self, record: Record, observed: Observed) -> None:
        reach = observed.reach
        reach.reads_docstrings |= "docstrings" in record.get("reads", ())
        reach.reads_bytecode |= "bytecode" in record.get("reads", ())
        for file, asked in record.get("looked_up", {}).items():
            if path := self._name(file):
                reach.looked_up.setdefault(path, set()).update(filter(_may_be_plain, asked))
                if LISTED_BY_HARNESS in asked:
                    observed.listed_by_harness.add(path)
        for user, used in record.get("uses", {}).items():
            observed.uses.setdefault(user, set()).update(used)
        if record["phase"] in _TIMED_PHASES:
            observed.timed_packages.update(record.get("packages", ()))

    @cached_property
    def _outside(self) -> tuple[str, ...]:
        paths = (path for suite in self._side.config.benchmarks.values() for path in suite.paths)
        return tuple(str(Path(path).resolve()) for path in paths if path.startswith("/"))

    def _name(self, path: str) -> str | None:
        """None for another project's package, which the build installed."""
        if names := self.places.names(path):
            return names[-1]
        return None if path.startswith(str(self._side.home)) else path

    def _add_code(self, code: Record, phase: str, observed: Observed) -> None:
        reach, is_module = observed.reach, code["name"] == MODULE
        names, path = self._use(code["path"], reach), self._name(code["path"])
        is_function = code["is_function"] and not code["name"].startswith(_TYPE_PARAMETERS)
        if path is None or (phase == "load" and not (is_module or is_function)):
            return  # On import, a class body or a list of type parameters is part of the code around it.
        if is_module and (code["is_whole"] or code["is_generated"]) and is_python(path):
            # Most files are only loaded, and need not be parsed.
            function, forks = MODULE, set() if code["is_generated"] else {MODULE}
        elif source := self.places.source(code["path"]):
            function = MODULE if is_module else source.function_at(code["line"])[0]
            # The lines of generated code are those of its own text.
            lines = set() if code["is_generated"] else {code["line"], *code["lines"]}
            if code["is_whole"] or (code["is_generated"] and function != MODULE):
                forks = {function}
            elif phase == "load" and not is_module:
                forks = set()
            else:
                forks = {at for at, span in source.forks(function) if not lines.isdisjoint(span)}
        else:
            # A script without a suffix, a compiled template, or a file that does not parse.
            reach.opened.update(names)
            return
        _note_run(path, function, forks, phase, observed)
        observed.is_irregular |= code["is_irregular"]
        if is_module and not code["is_generated"] and phase in _TIMED_PHASES:
            reach.timed.add(path)

    def stacks(self, records: list[Record]) -> list[Stack]:
        own_frame, stacks = cache(self.own_frame), []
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
                    if frame := self.own_frame(code["path"], code["name"], code["line"]):
                        work[frame] += code.get("work", 0)
        return function_costs(work, [stack for stack in stacks if stack.charged])

    def own_frame(self, path: str, name: str, line: int) -> Frame | None:
        names = self.places.names(path)
        if not (names or path.startswith(self._outside)):
            return None
        if (source := self.places.source(path)) is None:
            return None
        function = (MODULE, 1) if name == MODULE else source.function_at(line)
        return Frame(names[-1] if names else path, *function)

    def _use(self, path: str, reach: Reach) -> list[str]:
        """The repository's names for a file that was used. One that the build made is noted as such."""
        names = self.places.names(path)
        reach.built.update(name for name in names if self.places.is_built(name, path))
        return names


def _note_run(path: str, function: str, forks: set[str], phase: str, observed: Observed) -> None:
    reach = observed.reach
    reach.functions.setdefault(path, set()).add(MODULE)
    if phase == "load" and function != MODULE:
        reach.ran_on_import.setdefault(path, set()).add(function)
        return
    reach.functions[path].add(function)
    reach.reached.setdefault(path, set()).update(forks)
    observed.paths.setdefault(phase, {}).setdefault((path, function), set()).update(forks)
    if phase in _TIMED_PHASES:
        reach.in_timed_call.setdefault(path, set()).add(function)
        reach.reached_in_timed_call.setdefault(path, set()).update(forks)


def _may_be_plain(name: str) -> bool:
    """A change to one of Python's own names always counts. A new constant may add to `__annotations__`."""
    is_special = name.startswith("__") and name.endswith("__") and name != "__annotations__"
    return not is_special and name != LISTED_BY_HARNESS
