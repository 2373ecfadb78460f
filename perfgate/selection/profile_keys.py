"""What a profile is keyed by, beyond its benchmark and tree."""

import hashlib
import os
import shutil
from functools import cache
from pathlib import Path

from perfgate.common.documents import digest
from perfgate.harnesses import harness_named
from perfgate.model.config import Config
from perfgate.workspace.interpreter import Interpreter
from perfgate.workspace.untracked_inputs import input_paths

_HASHED_AT_EACH_END = 1 << 20


def recipe(config: Config, suite: str) -> str:
    return digest([config.recipe, config.benchmarks[suite].definition])


def environment(config: Config, suite: str, interpreter: Interpreter, work_tree: Path) -> str:
    """A digest of what a benchmark depends on and git does not hold."""
    outside = [Path(path) for path in config.benchmarks[suite].paths if os.path.isabs(path)]
    outside += [work_tree / path for pattern in config.inputs for path in input_paths(work_tree, pattern)]
    files = [file for path in outside for file in (sorted(path.rglob("*")) if path.is_dir() else [path])]
    stats = ((file, file.stat()) for file in files if file.is_file() and "__pycache__" not in file.parts)
    digests = [_file_digest(file, stat.st_size, stat.st_ctime_ns) for file, stat in stats]
    return digest(
        [interpreter.packages, digests + _tools(config.benchmarks[suite].harness, os.getenv("PATH"))]
    )


@cache
def _tools(harness: str, search_path: str | None) -> list[str]:
    """A tool's size stands for its version, which would take a process to ask for."""
    found = ((name, shutil.which(name, path=search_path)) for name in harness_named(harness).tools)
    return [f"{name} {os.path.getsize(path)}" for name, path in found if path]


@cache
def _file_digest(path: Path, size: int, changed: int) -> str:
    """Cached until the file changes, as every suite asks."""
    with path.open("rb") as file:
        start = file.read(_HASHED_AT_EACH_END)
        file.seek(max(len(start), size - _HASHED_AT_EACH_END))
        return hashlib.sha256(os.fsencode(f"{path.name} {size} ") + start + file.read()).hexdigest()
