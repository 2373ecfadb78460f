"""From the lines that ran to every definition that they depend on, by following names."""

from collections.abc import Callable, Collection, Iterable, Set
from functools import partial

from perfgate.languages.python import relevance
from perfgate.languages.python.effects import Effect
from perfgate.languages.python.mentions import Mentions
from perfgate.languages.python.units import Unit
from perfgate.model.profile import ANY, MODULE, Reach
from perfgate.tracers.python.program import Program

_FINDS_MODULES = {"import_module", "__import__", "modules", "eval", "exec", "reload"}
_FINDS_GLOBALS = {"globals", "eval", "exec", "f_globals", "__globals__"}


class Dependence:
    """Grows a Reach, whose `reached` is known, until all that its code mentions is in it."""

    def __init__(self, program: Program, reach: Reach) -> None:
        self._program = program
        self.reach = reach
        self._units_done: set[tuple[str, Unit]] = set()
        self._functions_done: set[tuple[str, str]] = set()
        self.relied_on: dict[str, set[str]] = {}
        """The names in use, but for those that an import only tries out, as in `try: import x`."""
        self._asked: dict[str, tuple[int, int, int, int]] = {}
        self._waiting: list[Callable[[], None]] = []

    def inherit(self, shared: "Dependence", rerun: dict[str, set[str]]) -> None:
        """Take over what was followed for the imports alone, but for functions that have since run again."""
        self.reach |= shared.reach
        self.relied_on = {path: set(names) for path, names in shared.relied_on.items()}
        self._units_done = set(shared._units_done)
        self._functions_done = {
            each for each in shared._functions_done if each[1] not in rerun.get(each[0], ())
        }

    def use_imports(self, loaded: Iterable[str], suite_files: Collection[str]) -> None:
        """What any benchmark depends on that loads these files: all that has an effect."""
        program = self._program
        for path in loaded:
            self.reach.functions.setdefault(path, set()).add(MODULE)
            # A module that no statement imports was found by name, and may be read by name too.
            if (
                path not in program.imported
                and path not in suite_files
                and program.module_name(path)
                and not _is_implicit(path)
            ):
                self.use_name(path, ANY)
            for star in program.sources[path].imports.get("*", ()):
                for target, _ in program.targets(path, star):
                    self.use_name(target, "__all__")
            for unit in self._run_units(path):
                if program.has_effect(path, unit):
                    self._use_unit(path, unit)
            for function in program.ran_on_import.get(path, set()) - {MODULE}:
                if program.effect_of(path, function) == Effect.ANY:
                    self.use_function(path, function)
        self.settle()

    def use_function(self, path: str, function: str) -> None:
        if (path, function) in self._functions_done or function == MODULE:
            return
        self._functions_done.add((path, function))
        self.reach.functions.setdefault(path, set()).add(function)
        source = self._program.sources[path]
        if self.reach.varies:
            self.reach.reached.setdefault(path, set()).add(function)
        local = source.scope(function).local
        for step in source.steps(function, source.cuts(function, self.reach.reached.get(path, ()))):
            self._waiting.append(partial(self._use, path, step.mentions, local))
        # Its own definition, and whatever holds it.
        parts = function.split(".")
        for length in range(1, len(parts) + 1):
            outer = ".".join(parts[:length])
            if outer in source.functions:
                self.use_function(path, outer)
            self.use_name(path, outer.partition("#")[0])

    def use_name(self, path: str, name: str, is_tried: bool = False) -> None:
        if not is_tried:
            self.relied_on.setdefault(path, set()).add(name)
        names = self.reach.names.setdefault(path, set())
        if name in names:
            return
        names.add(name)
        imports = self._program.sources[path].imports
        for each in (*imports.get(name, ()), *(star._replace(name=name) for star in imports.get("*", ()))):
            for target, taken in self._program.targets(path, each):
                self.use_name(target, taken or MODULE)

    def settle(self) -> None:
        """Use each unit that has come to matter, until none is left."""
        while True:
            while self._waiting:
                self._waiting.pop()()
            before = len(self._units_done), sum(map(len, self.reach.names.values()))
            for path in self._program.sources:
                self._sweep(path)
            if not self._waiting and before == (
                len(self._units_done),
                sum(map(len, self.reach.names.values())),
            ):
                return

    def _sweep(self, path: str) -> None:
        program, use = self._program, relevance.Use(self.reach, path)
        source = program.sources[path]
        # Most files have nothing new to offer, which shows in the size of what is asked of them.
        reach = self.reach
        asked = len(use.names), len(reach.attributes), len(reach.attribute_starts), len(reach.member_starts)
        asked = asked if use.names else (0, 0, 0, 0)
        if self._asked.get(path) == asked:
            return
        self._asked[path] = asked
        for unit in self._run_units(path):
            if (path, unit) not in self._units_done and use.names_it(unit):
                self._use_unit(path, unit)
        if MODULE in use.names or ANY in use.names:
            package = program.module_name(path) + "."
            for name, submodule in program.modules.items() if path.endswith("__init__.py") else ():
                if name.startswith(package) and use.has_global(name.removeprefix(package)):
                    self.use_name(submodule, MODULE)
            for star in source.imports.get("*", ()):
                for target, _ in program.targets(path, star):
                    self.use_name(target, ANY if ANY in use.names else MODULE)

    def _use_unit(self, path: str, unit: Unit) -> None:
        self._units_done.add((path, unit))
        program, use = self._program, relevance.Use(self.reach, path)
        mentions = unit.described if use.reads_hints(unit) else unit.mentions
        is_tried = unit.context.is_tried and not program.has_effect(path, unit, by_itself=True)
        self._waiting.append(partial(self._use, path, mentions, set(), is_tried))
        if unit.context.scope:
            self.use_name(path, unit.context.scope)
            # A class body sees its own members by their bare names.
            for name in mentions.names:
                self.use_name(path, f"{unit.context.scope}.{name}")
        elif unit.imports:
            self.use_name(path, unit.imports[0].alias, is_tried)
        if unit.kind == "class":
            self.use_name(path, unit.label)
            has_open_data, has_open_methods = program.exposure(path, unit)
            if has_open_data:
                self.use_name(path, f"{unit.label}.{relevance.DATA}")
            if has_open_methods:
                self.use_name(path, f"{unit.label}.{ANY}")
        elif unit.kind == "function":
            self._use_earlier_runs(path, program.sources[path].function_of[unit.node])

    def _use_earlier_runs(self, path: str, function: str) -> None:
        """What a function did on import may live on in the values that it made."""
        if self.reach.varies:
            self.use_function(path, function)  # Another run may call it.
        for ran in self._program.ran_on_import.get(path, ()):
            if ran == function or ran.startswith(function + "."):
                self.use_function(path, ran)

    def _use(self, path: str, mentions: Mentions, local: Set[str], is_tried: bool = False) -> None:
        reach, program = self.reach, self._program
        reach.attributes |= mentions.attributes
        reach.attribute_starts |= mentions.attribute_starts
        reach.member_starts |= mentions.own_attribute_starts
        names = mentions.names - local
        for name in names:
            self.use_name(path, name, is_tried)
        called = {
            call.callee.rpartition(".")[2]
            for call in mentions.calls
            if call.callee != "exec" or call.arguments < 2
        }
        if _FINDS_GLOBALS & (called | mentions.attributes - {"eval", "exec"}):
            self.use_name(path, ANY)
        if _FINDS_MODULES & called or ("modules" in mentions.attributes and "sys" in names):
            for other in program.sources:
                self.use_name(other, MODULE)
        imported = names & program.sources[path].imports.keys()
        for spelling in mentions.handed_on:
            if spelling.partition(".")[0] in imported:
                # Whoever is handed a module may read anything in it.
                for target, unit in program.resolve(path, spelling):
                    if unit is None:
                        self.use_name(target, ANY)

    def _run_units(self, path: str) -> list[Unit]:
        source = self._program.sources[path]
        return source.run_units(source.cuts(MODULE, self.reach.reached.get(path, ())))


def _is_implicit(path: str) -> bool:
    return path.endswith(("__init__.py", "conftest.py", "__main__.py", "sitecustomize.py"))
