"""Runs a command and its children under Valgrind's callgrind, which counts every instruction."""

import contextlib
import itertools
import shutil
import threading
from collections import Counter
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path
from typing import NamedTuple

from perfgate.common.threads import in_background
from perfgate.workspace.processes import Failure
from perfgate.workspace.suite_instance import SuiteInstance
from perfgate.workspace.timed_command import Invocation, execute

SLOWDOWN = 100
"""What a time-out is multiplied by, at most up to `_LONGEST`."""
_LONGEST = 1800.0
_GRACE = 5.0
# A child starts with its parent's counts, and `exec` discards them, unless they are written out first.
_HAND_OVERS = ("fork", "vfork", "posix_spawn*", "execve")


class Fence(NamedTuple):
    """The functions between which a harness times its benchmark. Without an end, the start's own return."""

    start: str
    end: str | None = None


class Dump(NamedTuple):
    """One stretch of one process."""

    trigger: str
    total: int
    costs: dict[str, Counter[int]]
    """By program or library, the instructions run at each address."""


class Counts(NamedTuple):
    """The instructions of one run."""

    dumps: list[Dump]
    timed: list[Dump]
    """Those inside the fence, or all."""
    operations: int = 1

    @property
    def per_operation(self) -> float:
        if not self.timed:
            raise Failure("was not seen to enter its harness's loop; build it with symbols")
        return sum(dump.total for dump in self.timed) / self.operations


def is_installed() -> bool:
    return shutil.which("valgrind") is not None


def count(
    instance: SuiteInstance,
    invocation: Invocation,
    seed: int,
    timeout: float,
    fence: Fence | None = None,
    *,
    addresses: bool,
    skipped: Sequence[str] = (),
) -> Counts:
    """`skipped` are patterns of programs to run untraced, with their children."""
    with recording(instance, fence, addresses=addresses, skipped=skipped) as (tool, folder):
        bound = invocation._replace(env={"LD_BIND_NOW": "1", **invocation.env}) if fence else invocation
        execute(instance, bound.under(tool, instance), seed, patience(timeout), grace=_GRACE)
        dumps = _take_all(folder)
    return Counts(dumps, inside(dumps, fence) if fence else dumps)


def patience(timeout: float) -> float:
    return max(timeout, min(timeout * SLOWDOWN, _LONGEST))


def inside(dumps: list[Dump], fence: Fence) -> list[Dump]:
    """One dump for each pass through the fence. A fork in between splits it, and is joined here."""
    opening = f"--dump-before={fence.start}"
    closing = f"--dump-before={fence.end}" if fence.end else "--dump-after=*"
    passes = []
    parts: list[Dump] | None = None
    for dump in dumps:
        if fnmatchcase(dump.trigger, opening):
            parts = []
        elif parts is not None:
            parts.append(dump)
            if fnmatchcase(dump.trigger, closing):
                paths = {path for part in parts for path in part.costs}
                costs = {
                    path: sum((part.costs.get(path, Counter()) for part in parts), Counter[int]())
                    for path in paths
                }
                passes.append(Dump(dump.trigger, sum(part.total for part in parts), costs))
                parts = None
    return passes


def outside(dumps: list[Dump], fence: Fence) -> list[Dump]:
    """Those of all stretches before, between and after the passes through a fence that has an end."""
    found, is_inside = [], False
    for dump in dumps:
        if not is_inside:
            found.append(dump)
        if fnmatchcase(dump.trigger, f"--dump-before={fence.end if is_inside else fence.start}"):
            is_inside = not is_inside
    return found


@contextlib.contextmanager
def recording(
    instance: SuiteInstance, fence: Fence | None, *, addresses: bool, skipped: Sequence[str] = ()
) -> Iterator[tuple[list[str], Path]]:
    """The command line that starts the tool, and the folder that its dumps go to."""
    folder = instance.side.workspace.fresh("callgrind")
    folder.mkdir()
    escaped = str(folder).replace("%", "%%")
    tool = ["valgrind", "--tool=callgrind", "--vgdb=no", "--trace-children=yes", "--fair-sched=try"]
    tool += [f"--log-file={escaped}/log-%p", f"--callgrind-out-file={escaped}/%p"]
    if addresses:
        tool += ["--compress-strings=no", "--compress-pos=no", "--dump-line=no", "--dump-instr=yes"]
    if skipped:
        tool.append(f"--trace-children-skip={','.join(skipped)}")
    tool += [f"--dump-before={name}" for name in _HAND_OVERS]
    if fence:
        tool += [f"--dump-before={fence.start}"]
        # Of two options with one pattern, callgrind drops the second. So this one lacks a letter.
        tool += [
            f"--dump-before={fence.end}" if fence.end else f"--dump-after=*{fence.start.lstrip('*')[1:]}"
        ]
    try:
        with in_background(partial(_keep_parts, folder)):
            yield tool, folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


_RENAMING = threading.Lock()


def _keep_parts(folder: Path, done: threading.Event) -> None:
    """After `exec`, callgrind numbers a process's parts from one again, and would write over them."""
    serial = itertools.count()
    while not done.wait(0.02):
        with _RENAMING:
            for path in sorted(folder.glob("[0-9]*.*"), key=_order):
                path.rename(folder / f"kept-{path.stem}.{next(serial)}")


def _order(path: Path) -> tuple[int, bool, bool, int]:
    """By process, and then as written."""
    process = int(path.stem.removeprefix("kept-"))
    return process, not path.suffix, not path.name.startswith("kept-"), int(path.suffix[1:] or 0)


def _take(folder: Path) -> list[tuple[int, Dump | None]]:
    """Each process's dumps, with None for one that is unfinished."""
    with _RENAMING:
        paths = sorted((path for path in folder.iterdir() if not path.name.startswith("log-")), key=_order)
        found = [(_order(path)[0], _parse(path)) for path in paths]
        for path in paths:
            path.unlink()
    return found


def take_finished(folder: Path) -> list[Dump]:
    """While the program is still running."""
    return [dump for _, dump in _take(folder) if dump]


def _take_all(folder: Path) -> list[Dump]:
    found = _take(folder)
    replaced = {process for process, dump in found if dump and dump.trigger.endswith("=execve")}
    if not found or any(dump is None and process not in replaced for process, dump in found):
        raise Failure("had a process that ended without a trace")
    return [dump for _, dump in found if dump]


def _parse(path: Path) -> Dump | None:
    trigger, total, costs = "", None, dict[str, Counter[int]]()
    counts, is_call = Counter[int](), False
    with path.open(errors="surrogateescape") as lines:
        for line in lines:
            if line.startswith("0x"):
                # The line after `calls=` holds what the callee cost.
                if not is_call:
                    address, _, cost = line.partition(" ")
                    counts[int(address, 16)] += int(cost or 0)
                is_call = False
            elif line.startswith("calls="):
                is_call = True
            elif line.startswith("ob="):
                counts = costs.setdefault(line[3:-1], Counter())
            elif line.startswith("desc: Trigger: "):
                trigger = line.removeprefix("desc: Trigger: ").strip()
            elif line.startswith("totals:"):
                numbers = line.split()[1:]
                total = int(numbers[0]) if numbers else 0
    return None if total is None else Dump(trigger, total, costs)
