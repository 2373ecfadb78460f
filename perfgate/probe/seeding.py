"""Gives both sides of a pair the same random numbers."""

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_GENERATORS = ("random", "numpy.random")
_states: "dict[str, str]" = {}


def seed(value: int) -> None:
    for name in _GENERATORS:
        if hasattr(sys.modules.get(name), "getstate") or hasattr(sys.modules.get(name), "get_state"):
            _seed(sys.modules[name], value)


def drawn_from() -> "set[str]":
    """The generators that were used since they were seeded, or since this was last asked."""
    before = dict(_states)
    _states.update({name: _state(sys.modules[name]) for name in before if name in sys.modules})
    return {name for name in before if before[name] != _states[name]}


def _seed(module: "Any", value: int) -> None:
    module.seed(value)
    _states[module.__name__] = _state(module)


def _state(module: "Any") -> str:
    state = module.getstate()[1] if hasattr(module, "getstate") else module.get_state()[1:3]
    return repr((state[0], state[-1]))


def seed_on_import(value: int) -> None:
    """Seed each generator as it loads: importing them here would add to a command's time."""
    seed(value)
    sys.meta_path.insert(0, _SeedingFinder(value))  # type: ignore[arg-type]


class _SeedingFinder:
    def __init__(self, value: int) -> None:
        self._value = value

    def find_spec(self, name: str, path: "list[str] | None" = None, target: object = None) -> object:
        if name not in _GENERATORS:
            return None
        from importlib.machinery import PathFinder

        spec = PathFinder.find_spec(name, path)
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def execute_and_seed(module: object) -> None:
                execute(module)  # type: ignore[arg-type]
                if hasattr(module, "getstate") or hasattr(module, "get_state"):
                    _seed(module, self._value)

            spec.loader.exec_module = execute_and_seed  # type: ignore[method-assign]
        return spec
