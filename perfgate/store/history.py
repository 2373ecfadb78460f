"""The history ref: one record for each run that measured something. It is only ever added to."""

import gzip
import time

from msgspec import Struct

from perfgate.git import Repository
from perfgate.model import documents
from perfgate.model.report import Report
from perfgate.model.results import Machine, Series
from perfgate.store.cache import pack
from perfgate.store.refs import Change, StoreRef


class Samples(Struct):
    machine: Machine
    benchmarks: dict[str, dict[str, Series]]


class Record(Struct, kw_only=True):
    version: int = 1
    when: float
    report: Report
    samples: list[Samples]


class History:
    def __init__(self, repo: Repository, prefix: str) -> None:
        self.ref = StoreRef(repo, prefix, "history", is_cache=False)

    def adding(self, record: Record) -> Change:
        # Named by content, so no two writers collide and a retry adds nothing twice.
        day = time.strftime("%Y/%m/%d", time.gmtime(record.when))
        path = f"runs/{day}/{record.report.head.commit[:12]}-{documents.digest(record)}.json.gz"
        return lambda folder: {} if folder.read([path]) else {path: pack(record)}

    def records(self) -> list[Record]:
        folder = self.ref.folder()
        blobs = folder.read([path for path in folder.paths() if path.startswith("runs/")])
        records = (documents.decode(gzip.decompress(data), Record, path) for path, data in blobs.items())
        return sorted(records, key=lambda record: record.when)
