"""Lists and profiles a suite on one side."""

import contextlib
import json
import time
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from pathlib import Path

from perfgate.measure.command import run_command
from perfgate.measure.contest import USUAL_TIMEOUT
from perfgate.measure.harness import Placement
from perfgate.measure.processes import Failure, HarnessSkip
from perfgate.measure.progress import Progress
from perfgate.measure.served import Server
from perfgate.model.profile import Inventory, Profile, Reach, Snapshot
from perfgate.profiles import records
from perfgate.profiles.watcher import Watcher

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
    def _translator(self) -> records.Translator:
        return records.Translator(self._side)

    def inventory(self) -> Inventory:
        """List the suite. Raises Failure if it cannot be loaded at all."""
        name = self.placement.name
        if self.placement.suite.harness == "command":
            self.snapshot.inventory = Inventory(modules={name: ""}, reach=Reach())
            return self.snapshot.inventory
        self._progress.step(f"Listing {name} at {self._side.label}")
        with self._watching() as watcher, self._serving([]) as (server, folder):
            listing = server.listing
            inventory = Inventory(
                modules={f"{name}/{own}": module for own, module in listing["modules"].items()},
                broken=listing["broken"],
                skipped=listing["skipped"],
                reach=self._translator.reach(records.collect(folder), watcher.take(), []),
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
                    self.snapshot.loads[module] = self._translator.reach(
                        records.collect(folder), watcher.take(), []
                    )
                profile = Profile(module=module, reach=Reach())
                try:
                    with server.fork(name, _patience(timeout(name)), _SEED, _GRACE) as worker:
                        profile.seconds = worker.greeting["seconds"]
                except HarnessSkip as skip:
                    profile.skip = str(skip)
                except Failure as failure:
                    self.failures[name] = failure
                found, watched = records.collect(folder), watcher.take()
                if name not in self.failures:
                    profile.reach = self._translator.reach(found, watched, [])
                    profile.costs = self._translator.costs(found)
                    self.snapshot.profiles[name] = profile

    def _profile_command(self, watcher: Watcher, timeout: float) -> None:
        placement, folder = self.placement, self._folder()
        self._progress.step(f"Profiling {placement.name} at {self._side.label}")

        def run(phase: str) -> list[records.Record]:
            trace = {"PERFGATE_TRACE": json.dumps(self._settings(folder) | {"phase": phase})}
            run_command(placement, placement.environment(_SEED) | trace, timeout, _GRACE)
            return records.collect(folder)

        spawns = [["sh", "-c", placement.suite.command or ""]]
        cold = run("cold")
        warm = run("warm") if cold else []
        started = time.monotonic()
        sampled = run("sample")
        seconds = time.monotonic() - started
        reach = self._translator.reach(cold + warm, watcher.take(), spawns * (2 if warm else 1))
        if not (reach.functions or reach.opened or reach.gaps):
            reach.gaps.add("it was not seen to use any file of the repository")
        costs = self._translator.costs(warm + sampled)
        self.snapshot.profiles[placement.name] = Profile(reach=reach, costs=costs, seconds=seconds)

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
