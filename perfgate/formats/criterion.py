"""Criterion: its folder, which has every sample, and cargo-criterion's messages."""

from pathlib import Path
from typing import Any

import msgspec

from perfgate.common import inputs
from perfgate.common.documents import Document
from perfgate.common.text import dig
from perfgate.errors import PerfgateError
from perfgate.formats.collector import Collector
from perfgate.formats.source import Source
from perfgate.model.samples import ResultSet


class _Identity(msgspec.Struct):
    full_id: str


class _Samples(msgspec.Struct):
    iters: list[float]
    times: list[float]


class _Message(msgspec.Struct):
    id: str
    iteration_count: list[float]
    measured_values: list[float]
    unit: str = "ns"


def saved_runs(folder: Path, files: list[Path], baseline: str = "new") -> list[Path]:
    """Given a folder's files, the folders that hold one run of one benchmark each."""
    found = [path.parent for path in files if path.name == "sample.json"]
    return [folder] if folder in found else [each for each in found if each.name == baseline]


def saved_baseline(path: Path) -> list[Path]:
    """For FOLDER@NAME, the runs that `--save-baseline NAME` left in FOLDER."""
    name, _, baseline = path.name.rpartition("@")
    folder = path.parent / name
    if not (name and folder.is_dir()):
        return []
    if folders := saved_runs(folder, inputs.files_in(folder), baseline):
        return folders
    raise PerfgateError(
        f"{folder} has no baseline '{baseline}'. Run `cargo bench -- --save-baseline {baseline}`."
    )


def read_folders(folders: list[Path]) -> ResultSet:
    into = Collector(Source(b"", ""), "Criterion")
    for folder in folders:
        name = _document(folder / "benchmark.json", _Identity)[0].full_id
        samples, into.source = _document(folder / "sample.json", _Samples)
        # A second copy of the tree, as in a folder of several runs, is another process.
        into.process = folder
        _add(into, name, samples.iters, samples.times, "ns")
    return into.results


def _document(path: Path, kind: type[Document]) -> tuple[Document, Source]:
    source = Source.of(path)
    try:
        return msgspec.json.decode(source.text, type=kind), source
    except (msgspec.DecodeError, RecursionError) as error:
        raise PerfgateError(
            f"{path} is cut off, or not as Criterion writes it ({inputs.cause_of(error)}). "
            "Run `cargo bench` again."
        ) from None


def is_message(document: Any) -> bool:
    return bool(dig(document, "reason") == "benchmark-complete")


def read_message(document: Any, into: Collector) -> None:
    message = msgspec.convert(document, _Message)
    _add(into, message.id, message.iteration_count, message.measured_values, message.unit)


def _add(into: Collector, name: str, iterations: list[float], totals: list[float], unit: str) -> None:
    if len(iterations) != len(totals) or not all(each > 0 for each in iterations):
        raise into.source.error(f"the samples of '{name}' do not fit their iteration counts. Run it again.")
    values = [total / each for total, each in zip(totals, iterations, strict=True)]
    into.add(name, values, unit, iterations=sum(iterations))
