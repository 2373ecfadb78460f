"""Dependencies that differ between the sides, each installed apart for its side."""

import importlib
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from perfgate.common.documents import digest
from perfgate.diff import direct_references, kinds, locks
from perfgate.diff.diff import Diff
from perfgate.diff.requirements import Declarations, DependencyChange, dependency_change
from perfgate.model.config import Config
from perfgate.workspace import processes
from perfgate.workspace.installed import Installed
from perfgate.workspace.interpreter import Interpreter
from perfgate.workspace.layout import layouts
from perfgate.workspace.undeclared import Project, Undeclared, undeclared


class Pins(NamedTuple):
    requirements: list[str]
    options: list[str]
    """Lines of a requirements file that tell pip where to look."""
    undeclared: Undeclared = Undeclared([], {})


class PinChange(NamedTuple):
    base: Pins
    head: Pins
    unreadable: list[str]
    """Changed files that describe the environment in a way that perfgate cannot reproduce."""


def changed_pins(diff: Diff, interpreter: Interpreter, config: Config | None = None) -> PinChange:
    """What differs and matters here: packages needed at run time, and others if they are installed."""
    if not diff.build_files:
        return PinChange(Pins([], []), Pins([], []), [])
    config = config or Config()
    projects = layouts(diff.repo, diff.new.id, config)
    folders = {each.folder for each in projects}
    changes = {
        file.path: dependency_change(file)
        for file in diff.build_files
        if not kinds.is_example(file.path) or kinds.project_of(file.path) in folders
    }
    version = ".".join(map(str, interpreter.version))
    readable = {
        path: DependencyChange(*(side.for_python(version) for side in change))
        for path, change in changes.items()
        if change
    }
    names = {name for change in readable.values() for name in _to_install(change, interpreter)}
    names -= {each.name for each in projects}
    base = _pins({path: change.before for path, change in readable.items()}, names)
    head = _pins({path: change.after for path, change in readable.items()}, names)
    if any(change.differing or change.is_redirected for change in readable.values()):
        old, new = (Project(diff.repo, tree.id, config, interpreter) for tree in (diff.old, diff.new))
        installed = Installed(interpreter)
        base = base._replace(undeclared=undeclared(old, new, installed, base.requirements, is_head=False))
        head = head._replace(undeclared=undeclared(new, old, installed, head.requirements, is_head=True))
    return PinChange(base, head, [path for path, change in changes.items() if change is None])


def _to_install(change: DependencyChange, interpreter: Interpreter) -> Iterator[str]:
    before, after = change.before.packages, change.after.packages
    for name, is_needed in change.differing.items():
        # An environment that was made for one side lacks what only the other's lock file lists.
        is_one_sided = not (name in before and name in after)
        is_default = any(each.is_locked_by_default for each in before.get(name) or after[name])
        if is_needed or interpreter.has(name) or (is_one_sided and is_default):
            yield name


def _pins(by_file: dict[str, Declarations], names: set[str]) -> Pins:
    wanted = set()
    for name in names:
        lines = {
            (path, each.requirement) for path, side in by_file.items() for each in side.packages.get(name, ())
        }
        # pip takes one URL for a package, and the lock file has the commit of the manifest's branch.
        locked = {line for path, line in lines if locks.is_lock(path) and direct_references.is_direct(line)}
        wanted |= locked or {line for _, line in lines}
    return Pins(sorted(wanted), [option for side in by_file.values() for option in side.options])


def install(
    pins: Pins, interpreter: Interpreter, checkout: Path, tree: str, env: Mapping[str, str], timeout: float
) -> Path:
    """A cached folder that holds the pinned packages, to go first on the import path."""
    # A path in a requirement means other contents in another tree.
    reads_checkout = any("/" in line and "://" not in line for line in pins.requirements) or pins.options
    may_differ = reads_checkout or any(map(direct_references.may_move, pins.requirements))
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "perfgate", "pins")
    target = cache / digest([interpreter.key, [pins.requirements, pins.options], tree if may_differ else ""])
    if target.is_dir():
        return target
    try:
        cache.mkdir(parents=True, exist_ok=True)
        draft = Path(tempfile.mkdtemp(dir=cache, prefix="draft-"))
    except OSError as error:
        raise processes.Failure(f"could not write to {cache}: {error.strerror}") from None
    try:
        # An older pip refuses a named requirement whose URL has no host.
        lines = "\n".join([*pins.options, *pins.requirements]).replace("+file:///", "+file://localhost/")
        (draft / "pins.txt").write_text(lines)
        importlib.import_module("pip")  # The action installs it only when it is imported.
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
