"""Lists and profiles a suite on one side."""

import contextlib
import json
import os
import time
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from pathlib import Path

from perfgate.measure.command import Invocation, execute
from perfgate.measure.contest import USUAL_TIMEOUT
from perfgate.measure.harness import Placement
from perfgate.measure.processes import Failure, HarnessSkip
from perfgate.measure.progress import Progress
from perfgate.measure.served import Server
from perfgate.measure.watcher import Watcher
from perfgate.model.profile import Inventory, Profile, Reach, Snapshot
from perfgate.model.text import lies_in
from perfgate.profiles import records
from perfgate.profiles.reach import Loaded

_TRACING_SLOWDOWN = 5
_GRACE = 1.0
_SEED = 1
"""Fixed, so that the same code gives the same count of work."""


class Profiler:
    """Fills a snapshot. A benchmark that fails gets no profile, so it is never skipped."""

    def __init__(self, placement: Placement, snapshot: Snapshot, progress: Progress) -> None:
        self.placement = placement
        self._side = placement.side
        self._progress = progress
        self.snapshot = snapshot
        self.failures: dict[str, Failure] = {}

    @cached_property
    def _reader(self) -> records.Reader:
        return records.Reader(self._side)

    def inventory(self) -> Inventory:
        """List the suite. Raises Failure if it cannot be loaded at all."""
        name = self.placement.name
        if self.placement.suite.harness == "command":
            self.snapshot.inventory = Inventory(modules={name: ""}, reach=Reach())
            return self.snapshot.inventory
        self._progress.step(f"Listing {name} at {self._side.label}")
        with self._watching() as watcher, self._serving([]) as (server, folder):
            listing = server.listing
            imports = self._reader.trace(records.collect(folder), watcher.take(), [])
            files = {
                path
                for path in imports.sources
                if any(lies_in(path, _real(each)) for each in self.placement.suite.paths)
            }
            inventory = Inventory(
                modules={f"{name}/{own}": module for own, module in listing["modules"].items()},
                broken=listing["broken"],
                skipped=listing["skipped"],
                reach=Loaded(imports, files).reach_of_listing(),
            )
        if not inventory.broken:
            self.snapshot.inventory = inventory
        return inventory

    def profile(self, modules: dict[str, str], timeout: Callable[[str], float | None]) -> None:
        """Profile the named benchmarks. Each file is loaded apart, so that its imports are its own."""
        by_module: dict[str, list[str]] = {}
        for name, module in modules.items():
            by_module.setdefault(module, []).append(name)
        for module, names in by_module.items():
            try:
                with self._watching() as watcher:
                    if self.placement.suite.harness == "command":
                        self._profile_command(watcher, _patience(timeout(names[0])))
                    else:
                        self._profile_module(module, self._announcing(names), watcher, timeout)
            except Failure as failure:
                self.failures |= {name: failure for name in names if name not in self.snapshot.profiles}

    def _announcing(self, names: list[str]) -> Iterable[str]:
        for done, name in enumerate(names):
            self._progress.step(f"Profiling {name} at {self._side.label}", done, len(names))
            yield name

    def _profile_module(
        self, module: str, names: Iterable[str], watcher: Watcher, timeout: Callable[[str], float | None]
    ) -> None:
        with contextlib.ExitStack() as stack:
            server = None
            for name in names:
                if server is None or not server.is_usable:
                    stack.close()
                    server, folder = stack.enter_context(self._serving([module]))
                    assert server.listing
                    imports = self._reader.trace(records.collect(folder), watcher.take(), [])
                    loaded = Loaded(imports, [_real(module)])
                    self.snapshot.loads[module] = loaded.reach
                profile, kind = Profile(module=module, reach=Reach()), ""
                try:
                    with server.fork(name, _patience(timeout(name)), _SEED, _GRACE) as worker:
                        profile.seconds, kind = worker.greeting["seconds"], worker.greeting["measures"]
                except HarnessSkip as skip:
                    profile.skip = str(skip)
                except Failure as failure:
                    self.failures[name] = failure
                found, watched = records.collect(folder), watcher.take()
                if name not in self.failures:
                    calls = self._reader.trace(found, watched, [])
                    first = calls.lines.get("cold", set()) | calls.lines.get("warm", set())
                    varies = not calls.lines.get("again", set()) <= first
                    # The peak of a `peakmem_` benchmark includes what its imports hold.
                    whole = loaded.reach_of(
                        calls, _real(module), varies=varies, counts_imports=kind == "memory"
                    )
                    profile.reach, profile.costs = whole - loaded.reach, self._reader.costs(found)
                    self.snapshot.profiles[name] = profile

    def _profile_command(self, watcher: Watcher, timeout: float) -> None:
        placement, folder = self.placement, self._folder()
        self._progress.step(f"Profiling {placement.name} at {self._side.label}")

        def run(phase: str, seed: int = _SEED) -> list[records.Record]:
            trace = {"PERFGATE_TRACE": json.dumps(self._settings(folder) | {"phase": phase})}
            execute(
                placement, Invocation(placement.suite.command or "", env=trace), seed, timeout, grace=_GRACE
            )
            return records.collect(folder)

        spawns = [["sh", "-c", placement.suite.command or ""]]
        cold = run("cold", _SEED + 1)
        warm = run("warm") if cold else []
        started = time.monotonic()
        sampled = run("sample")
        seconds = time.monotonic() - started
        calls = self._reader.trace(cold + warm, watcher.take(), spawns * (2 if warm else 1))
        varies = calls.lines.get("cold") != calls.lines.get("warm")
        found = Loaded(records.Trace(), []).reach_of(calls, "", varies=varies, counts_imports=True)
        if not (found.functions or found.opened or found.gaps):
            found.gaps.add("it was not seen to use any file of the repository")
        costs = self._reader.costs(warm + sampled)
        self.snapshot.profiles[placement.name] = Profile(reach=found, costs=costs, seconds=seconds)

    def _watching(self) -> contextlib.closing[Watcher]:
        self._side.prepare()
        return contextlib.closing(Watcher(self._side.root))

    @contextlib.contextmanager
    def _serving(self, modules: list[str]) -> Iterator[tuple[Server, Path]]:
        folder = self._folder()
        with contextlib.closing(Server(self.placement, modules, _SEED, self._settings(folder))) as server:
            yield server, folder

    def _folder(self) -> Path:
        folder = self._side.workspace.fresh("trace")
        folder.mkdir()
        return folder

    def _settings(self, folder: Path) -> dict[str, object]:
        # A suite outside the repository is followed too, as what it opens is the benchmark's doing.
        outside = [Path(path).resolve() for path in self.placement.suite.paths if Path(path).is_absolute()]
        roots = [self._side.home, *(path if path.is_dir() else path.parent for path in outside)]
        return {"folder": str(folder), "roots": list(map(str, roots))}


def _patience(timeout: float | None) -> float:
    return timeout * _TRACING_SLOWDOWN if timeout else USUAL_TIMEOUT


def _real(path: str) -> str:
    """A suite's path as traces name it."""
    return os.path.realpath(path) if os.path.isabs(path) else path
