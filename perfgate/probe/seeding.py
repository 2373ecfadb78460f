"""Gives both sides of a pair the same random numbers."""

import sys

_GENERATORS = ("random", "numpy.random")


def seed(value: int) -> None:
    for name in _GENERATORS:
        if hasattr(sys.modules.get(name), "seed"):
            sys.modules[name].seed(value)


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
                getattr(module, "seed", int)(self._value)

            spec.loader.exec_module = execute_and_seed  # type: ignore[method-assign]
        return spec
