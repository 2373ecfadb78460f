"""Dependencies that differ between the sides, each installed apart for its side."""

import os
import re
import shutil
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from perfgate.common.documents import digest
from perfgate.diff.diff import Diff
from perfgate.diff.requirements import Declarations, DependencyChange, dependency_change
from perfgate.workspace import processes
from perfgate.workspace.interpreter import Interpreter

_ELSEWHERE = re.compile(r"(.*/)?(examples?|docs?)/")


class Pins(NamedTuple):
    requirements: list[str]
    options: list[str]
    """Lines of a requirements file that tell pip where to look."""


class PinChange(NamedTuple):
    base: Pins
    head: Pins
    unreadable: list[str]
    """Changed files that describe the environment in a way that perfgate cannot reproduce."""


def changed_pins(diff: Diff, interpreter: Interpreter) -> PinChange:
    """What differs and matters here: packages needed at run time, and others if they are installed."""
    changes = {
        file.path: dependency_change(file) for file in diff.build_files if not _ELSEWHERE.match(file.path)
    }
    version = ".".join(map(str, interpreter.version))
    readable = [
        DependencyChange(*(side.for_python(version) for side in change))
        for change in filter(None, changes.values())
    ]
    names = {
        name
        for each in readable
        for name, is_needed in each.differing.items()
        if is_needed or interpreter.has(name)
    }

    def pins(sides: list[Declarations]) -> Pins:
        wanted = {
            each.requirement for side in sides for name in names for each in side.packages.get(name, ())
        }
        return Pins(sorted(wanted), [option for side in sides for option in side.options])

    unreadable = [path for path, change in changes.items() if change is None]
    return PinChange(
        pins([each.before for each in readable]), pins([each.after for each in readable]), unreadable
    )


def install(
    pins: Pins, interpreter: Interpreter, checkout: Path, tree: str, env: Mapping[str, str], timeout: float
) -> Path:
    """A cached folder that holds the pinned packages, to go first on the import path."""
    # A path in a requirement means other contents in another tree.
    reads_checkout = any("/" in line and "://" not in line for line in pins.requirements) or pins.options
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "perfgate", "pins")
    target = cache / digest([interpreter.key, pins, tree if reads_checkout else ""])
    if target.is_dir():
        return target
    try:
        cache.mkdir(parents=True, exist_ok=True)
        draft = Path(tempfile.mkdtemp(dir=cache, prefix="draft-"))
    except OSError as error:
        raise processes.Failure(f"could not write to {cache}: {error.strerror}") from None
    try:
        (draft / "pins.txt").write_text("\n".join([*pins.options, *pins.requirements]))
        pip = [sys.executable, "-I", "-m", "pip", "--python", interpreter.executable, "install", "--quiet"]
        command = [*pip, "--target", str(draft / "site"), "-r", str(draft / "pins.txt")]
        processes.run(command, checkout, env, draft / "log", timeout)
        (draft / "site").mkdir(exist_ok=True)
        try:
            (draft / "site").rename(target)
        except OSError:
            if not target.is_dir():  # Or else another check got there first.
                raise
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    return target
