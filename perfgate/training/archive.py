"""Profiles and labels of past commits, kept on disk so that a replay can be resumed."""

import contextlib
import os
from pathlib import Path
from typing import TypeVar

from msgspec import Struct

from perfgate import __version__
from perfgate.common import documents
from perfgate.common.progress import Progress
from perfgate.config.policy import policy_for
from perfgate.errors import PerfgateError
from perfgate.gate.run import run_plan
from perfgate.gate.verdict import make_report
from perfgate.git import Repository
from perfgate.model.config import Setup
from perfgate.model.plan import Plan, Revision
from perfgate.model.profile import Snapshot
from perfgate.model.report import Report
from perfgate.selection import profile_keys
from perfgate.selection.profiling import profiler_for
from perfgate.selection.selector import Selector
from perfgate.store.packing import pack, unpack
from perfgate.workspace import interpreter
from perfgate.workspace.processes import Failure
from perfgate.workspace.side import Side
from perfgate.workspace.workspace import Workspace

Kept = TypeVar("Kept")


class Attempt(Struct, kw_only=True):
    version: int = 1
    snapshot: Snapshot
    names: dict[str, str] = {}
    """The benchmarks that the suite listed, with their files."""
    failures: dict[str, str] = {}
    """By benchmark. The empty name stands for the suite."""


class Archive:
    def __init__(
        self, repo: Repository, setup: Setup, folder: Path, workspace: Workspace, progress: Progress
    ) -> None:
        self._repo = repo
        self._setup = setup
        self._config = config = setup.head
        self._workspace = workspace
        self._progress = progress
        self._python = interpreter.find(config, repo.root)
        self._side: Side | None = None
        suites = [
            (profile_keys.recipe(config, s), profile_keys.environment(config, s, self._python, repo.root))
            for s in config.benchmarks
        ]
        self._folder = folder / documents.digest([__version__, self._python.key, suites])

    def profiles(self, revision: Revision, suite: str, stale: set[str], current: set[str]) -> Attempt:
        """List a suite, and profile those of its benchmarks that are stale or not yet current."""
        path = self._folder / f"{revision.tree}-{documents.digest(suite)}.json.gz"
        attempt = _load(path, Attempt)
        is_new, profiler = attempt is None, None
        if attempt is None:
            profiler = profiler_for(self._checkout(revision), suite, self._progress)
            attempt = Attempt(snapshot=profiler.snapshot)
            try:
                inventory = profiler.inventory()
                attempt.names = inventory.modules
                attempt.failures = {"": "\n".join(inventory.broken.values())} if inventory.broken else {}
            except Failure as failure:
                attempt.failures[""] = f"{failure.output}\nit {failure}"
        wanted = {
            name: module
            for name, module in attempt.names.items()
            if (name in stale or name not in current) and not policy_for(self._config, suite, name).exclude
            if name not in attempt.snapshot.profiles and name not in attempt.failures
        }
        if wanted:
            profiler = profiler or profiler_for(self._checkout(revision), suite, self._progress)
            profiler.snapshot = attempt.snapshot
            profiler.profile(wanted, lambda name: policy_for(self._config, suite, name))
            attempt.failures |= {
                name: f"it {each}\n{each.output}" for name, each in profiler.failures.items()
            }
        if wanted or is_new:
            self._workspace.verify()
            documents.write(path, pack(attempt))
        return attempt

    def measurements(self, base: Revision, head: Revision) -> Report:
        path = self._folder / f"{base.tree}-{head.tree}-{documents.digest(self._setup.policy)}.json.gz"
        report = _load(path, Report)
        if report is None:
            plan = Plan(base=base, head=head, full=True, setup=self._setup)
            report = make_report(
                plan,
                [
                    run_plan(
                        Selector(self._repo, plan),
                        self._progress,
                        caching=False,
                        looks_back=False,
                        workspace=self._workspace,
                    )
                ],
            )
            documents.write(path, pack(report))
        return report

    def _checkout(self, revision: Revision) -> Side:
        previous = self._side
        if previous and previous.revision == revision:
            return previous
        side = self._side = Side(
            revision.label, self._repo, revision, self._config, self._python, self._workspace
        )
        with contextlib.suppress(Failure):  # The profiler meets it again.
            side.prepare()
        if previous:
            _keep_bytecode(previous, side)
            previous.discard()
        return side


def _keep_bytecode(old: Side, new: Side) -> None:
    """Compiling unchanged files again would take much of each step."""
    before, after = (side.repo.files(side.revision.tree) for side in (old, new))
    for cached in old.root.rglob("__pycache__/*.pyc"):
        source = cached.parent.with_name(cached.name.partition(".")[0] + ".py").relative_to(old.root)
        if "pytest" not in cached.name and before.get(str(source), 0) == after.get(str(source)):
            with contextlib.suppress(OSError):
                stamp = (old.root / source).stat()
                os.utime(new.root / source, ns=(stamp.st_atime_ns, stamp.st_mtime_ns))
                os.renames(cached, new.root / cached.relative_to(old.root))


def _load(path: Path, kind: type[Kept]) -> Kept | None:
    try:
        return unpack(path.read_bytes(), kind, str(path))
    except (OSError, PerfgateError):
        return None
