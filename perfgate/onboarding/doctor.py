"""`perfgate doctor`: what this machine can measure, and how to get the rest."""

import contextlib
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from msgspec import Struct

from perfgate.common.text import count
from perfgate.config import sources
from perfgate.errors import PerfgateError
from perfgate.git import Repository
from perfgate.metrics.energy import diagnosis
from perfgate.model.config import Config
from perfgate.onboarding import toolchains
from perfgate.probe import meters
from perfgate.store.cache import Cache
from perfgate.workspace import interpreter
from perfgate.workspace.watcher import Watcher


class Check(Struct):
    name: str
    status: Literal["ok", "limited", "problem"]
    detail: str


def examine(folder: Path, explicit: Path | None) -> list[Check]:
    config = _config(folder, explicit)
    every_rule = (config, *config.benchmarks.values(), *config.overrides.values())
    tools = toolchains.checks(config)
    energy = diagnosis.checks(is_required=any("energy" in (rules.metrics or ()) for rules in every_rule))
    return [*_project(folder, explicit), *_machine(), *(Check(*line) for line in (*tools, *energy))]


def _config(folder: Path, explicit: Path | None) -> Config:
    """The defaults where it cannot be read, which the project's own checks report."""
    with contextlib.suppress(PerfgateError):
        return _read_config(Repository.find(folder), explicit) or Config()
    return Config()


def _read_config(repo: Repository, explicit: Path | None) -> Config | None:
    return sources.from_file(repo, explicit) if explicit else sources.from_work_tree(repo)


def _project(folder: Path, explicit: Path | None) -> Iterator[Check]:
    try:
        repo = Repository.find(folder)
    except PerfgateError as error:
        yield Check("repository", "limited", str(error))
        return
    shallow = "it is shallow, so the base may be missing; `git fetch --unshallow` brings it"
    yield (
        Check("repository", "limited", shallow)
        if repo.is_shallow
        else Check("repository", "ok", str(repo.root))
    )
    try:
        config = _read_config(repo, explicit)
    except PerfgateError as error:
        yield Check("config", "problem", str(error))
        return
    if config and config.benchmarks:
        yield Check("config", "ok", count(len(config.benchmarks), "benchmark table"))
    else:
        yield Check("config", "limited", "it names no benchmarks yet; run `perfgate init`")
    yield from _python(repo, config or Config())
    yield from _suites(repo, config or Config())


def _python(repo: Repository, config: Config) -> Iterator[Check]:
    try:
        python = interpreter.find(config, repo.root)
    except PerfgateError as error:
        yield Check("python", "problem", str(error))
        return
    yield Check("python", "ok", f"{python.key} at {python.executable}")
    uses_pytest = any(suite.harness == "pytest" for suite in config.benchmarks.values())
    if uses_pytest and not (python.has("pytest") or config.build):
        yield Check(
            "pytest", "problem", f"it is not installed; run `{python.executable} -m pip install pytest`"
        )


def _suites(repo: Repository, config: Config) -> Iterator[Check]:
    cache = Cache(repo, config.store)
    for name, suite in config.benchmarks.items():
        profiled = {benchmark for snapshot in cache.snapshots(name) for benchmark in snapshot.profiles}
        if missing := [path for path in suite.paths if not (repo.root / path).exists()]:
            yield Check(name, "problem", f"{missing[0]} is not there; correct 'path'")
        elif profiled:
            yield Check(name, "ok", f"{count(len(profiled), 'benchmark')} profiled")
        else:
            yield Check(
                name, "limited", "no profiles yet; the first check takes them, or run `perfgate profile`"
            )
    yield from (Check("cache", "limited", warning) for warning in cache.warnings)


def _machine() -> Iterator[Check]:
    if any(meters.scheduler_times()):
        yield Check("time", "ok", "wall time, less the wait for a CPU")
    else:
        yield Check(
            "time",
            "limited",
            "plain wall time, which other programs disturb; Linux reports the wait for a CPU",
        )
    yield Check("cpu", "ok", "user and system time, finished child processes included")
    if sys.platform == "linux":
        yield Check("memory", "ok", "peak resident size")
    else:
        yield Check(
            "memory", "limited", "a small command's peak is hidden by perfgate's own; measure it on Linux"
        )
    with contextlib.closing(Watcher(interpreter.PROBE)) as watcher:
        if watcher.take() is None:
            fix = "raise fs.inotify.max_user_instances" if sys.platform == "linux" else "that needs Linux"
            yield Check("files", "limited", f"files opened by native code are not seen; {fix}")
        else:
            yield Check("files", "ok", "files opened by any program are seen")
    cores, load = os.cpu_count() or 1, os.getloadavg()[0]
    busy = "; close other programs for quicker decisions" * (load > cores * 0.7)
    yield Check("load", "limited" if busy else "ok", f"{load:.1f} on {count(cores, 'core')}{busy}")
