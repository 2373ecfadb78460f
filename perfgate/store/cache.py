"""The cache ref: profiles, and a ledger of when each benchmark was last measured."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from perfgate.errors import PerfgateError
from perfgate.git import GitError, Repository
from perfgate.model import documents
from perfgate.model.plan import Audit
from perfgate.model.profile import Profile, Reach, Snapshot
from perfgate.store.packing import pack, unpack
from perfgate.store.refs import Change, Edits, Folder, StoreRef

_PROFILES_KEPT = 3
_MEASUREMENTS_KEPT = 6
_LEDGER = "ledger.json.gz"
Stored = TypeVar("Stored")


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
    """Each benchmark's last accepted commit."""
    audit: Audit = Audit()

    @property
    def usual_commit(self) -> str | None:
        """The commit on which the most benchmarks were last measured."""
        latest = Counter(entries[0].commit for entries in self.benchmarks.values() if entries)
        return latest.most_common(1)[0][0] if latest else None


class Cache:
    def __init__(self, repo: Repository, prefix: str) -> None:
        self.ref = StoreRef(repo, prefix, "profiles", is_cache=True)
        self.warnings: list[str] = []

    def snapshots(self, suite: str) -> list[Snapshot]:
        """A suite's snapshots, newest first."""
        try:
            found = self._snapshots(self.ref.folder(), suite)
        except GitError as error:
            self._warn(error)
            return []
        return sorted(filter(None, found.values()), key=lambda snapshot: -snapshot.taken)

    def ledger(self) -> Ledger:
        try:
            return self._ledger(self.ref.folder())
        except GitError as error:
            self._warn(error)
            return Ledger()

    def saving(self, snapshots: Iterable[Snapshot], in_use: Collection[str] = ()) -> Change:
        """Add snapshots, and drop those that newer ones have replaced, unless their tree is in use."""
        new = list(snapshots)

        def change(folder: Folder) -> Edits:
            edits: dict[str, bytes | None] = {}
            for suite in {snapshot.suite for snapshot in new}:
                stored = self._snapshots(folder, suite)
                for snapshot in new:
                    if snapshot.suite == suite:
                        path = _path(snapshot)
                        stored[path] = _merged(stored.get(path), snapshot)
                        edits[path] = pack(stored[path])
                edits |= dict.fromkeys(_outdated(stored, in_use))
            return edits

        return change

    def noting(self, news: Ledger, first_levels: dict[str, str]) -> Change:
        """Add to the ledger. `first_levels` hold only for benchmarks that have no level yet."""

        def change(folder: Folder) -> Edits:
            ledger = self._ledger(folder)
            for name, new in news.benchmarks.items():
                oldest_first = sorted(
                    [*reversed(ledger.benchmarks.get(name, [])), *new], key=lambda each: each.when
                )
                unique = {(each.commit, each.interpreter): each for each in oldest_first}.values()
                ledger.benchmarks[name] = sorted(unique, key=lambda each: -each.when)[:_MEASUREMENTS_KEPT]
            ledger.levels = first_levels | ledger.levels | news.levels
            ledger.audit = Audit(
                ledger.audit.checked + news.audit.checked, ledger.audit.missed + news.audit.missed
            )
            return {_LEDGER: pack(ledger)}

        return change

    def _snapshots(self, folder: Folder, suite: str) -> dict[str, Snapshot | None]:
        paths = [path for path in folder.paths() if path.startswith(_folder(suite))]
        blobs = folder.read(paths)
        return {path: self._unpack(blobs.get(path, b""), Snapshot, path) for path in paths}

    def _ledger(self, folder: Folder) -> Ledger:
        data = folder.read([_LEDGER]).get(_LEDGER)
        return (data and self._unpack(data, Ledger, _LEDGER)) or Ledger()

    def _unpack(self, data: bytes, kind: type[Stored], path: str) -> Stored | None:
        try:
            return unpack(data, kind, path)
        except PerfgateError:
            self._warn(f"{path} cannot be read")
            return None

    def _warn(self, cause: object) -> None:
        if not self.warnings:
            self.warnings.append(f"The cache in {self.ref.ref} is damaged and will be rebuilt ({cause}).")


def _folder(suite: str) -> str:
    return f"suites/{re.sub(r'[^A-Za-z0-9]+', '-', suite)[:40]}-{documents.digest(suite)[:8]}/"


def _path(snapshot: Snapshot) -> str:
    key = documents.digest([snapshot.recipe, snapshot.interpreter, snapshot.environment, snapshot.tree])
    return f"{_folder(snapshot.suite)}{key}.json.gz"


def _merged(old: Snapshot | None, new: Snapshot) -> Snapshot:
    if old is None:
        return new
    return replace(
        new,
        inventory=new.inventory or old.inventory,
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
        names = [name for name in snapshot.profiles if name in listed] + [""] * bool(snapshot.inventory)
        keys = [(snapshot.interpreter, name) for name in names]
        if snapshot.tree not in in_use and all(newer[key] >= _PROFILES_KEPT for key in keys):
            outdated.append(path)
        newer.update(keys)
    return outdated
