"""Runs pyperf scripts with their own Runner, of which only the loop over processes and values is replaced."""

from __future__ import annotations

import os
import runpy
import sys
import traceback
from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, Any, Callable, NoReturn

from .names import Numbering, stable
from .target import Failed, Listing, Target

if TYPE_CHECKING:
    from .target import Driver

_AS_A_WORKER = ["--worker", "--loops=1", "--warmups=0"]


def load(suite: dict[str, Any], serve: Callable[[Listing], NoReturn]) -> None:
    import pyperf

    listing = Listing()
    for script in suite["modules"] or _scripts(suite["paths"], suite["excluded"]):
        run, prefix = (
            partial(_run_script, pyperf.Runner, script, suite["args"]),
            name_prefix(script, suite["paths"]),
        )
        tasks: dict[str, Any] = {}
        try:
            run(tasks.__setitem__)
        except BaseException:
            listing.broken[script] = traceback.format_exc()
            continue
        for name in tasks:
            listing.add(prefix + name, script, partial(_drive_task, run, name))
    serve(listing)


def _scripts(paths: list[str], excluded: list[str]) -> Iterator[str]:
    """In a folder, only the files that name pyperf: another script may do anything when it is run."""
    for path in paths:
        if os.path.isfile(path) and path not in excluded:
            yield path
        for folder, subfolders, names in os.walk(path):
            subfolders.sort()
            for script in (os.path.normpath(os.path.join(folder, name)) for name in sorted(names)):
                if script.endswith(".py") and not script.endswith("__init__.py") and script not in excluded:
                    with open(script, "rb") as file:
                        if b"pyperf" in file.read():
                            yield script


def name_prefix(script: str, paths: list[str]) -> str:
    """Names are unique only within a script."""
    if paths == [script]:
        return ""
    folder = next((path for path in paths if script.startswith(os.path.join(path, ""))), None)
    own_path = os.path.relpath(script, folder) if folder else os.path.basename(script)
    return os.path.splitext(own_path)[0] + "/"


def _run_script(runner: Any, script: str, args: list[str], on_task: Callable[[str, Any], None]) -> None:
    """As in one of pyperf's workers, where the benchmarks that are not its own return None."""
    numbering, path = Numbering(), os.path.join(os.environ["PWD"], script)
    runner._created.clear()
    runner._main = lambda _, task: on_task(numbering.unique(stable(task.name)), task)
    sys.argv[:] = [path, *args, *_AS_A_WORKER]
    sys.path.insert(0, os.path.dirname(path))
    try:
        runpy.run_path(path, run_name="__main__")
    except SystemExit as end:
        if end.code:
            raise


def _drive_task(run: Callable[[Callable[[str, Any], None]], None], wanted: str, drive: Driver) -> None:
    """The script runs again, as a benchmark may depend on its state at the moment of the call."""
    seen = []

    def on_task(name: str, task: Any) -> None:
        if name == wanted:
            seen.append(name)
            loop = partial(task.task_func, task)
            target = Target(partial(loop, 1))
            target.loop = lambda number: (float(loop(number)) / (task.inner_loops or 1), None)
            drive(target)

    run(on_task)
    if not seen:
        raise Failed(
            "When its script ran again, no benchmark had this name. Give it one that stays the same."
        )
