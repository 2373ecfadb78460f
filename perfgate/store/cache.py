"""The cache ref: profiles, and a ledger of when each benchmark was last measured."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable
from functools import cached_property
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from perfgate.common import documents
from perfgate.errors import PerfgateError
from perfgate.git import GitError, Repository
from perfgate.model.plan import Audit
from perfgate.model.profile import Profile, Reach, Snapshot
from perfgate.store.packing import pack, unpack
from perfgate.store.refs import Change, Edits, Folder, StoreRef
from perfgate.store.snapshots import SnapshotReader

_PROFILES_KEPT = 3
_MEASUREMENTS_KEPT = 6
_LEDGER = "ledger.json.gz"
Stored = TypeVar("Stored")
Files = dict[str, dict[str, bytes]]
"""Contents by folder, and then by path."""


class Measured(Struct, array_like=True):
    commit: str
    tree: str
    interpreter: str
    seconds: float
    when: float


class Ledger(Struct):
    version: int = 1
    benchmarks: dict[str, list[Measured]] = {}
    """Newest first."""
    levels: dict[str, str] = {}
    """Each benchmark's baseline: its last accepted commit."""
    audit: Audit = Audit()
    first_skipped: dict[str, tuple[str, str]] = {}
    """For a benchmark that has never been measured: the commit and tree from which its changes add up."""

    @property
    def usual_commit(self) -> str | None:
        """The commit on which the most benchmarks were last measured."""
        latest = Counter(entries[0].commit for entries in self.benchmarks.values() if entries)
        return latest.most_common(1)[0][0] if latest else None


class Cache:
    """It reads the ref once, when first asked. Changes are made to the ref as it is then."""

    def __init__(self, repo: Repository, prefix: str) -> None:
        self.ref = StoreRef(repo, prefix, "profiles", is_cache=True)
        self.warnings: list[str] = []
        self._reader = SnapshotReader()

    def snapshots(self, suite: str) -> list[Snapshot]:
        """A suite's snapshots, newest first."""
        found = self._snapshots(self._stored, suite)
        return sorted(filter(None, found.values()), key=lambda snapshot: -snapshot.taken)

    def ledger(self) -> Ledger:
        return self._ledger(self._stored)

    @cached_property
    def _stored(self) -> Files:
        try:
            return self._files(self.ref.folder())
        except GitError as error:
            self._warn(error)
            return {}

    def saving(self, snapshots: Iterable[Snapshot], in_use: Collection[str] = ()) -> Change:
        """Add snapshots, and drop those that newer ones have replaced, unless their tree is in use."""
        by_suite: dict[str, list[Snapshot]] = {}
        for snapshot in snapshots:
            by_suite.setdefault(snapshot.suite, []).append(snapshot)

        def change(folder: Folder) -> Edits:
            edits: dict[str, bytes | None] = {}
            files = self._files(folder, set(map(_folder, by_suite))) if by_suite else {}
            for suite, new in by_suite.items():
                stored = self._snapshots(files, suite)
                for snapshot in new:
                    path = _path(snapshot)
                    stored[path] = _merged(stored.get(path), snapshot)
                    edits[path] = pack(stored[path])
                edits |= dict.fromkeys(_outdated(stored, in_use))
            return edits

        return change

    def noting(self, news: Ledger, first_baselines: dict[str, str]) -> Change:
        """Add to the ledger. `first_baselines` hold only for benchmarks that have no baseline yet."""

        def change(folder: Folder) -> Edits:
            ledger = self._ledger(self._files(folder, {""}))
            for name, new in news.benchmarks.items():
                oldest_first = sorted(
                    [*reversed(ledger.benchmarks.get(name, [])), *new], key=lambda each: each.when
                )
                unique = {(each.commit, each.interpreter): each for each in oldest_first}.values()
                ledger.benchmarks[name] = sorted(unique, key=lambda each: -each.when)[:_MEASUREMENTS_KEPT]
            skipped = news.first_skipped | ledger.first_skipped
            ledger.first_skipped = {name: at for name, at in skipped.items() if name not in ledger.benchmarks}
            ledger.levels = first_baselines | ledger.levels | news.levels
            ledger.audit = Audit(
                ledger.audit.checked + news.audit.checked, ledger.audit.missed + news.audit.missed
            )
            return {_LEDGER: pack(ledger)}

        return change

    def _files(self, folder: Folder, only: Collection[str] | None = None) -> Files:
        entries = []
        for path, entry in folder.entries().items():
            home = path.rpartition("/")[0]
            if only is None or home in only:
                entries.append((home, path, entry.id))
        blobs = self.ref.repo.blobs(blob for *_, blob in entries)
        files: Files = {}
        for home, path, blob in entries:
            files.setdefault(home, {})[path] = blobs.get(blob, b"")
        return files

    def _snapshots(self, files: Files, suite: str) -> dict[str, Snapshot | None]:
        stored = files.get(_folder(suite), {})
        return {path: self._unpack(self._reader.read, data, path) for path, data in stored.items()}

    def _ledger(self, files: Files) -> Ledger:
        data = files.get("", {}).get(_LEDGER)
        if data is None:
            return Ledger()
        return self._unpack(_read_ledger, data, _LEDGER) or Ledger()

    def _unpack(self, read: Callable[[bytes, str], Stored], data: bytes, path: str) -> Stored | None:
        try:
            return read(data, path)
        except PerfgateError:
            self._warn(f"{path} cannot be read")
            return None

    def _warn(self, cause: object) -> None:
        if not self.warnings:
            self.warnings.append(f"The cache in {self.ref.ref} is damaged and will be rebuilt ({cause}).")


def _read_ledger(data: bytes, origin: str) -> Ledger:
    return unpack(data, Ledger, origin)


def _folder(suite: str) -> str:
    return f"suites/{re.sub(r'[^A-Za-z0-9]+', '-', suite)[:40]}-{documents.digest(suite)[:8]}"


def _path(snapshot: Snapshot) -> str:
    key = documents.digest([snapshot.recipe, snapshot.interpreter, snapshot.environment, snapshot.tree])
    return f"{_folder(snapshot.suite)}/{key}.json.gz"


def _merged(old: Snapshot | None, new: Snapshot) -> Snapshot:
    if old is None:
        return new
    return replace(
        new,
        inventory=min(
            filter(None, (new.inventory, old.inventory)), key=lambda each: len(each.left_out), default=None
        ),
        loads=old.loads | new.loads,
        profiles=old.profiles | {name: _reconciled(old, new, name) for name in new.profiles},
    )


def _reconciled(old: Snapshot, new: Snapshot, name: str) -> Profile:
    """If two profiles of the same code took different paths, whole functions count from then on."""
    if name not in old.profiles:
        return new.profiles[name]
    before, after = old.whole(name).reach, new.whole(name).reach
    if (before.reached, before.functions) == (after.reached, after.functions):
        return new.profiles[name]
    both = before | after
    return replace(new.profiles[name], reach=both | Reach(reached=both.functions, varies=True))


def _outdated(stored: dict[str, Snapshot | None], in_use: Collection[str]) -> list[str]:
    outdated = [path for path, snapshot in stored.items() if snapshot is None]
    readable = {path: snapshot for path, snapshot in stored.items() if snapshot}
    listed = {name for s in readable.values() if s.inventory for name in s.inventory.modules}
    newer: Counter[tuple[str, str]] = Counter()
    for path, snapshot in sorted(readable.items(), key=lambda item: -item[1].taken):
        names = [name for name in snapshot.profiles if name in listed]
        if snapshot.inventory:
            names.append("")  # The inventory is kept like one more profile.
        keys = [(snapshot.interpreter, name) for name in names]
        if snapshot.tree not in in_use and all(newer[key] >= _PROFILES_KEPT for key in keys):
            outdated.append(path)
        newer.update(keys)
    return outdated
