"""Finds the benchmarks written for asv, without asv."""

from __future__ import annotations

import importlib
import importlib.machinery
import importlib.util
import os
import re
import sys
from collections.abc import Iterator
from functools import partial
from types import FunctionType, MethodType

from .asv_benchmark import Benchmark, is_skip
from .target import Listing

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable, NoReturn

_KINDS = {
    "time": re.compile(r"Time[A-Z_]|time_."),
    "timeraw": re.compile(r"Timeraw[A-Z_]|timeraw_."),
    "peakmem": re.compile(r"PeakMem[A-Z_]|peakmem_."),
    "mem": re.compile(r"Mem[A-Z_]|mem_."),
    "track": re.compile(r"Track[A-Z_]|track_."),
}


def load(suite: dict[str, Any], serve: Callable[[Listing], NoReturn]) -> None:
    path, listing = suite["paths"][0], Listing()
    folder = os.path.abspath(path if os.path.isdir(path) else os.path.dirname(path))
    package = _package_name(folder)
    for module_path in suite["modules"] or _module_paths(path):
        if module_path in suite["excluded"]:
            continue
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
            if is_skip(error):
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


def _benchmarks(module: Any, module_name: str) -> Iterator[Benchmark]:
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
                yield Benchmark(full_name, kind, module, owner, attribute)
