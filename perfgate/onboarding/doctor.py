"""`perfgate doctor`: what this machine can measure, and how to get the rest."""

import contextlib
import os
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from perfgate.common.checks import Check
from perfgate.common.progress import Progress
from perfgate.common.text import count
from perfgate.config import sources
from perfgate.config.narrowing import Narrowing
from perfgate.config.policy import excludes_suite
from perfgate.errors import PerfgateError
from perfgate.git import Repository
from perfgate.git.revisions import work_tree
from perfgate.harnesses import harness_named
from perfgate.metrics import METRICS
from perfgate.model.config import Config
from perfgate.onboarding.loading import check_loading
from perfgate.store.cache import Cache
from perfgate.tracers import TRACERS
from perfgate.workspace import interpreter
from perfgate.workspace.side import Side
from perfgate.workspace.watcher import Watcher
from perfgate.workspace.workspace import open_workspace


def examine(folder: Path, explicit: Path | None) -> list[Check]:
    """All that needs none of the project's code."""
    config = _config(folder, explicit)
    every_rule = (config, *config.benchmarks.values(), *config.overrides.values())
    required = {name for rules in every_rule for name in rules.metrics or ()}
    metrics = [check for name, metric in METRICS.items() for check in metric.checks(name in required)]
    tracers = (check for entry in TRACERS.values() for check in entry.load().checks())
    return [*_project(folder, explicit), *metrics, *_machine(), *tracers]


def try_suites(
    folder: Path, explicit: Path | None, keywords: Sequence[str], progress: Progress, *, proves: bool
) -> list[Check]:
    """In a scratch checkout of the work tree: load each suite, or run the gate on a slowdown of it."""
    repo = Repository.find(folder)
    revision = work_tree(repo)
    setup = sources.load_setup(repo, revision, revision, explicit)
    config, narrowing = setup.head, Narrowing(setup.head, keywords)
    suites = [name for name in config.benchmarks if not excludes_suite(config, name)]
    with open_workspace() as workspace:
        if not proves:
            side = Side("head", repo, revision, config, interpreter.find(config, repo.root), workspace)
            listed = [
                name
                for name in suites
                if not harness_named(config.benchmarks[name].harness).is_single_benchmark
            ]
            return [check_loading(side, name, narrowing, progress) for name in listed]
        from perfgate.onboarding.proof import Proof

        proofs = (Proof(repo, revision, setup, name, workspace, progress) for name in suites)
        checks = [check for proof in proofs for check in proof.checks(narrowing)]
    return checks or [
        Check("proof", "problem", "there is no benchmark to prove it with; check -k and 'exclude'")
    ]


def can_try_suites(checks: list[Check]) -> bool:
    """Whether there is a config with benchmarks, and a Python to run them."""
    return {each.name for each in checks if each.status == "ok"} >= {"config", "python"}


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
        yield Check("config", "ok", count(len(config.benchmarks), "suite"))
    else:
        yield Check("config", "limited", "it names no benchmarks yet; run `perfgate init`")
    yield from _toolchains(repo, config or Config())
    yield from _suites(repo, config or Config())


def _toolchains(repo: Repository, config: Config) -> Iterator[Check]:
    python = None
    try:
        python = interpreter.find(config, repo.root)
        yield Check("python", "ok", f"{python.key} at {python.executable}")
    except PerfgateError as error:
        yield Check("python", "problem", str(error))
    for name in sorted({suite.harness for suite in config.benchmarks.values()}):
        yield from harness_named(name).checks(config, python)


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
    with contextlib.closing(Watcher(interpreter.PROBE)) as watcher:
        if watcher.take() is None:
            fix = "raise fs.inotify.max_user_instances" if sys.platform == "linux" else "that needs Linux"
            yield Check("files", "limited", f"files opened by native code are not seen; {fix}")
        else:
            yield Check("files", "ok", "files opened by any program are seen")
    cores, load = os.cpu_count() or 1, os.getloadavg()[0]
    busy = "; close other programs for quicker decisions" if load > cores * 0.7 else ""
    yield Check("load", "limited" if busy else "ok", f"{load:.1f} on {count(cores, 'core')}{busy}")
