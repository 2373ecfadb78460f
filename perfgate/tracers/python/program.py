"""The Python files that one process loaded, and how their names lead to each other."""

import ast
from collections.abc import Iterator, Mapping
from functools import cached_property, partial

from perfgate.languages.python import syntax
from perfgate.languages.python.effects import Effect, changes_something, effect_of, has_effect, is_standard
from perfgate.languages.python.source import Source
from perfgate.languages.python.units import Import, Unit
from perfgate.model.profile import ANY, MODULE

_CONSTRUCTORS = ("__init__", "__new__", "__post_init__", "__attrs_post_init__")
_CALLS_NO_METHOD_BY_NAME = ("object", "ABC", "ABCMeta", "Generic", "Protocol")
_READS_ONLY_DATA = (
    *("NamedTuple", "namedtuple", "TypedDict", "Enum", "IntEnum", "StrEnum", "Flag", "IntFlag", "Exception"),
    *("ValueError", "TypeError", "KeyError", "RuntimeError", "str", "int", "float", "bytes", "tuple", "list"),
)


class Program:
    def __init__(
        self, sources: dict[str, Source], modules: Mapping[str, str], ran_on_import: dict[str, set[str]]
    ) -> None:
        self.sources = sources
        self.modules = {name: path for name, path in modules.items() if path in sources}
        self.ran_on_import = ran_on_import
        self.effects: dict[str, dict[str, int]] = {}
        """By file, the effect of each spelling that calls the repository's own code."""
        self._names = {path: name for name, path in self.modules.items() if name != "__main__"}
        self._of_functions: dict[tuple[str, str], Effect] = {}
        self._methods: dict[str, list[tuple[str, str]]] = {}
        for path, functions in ran_on_import.items():
            for function in functions & sources[path].functions.keys():
                self._methods.setdefault(sources[path].functions[function].name, []).append((path, function))

    @cached_property
    def imported(self) -> set[str]:
        """The files that some import statement names."""
        return {
            target
            for path, source in self.sources.items()
            for imports in source.imports.values()
            for each in imports
            for target, _ in self.targets(path, each)
        }

    def uses_packages(self, names: Mapping[str, set[str]]) -> bool:
        """Whether one of these names comes from another project, or one is imported only for its effect."""
        own = {"", *(name.partition(".")[0] for name in self.modules)}
        for path, source in self.sources.items():
            used = names.get(path, set())
            for alias, imports in source.imports.items():
                is_foreign = any(
                    not is_standard(each) and each.module.partition(".")[0] not in own for each in imports
                )
                if is_foreign and (
                    alias in used or ANY in used or MODULE in used or not source.mentions(alias)
                ):
                    return True
        return False

    def module_name(self, path: str) -> str:
        return self._names.get(path, "")

    def absolute(self, path: str, module: str) -> str:
        """The name of a module as `path` imports it."""
        dots = len(module) - len(module.lstrip("."))
        if not dots:
            return module
        package = self.module_name(path).split(".") + ["__init__"] * path.endswith("__init__.py")
        return ".".join(filter(None, [*package[:-dots], module[dots:]]))

    def targets(self, path: str, each: Import) -> Iterator[tuple[str, str | None]]:
        """The files behind an import, each with the name taken from it, or None for the module itself."""
        module = self.absolute(path, each.module)
        if each.name is None:
            parts = module.split(".")
            names = [".".join(parts[: length + 1]) for length in range(len(parts))]
            yield from ((self.modules[name], None) for name in names if name in self.modules)
            return
        if module in self.modules:
            yield self.modules[module], each.name
        if submodule := self.modules.get(f"{module}.{each.name}"):
            yield submodule, None

    def resolve(self, path: str, spelling: str, depth: int = 0) -> Iterator[tuple[str, Unit | None]]:
        """What a dotted name may stand for in the repository: a unit, or None for a module."""
        first, _, rest = spelling.partition(".")
        source = self.sources[path]
        if depth > 20:
            return
        if not first:
            yield path, None
            return
        for unit in source.members[""].get(first, ()):
            if not unit.imports and not rest:
                yield path, unit
        imports = [
            *source.imports.get(first, ()),
            *(each._replace(name=first) for each in source.imports.get("*", ())),
        ]
        for each in imports:
            for target, name in self.targets(path, each):
                yield from self.resolve(target, ".".join(filter(None, (name, rest))), depth + 1)
        if path.endswith("__init__.py") and (
            submodule := self.modules.get(f"{self.module_name(path)}.{first}")
        ):
            yield from self.resolve(submodule, rest, depth + 1)

    def lineage(self, path: str, unit: Unit, depth: int = 0) -> Iterator[tuple[str, Unit] | str]:
        """A class and its ancestors. One from outside the repository is given by its last name."""
        yield path, unit
        assert isinstance(unit.node, ast.ClassDef)
        for parent in [
            *unit.node.bases,
            *(each.value for each in unit.node.keywords if each.arg == "metaclass"),
        ]:
            spelling = syntax.dotted(parent)
            found = [(at, each) for at, each in self.resolve(path, spelling) if each and each is not unit]
            if not found or depth > 20 or any(each.kind != "class" for _, each in found):
                yield spelling.rpartition(".")[2]
            else:
                yield from (older for at, each in found for older in self.lineage(at, each, depth + 1))

    def exposure(self, path: str, unit: Unit) -> tuple[bool, bool]:
        """Whether a class's data, and whether its methods, may be used by code that never names them."""
        lineage = list(self.lineage(path, unit))
        foreign = {each for each in lineage if isinstance(each, str)} - set(_CALLS_NO_METHOD_BY_NAME)
        is_hooked = any(self._own(each, "__init_subclass__") for each in lineage)
        is_decorated = bool(getattr(unit.node, "decorator_list", None))
        return bool(foreign) or is_decorated or is_hooked, bool(foreign - set(_READS_ONLY_DATA)) or is_hooked

    def has_effect(self, path: str, unit: Unit, by_itself: bool = False) -> bool:
        """`by_itself` leaves aside that a unit may steer the import by failing."""
        judge = changes_something if by_itself else has_effect
        return judge(unit, self.sources[path], partial(self._lookup, path))

    def effect_of(self, path: str, function: str) -> Effect:
        if (path, function) not in self._of_functions:
            self._of_functions[path, function] = Effect.NONE  # For recursion.
            self._of_functions[path, function] = effect_of(
                function, self.sources[path], partial(self._lookup, path)
            )
        return self._of_functions[path, function]

    def _lookup(self, path: str, spelling: str) -> int | None:
        owner, _, last = spelling.rpartition(".")
        if spelling.startswith("."):
            return None
        if last == "__init_subclass__":
            found = [self._of_inheriting(at, unit) for at, unit in self.resolve(path, owner)]
        else:
            found = [self._of_calling(at, unit) for at, unit in self.resolve(path, spelling)]
            if owner and not found:
                found = [self.effect_of(*method) for method in self._methods.get(last, ())]
        if found:
            self.effects.setdefault(path, {})[spelling] = int(max(found))
        return max(found, default=None)

    def _of_calling(self, path: str, unit: Unit | None) -> Effect:
        if unit and unit.kind == "function":
            return self.effect_of(path, self.sources[path].function_of[unit.node])
        if not unit or unit.kind != "class":
            return Effect.ANY
        constructors = [
            each
            for owner in self.lineage(path, unit)
            for name in _CONSTRUCTORS
            for each in self._own(owner, name)
        ]
        # An instance may have been applied as a decorator at once.
        constructors += set(self._own((path, unit), "__call__")) & set(self._methods.get("__call__", ()))
        return (
            Effect.ANY if any(self.effect_of(*each) == Effect.ANY for each in constructors) else Effect.NONE
        )

    def _of_inheriting(self, path: str, unit: Unit | None) -> Effect:
        is_plain = unit and unit.kind == "class" and not self.exposure(path, unit)[1]
        return Effect.NONE if is_plain else Effect.ANY

    def _own(self, owner: tuple[str, Unit] | str, method: str) -> list[tuple[str, str]]:
        if isinstance(owner, str):
            return []
        source = self.sources[owner[0]]
        units = source.members[owner[1].label].get(method, ())
        return [(owner[0], source.function_of[unit.node]) for unit in units if unit.kind == "function"]
