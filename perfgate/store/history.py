"""The history ref. It is only ever added to, and each file is named by its content."""

import time
from collections.abc import Iterator
from typing import TypeVar

from msgspec import Struct

from perfgate.common import documents
from perfgate.errors import PerfgateError
from perfgate.git import Entry, GitError, Repository
from perfgate.model.history import Observations
from perfgate.model.plan import Since
from perfgate.model.report import Comparison, Report
from perfgate.model.results import Machine, Series
from perfgate.model.triage import Label, Notice, Ranker
from perfgate.store.packing import pack, unpack
from perfgate.store.refs import Change, Folder, StoreRef

RUNS, IMPORTS, LABELS, NOTICES, MODELS, FORGOTTEN = (
    f"{name}/" for name in ("runs", "imports", "labels", "notices", "models", "forgotten")
)
_READ_AT_ONCE = 250
Stored = TypeVar("Stored")


class Samples(Struct):
    machine: Machine
    benchmarks: dict[str, dict[str, Series]]
    """Head against base."""
    earlier: dict[str, dict[str, dict[str, Series]]] = {}
    """Head against commits before base: by benchmark, commit and metric."""


class Detail(Struct, kw_only=True, omit_defaults=True):
    """What a series needs to know of a benchmark, and its row does not say."""

    version: str | None = None
    higher_is_better: list[str] = []
    """The metrics of which more is better."""
    accumulated: dict[str, Comparison] = {}
    """Head against the last benchmarked commit."""


class Skips(Struct):
    """Skipped benchmarks, with the change that has built up since they were measured."""

    since: Since
    indicators: dict[str, float]
    benchmarks: list[str]
    reasons: list[str] = []


class Record(Struct, kw_only=True):
    version: int = 1
    when: float
    committed: float | None = None
    """The time of head."""
    report: Report
    """Without its skipped rows."""
    samples: list[Samples]
    details: dict[str, Detail] = {}
    skips: list[Skips] | None = None
    """None if the record does not tell."""


class Forgotten(Struct, kw_only=True):
    """A file that readers pass over. Removing it would not last, as another clone may still have it."""

    version: int = 1
    path: str


Document = Record | Observations | Label | Notice | Ranker | Forgotten


def path_of(document: Document) -> str:
    """Named by content, so no two writers collide and a retry adds nothing twice."""
    name = f"{documents.digest(document)}.json.gz"
    if isinstance(document, Record):
        day = time.strftime("%Y/%m/%d", time.gmtime(document.when))
        return f"{RUNS}{day}/{document.report.head.commit[:12]}-{name}"
    if isinstance(document, Ranker):
        return f"{MODELS}{document.when * 1000:015.0f}-{name}"
    folders = {Observations: IMPORTS, Label: LABELS, Notice: NOTICES, Forgotten: FORGOTTEN}
    return folders[type(document)] + name


class HistoryStore:
    def __init__(self, repo: Repository, prefix: str) -> None:
        self.ref = StoreRef(repo, prefix, "history", is_cache=False)

    def adding(self, *added: Document) -> Change:
        files = {path_of(document): pack(document) for document in added}
        return lambda folder: {path: files[path] for path in files.keys() - folder.read(list(files)).keys()}

    def add(self, document: Document, message: str) -> None:
        self.ref.update(self.adding(document), message)

    def open(self, folder: Folder | None = None) -> "HistoryFiles":
        return HistoryFiles(self.ref, folder or self.ref.folder())

    def records(self) -> list[Record]:
        return sorted(self.open().read(RUNS, Record), key=lambda record: record.when)


class HistoryFiles:
    """The history at one moment. What cannot be read is refused, never passed over."""

    def __init__(self, ref: StoreRef, folder: Folder) -> None:
        self._ref = ref
        try:
            if not folder.commit and ref.is_broken:
                raise GitError("it names no commit")
            self.entries: dict[str, Entry] = folder.entries()
        except GitError as error:
            raise PerfgateError(
                f"{ref.ref} is damaged ({error}), and was left as it is. Restore it from a backup, "
                "or remove the ref and run `perfgate history pull`."
            ) from None
        self._forgotten: set[str] = set()  # `read` consults it.
        self._forgotten = {each.path for each in self.read(FORGOTTEN, Forgotten)}

    def paths(self, folder: str) -> list[str]:
        return [path for path in self.entries if path.startswith(folder) and path not in self._forgotten]

    def read(self, folder: str, kind: type[Stored]) -> Iterator[Stored]:
        paths = self.paths(folder)
        for first in range(0, len(paths), _READ_AT_ONCE):
            yield from self._read(paths[first : first + _READ_AT_ONCE], kind)

    def ranker(self) -> Ranker | None:
        newest = next(self._read(sorted(self.paths(MODELS))[-1:], Ranker), None)
        return newest if newest and newest.forest else None

    def _read(self, paths: list[str], kind: type[Stored]) -> Iterator[Stored]:
        # By id: looking each path up would walk the trees again.
        blobs = self._ref.repo.blobs(self.entries[path].id for path in paths)
        for path in paths:
            try:
                yield unpack(blobs.get(self.entries[path].id, b""), kind, f"{path} in {self._ref.ref}")
            except PerfgateError as error:
                cause = str(error).removesuffix(" Run the stage that writes it again.")
                raise PerfgateError(
                    f"{cause} The history was left as it is. To go on without this file, run: "
                    f"perfgate history forget {path}"
                ) from None
