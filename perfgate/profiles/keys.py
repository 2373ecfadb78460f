"""What a profile is keyed by, beyond its benchmark and tree."""

import hashlib
import os
import shutil
from pathlib import Path

from perfgate.measure.interpreter import Interpreter
from perfgate.measure.side import input_paths
from perfgate.model.config import Config
from perfgate.model.documents import digest

_HASHED_AT_EACH_END = 1 << 20
_NATIVE = ("cc", "c++", "rustc", "valgrind", "perf")
_TOOLS = {
    **dict.fromkeys(("command", "results"), (*_NATIVE, "node")),
    **dict.fromkeys(("criterion", "google-benchmark"), _NATIVE),
    "go": ("go",),
}


def recipe(config: Config, suite: str) -> str:
    return digest([config.recipe, config.benchmarks[suite].definition])


def environment(config: Config, suite: str, interpreter: Interpreter, work_tree: Path) -> str:
    """A digest of what a benchmark depends on and git does not hold."""
    outside = [Path(path) for path in config.benchmarks[suite].paths if os.path.isabs(path)]
    outside += [work_tree / path for pattern in config.inputs for path in input_paths(work_tree, pattern)]
    files = [file for path in outside for file in (sorted(path.rglob("*")) if path.is_dir() else [path])]
    marks = [_mark(file) for file in files if file.is_file() and "__pycache__" not in file.parts]
    # A tool's size stands for its version, which would take a process to ask for.
    tools = _TOOLS.get(config.benchmarks[suite].harness, ())
    marks += [f"{name} {os.path.getsize(found)}" for name in tools if (found := shutil.which(name))]
    return digest([interpreter.packages, marks])


def _mark(path: Path) -> str:
    size = path.stat().st_size
    with path.open("rb") as file:
        start = file.read(_HASHED_AT_EACH_END)
        file.seek(max(len(start), size - _HASHED_AT_EACH_END))
        return hashlib.sha256(os.fsencode(f"{path.name} {size} ") + start + file.read()).hexdigest()
