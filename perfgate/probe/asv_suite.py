"""Finds and runs benchmarks written for asv, without asv."""

from __future__ import annotations

import importlib
import importlib.machinery
import importlib.util
import itertools
import os
import re
import sys
from collections.abc import Iterator
from functools import partial
from types import FunctionType, MethodType

from .target import Listing, Skip, Target

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable, NoReturn

    from .target import Driver

_KINDS = {
    "time": re.compile(r"Time[A-Z_]|time_."),
    "timeraw": re.compile(r"Timeraw[A-Z_]|timeraw_."),
    "peakmem": re.compile(r"PeakMem[A-Z_]|peakmem_."),
    "mem": re.compile(r"Mem[A-Z_]|mem_."),
    "track": re.compile(r"Track[A-Z_]|track_."),
}
_TAKES_STAR_ARGS = 4
"""A flag of code objects."""
_TIME_RAW = """\
import sys, timeit
seconds = timeit.Timer(sys.argv[1], sys.argv[2]).timeit(1)
print("\\n" + repr(seconds))
"""


def load(suite: dict[str, Any], serve: Callable[[Listing], NoReturn]) -> None:
    path, listing = suite["paths"][0], Listing()
    folder = os.path.abspath(path if os.path.isdir(path) else os.path.dirname(path))
    package = _package_name(folder)
    for module_path in suite["modules"] or _module_paths(path):
        short_name = os.path.relpath(module_path, folder)[:-3].replace(os.sep, ".")
        short_name = re.sub(r"\.?__init__$", "", short_name)
        try:
            if package and package not in sys.modules:
                _import_package(package, folder)
            module = importlib.import_module(".".join(filter(None, (package, short_name))))
            for benchmark in _benchmarks(module, short_name):
                for label, values in benchmark.variants():
                    case = partial(benchmark.run, values, suite["scratch"])
                    listing.add(benchmark.name + label, module_path, case)
        except BaseException as error:
            if _is_skip(error):
                listing.skipped[module_path] = str(error)
            else:
                import traceback

                listing.broken[module_path] = traceback.format_exc()
    serve(listing)


def _package_name(folder: str) -> str:
    """The suite's name for imports, which is dotted if it lies inside another package."""
    if folder == os.getcwd():
        return ""
    parent, name = os.path.split(folder)
    if os.path.isfile(os.path.join(parent, "__init__.py")) and os.path.dirname(parent) != parent:
        return ".".join(filter(None, (_package_name(parent), name)))
    return name.replace(".", "_")


def _import_package(name: str, folder: str) -> None:
    if "." in name:
        _import_package(name.rpartition(".")[0], os.path.dirname(folder))
    if name in sys.modules:
        return
    init = os.path.join(folder, "__init__.py")
    loader = importlib.machinery.SourceFileLoader(name, init) if os.path.isfile(init) else None
    spec = importlib.machinery.ModuleSpec(name, loader, origin=init if loader else None, is_package=True)
    spec.submodule_search_locations, spec.has_location = [folder], loader is not None
    sys.modules[name] = module = importlib.util.module_from_spec(spec)
    try:
        if loader:
            loader.exec_module(module)
    except BaseException:
        del sys.modules[name]
        raise


def _module_paths(path: str) -> Iterator[str]:
    if os.path.isfile(path):
        yield path
    for folder, subfolders, names in os.walk(path):
        subfolders[:] = sorted(each for each in subfolders if os.path.isfile(f"{folder}/{each}/__init__.py"))
        for name in sorted(names):
            if re.fullmatch(r"[^.]+\.py", name) and name not in ("__main__.py", "setup.py", "conftest.py"):
                yield os.path.normpath(os.path.join(folder, name))


def _benchmarks(module: Any, module_name: str) -> Iterator[_Benchmark]:
    for name, member in list(vars(module).items()):
        if name.startswith("_"):
            continue
        if isinstance(member, type) and not getattr(member, "__abstractmethods__", None):
            members = ((member, method, getattr(member, method, None)) for method in dir(member))
            candidates: list[tuple[Any, str, Any]] = [
                each for each in members if isinstance(each[2], (FunctionType, MethodType))
            ]
        else:
            candidates = [(None, name, member)] if isinstance(member, FunctionType) else []
        for owner, attribute, function in candidates:
            custom = getattr(function, "benchmark_name", None)
            own_name = (custom or attribute).rpartition(".")[2]
            kind = next((kind for kind, pattern in _KINDS.items() if pattern.match(own_name)), None)
            if kind:
                full_name = custom or ".".join(filter(None, (module_name, owner and name, attribute)))
                yield _Benchmark(full_name, kind, module, owner, attribute)


def _takes_arguments(hook: Any) -> bool:
    code = getattr(hook, "__code__", None)
    return (
        code is None or code.co_argcount > hasattr(hook, "__self__") or bool(code.co_flags & _TAKES_STAR_ARGS)
    )


def _is_skip(error: BaseException) -> bool:
    return type(error).__name__ in ("SkipNotImplemented", "SkipTest", "Skipped")


class _Benchmark:
    def __init__(self, name: str, kind: str, module: Any, owner: type | None, attribute: str) -> None:
        self.name, self._kind = name, kind
        holder = owner() if owner else module
        self._function = getattr(holder, attribute)
        self._sources = [self._function, holder, module] if owner else [self._function, module]

    def _all(self, name: str) -> list[Any]:
        """An attribute from the function, its class and its module. asv ignores the case."""
        for source in self._sources:
            hasattr(source, name)  # Shows a profile that a new hook of this name would be used.
        found = (
            getattr(source, each) for source in self._sources for each in dir(source) if each.lower() == name
        )
        return [value for value in found if value is not None]

    def _first(self, name: str, default: Any = None) -> Any:
        return next((getattr(each, name) for each in self._sources if hasattr(each, name)), default)

    def variants(self) -> Iterator[tuple[str, tuple[Any, ...]]]:
        axes = list(self._first("params", ()))
        if axes and not isinstance(axes[0], (list, tuple)):
            axes = [axes]
        taken: dict[str, int] = {}
        for values in itertools.product(*axes):
            label = re.sub(r" at 0x[0-9a-fA-F]+", "", ", ".join(map(repr, values)))
            taken[label] = taken.get(label, 0) + 1
            label += f" #{taken[label]}" if taken[label] > 1 else ""
            yield f"({label})" if axes else "", values

    def run(self, values: tuple[Any, ...], scratch: str, drive: Driver) -> None:
        skipped = self._first("skip_params") or ()
        if self._first("skip_benchmark") or values in skipped or (len(values) == 1 and values[0] in skipped):
            raise Skip("it is marked to be skipped")
        try:
            drive(self._target((*self._cached_setup(scratch), *values)))
        except BaseException as error:
            if _is_skip(error):
                raise Skip(str(error) or type(error).__name__) from None
            raise

    def _cached_setup(self, scratch: str) -> tuple[Any, ...]:
        """The result of `setup_cache`, which runs in a folder that its benchmarks then work in."""
        prepare = self._first("setup_cache")
        if prepare is None:
            return ()
        import pickle
        import tempfile

        folder = os.path.join(scratch or tempfile.mkdtemp(), f"{prepare.__module__}.{prepare.__qualname__}")
        os.makedirs(folder, exist_ok=True)
        os.chdir(folder)
        if not os.path.exists("cache.pickle"):
            for hook in reversed(self._all("setup")):
                if isinstance(hook, FunctionType) and not _takes_arguments(hook):
                    hook()
            data = pickle.dumps(prepare())
            with open("cache.pickle", "wb") as draft:
                draft.write(data)
        with open("cache.pickle", "rb") as file:
            result = pickle.load(file)
        return () if result is None else (result,)

    def _target(self, args: tuple[Any, ...]) -> Target:
        setups, teardowns = self._all("setup")[::-1], self._all("teardown")

        def call_each(hooks: list[Any]) -> None:
            for hook in hooks:
                hook(*args) if _takes_arguments(hook) else hook()

        def setup() -> None:
            try:
                call_each(setups)
            except NotImplementedError as error:
                raise Skip(str(error) or "its set-up raised NotImplementedError") from None

        call: Callable[[], Any] = partial(self._function, *args) if args else self._function
        kind, unit = (
            {"time": "time", "peakmem": "memory", "timeraw": "self-timed"}.get(self._kind, "value"),
            "",
        )
        if self._kind == "timeraw":
            call = partial(_time_raw, call)
        elif self._kind == "mem":
            call, unit = partial(_size_of, call), "bytes"
        elif self._kind == "track":
            unit = str(self._first("unit", "unit"))
        return Target(
            call,
            kind=kind,
            setup=setup if setups else None,
            teardown=partial(call_each, teardowns) if teardowns else None,
            number=int(self._first("number", 0) or 0),
            unit=unit,
            collects_garbage=kind != "time",
        )


def _time_raw(source: Callable[[], Any]) -> float:
    code = source()
    statement, setup = (code, "") if isinstance(code, str) else code
    import subprocess
    import textwrap

    command = [sys.executable, "-c", _TIME_RAW, textwrap.dedent(statement), textwrap.dedent(setup)]
    return float(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout.split()[-1])


def _size_of(make: Callable[[], Any]) -> float:
    try:
        from pympler.asizeof import asizeof
    except ImportError:
        raise Skip("mem_ benchmarks need pympler, as they do under asv") from None
    return float(asizeof(make()))
