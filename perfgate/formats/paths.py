"""From a path to its results: one file, or a folder of runs."""

import hashlib
from pathlib import Path

from perfgate.common import inputs
from perfgate.common.text import count, portable, some
from perfgate.errors import PerfgateError
from perfgate.formats import asv, copies, criterion
from perfgate.formats.collector import settled
from perfgate.formats.detection import UnknownFormat, interpret
from perfgate.formats.source import Source
from perfgate.model.samples import ResultSet

MOST_RUNS = 10_000
"""The files of a folder that are read as runs of one version."""


def read_path(path: Path) -> ResultSet:
    if not path.exists() and (saved := criterion.saved_baseline(path)):
        return criterion.read_folders(saved)
    if not path.is_dir():
        if path.name == "sample.json" and path.with_name("benchmark.json").is_file():
            return criterion.read_folders([path.parent])
        return interpret(Source.of(path))
    files = inputs.files_in(path)
    if folders := criterion.saved_runs(path, files):
        return criterion.read_folders(folders)
    parts, unknown, contents = {}, [], set[bytes]()
    for file in _runs(path, files):
        try:
            parts[file] = read_path(file)
            if _is_copy(file, parts[file], contents):
                del parts[file]
        except UnknownFormat:
            unknown.append(portable(str(file.relative_to(path))))
    if not parts:
        raise PerfgateError(
            f"The folder {path} holds no results. Check that the benchmarks ran and wrote there."
        )
    merged = _merged(path, parts)
    if unknown:
        merged.warnings.append(
            f"Left out of {portable(str(path))}, as not in a known format: {some(unknown)}."
        )
    return merged


def _is_copy(file: Path, results: ResultSet, seen: set[bytes]) -> bool:
    """Whether it repeats a file that was seen. Counts may come out the same twice, but timings do not."""
    content = hashlib.sha256(inputs.load(file)).digest()
    samples = (sample for metrics in results.benchmarks.values() for sample in metrics.values())
    is_copy = content in seen and any(map(copies.is_timing, samples))
    seen.add(content)
    return is_copy


def _runs(folder: Path, files: list[Path]) -> list[Path]:
    is_asv = any(path.name == "machine.json" and folder in path.parents[:2] for path in files)
    runs = [
        path
        for path in files
        if not any(part.startswith(".") for part in path.relative_to(folder).parts)
        and not (is_asv and path.name in asv.COMPANIONS)
    ]
    if len(runs) > MOST_RUNS:
        raise PerfgateError(f"{folder} holds more than {MOST_RUNS:,} files. Name the folder of the results.")
    return runs


def _merged(folder: Path, parts: dict[Path, ResultSet]) -> ResultSet:
    merged = ResultSet(format=", ".join(dict.fromkeys(part.format for part in parts.values())))
    for key in ("commit", "environment"):
        if len(found := {getattr(part, key) for part in parts.values()} - {None}) > 1:
            raise PerfgateError(
                f"{folder} holds results of {count(len(found), key)} ({some(sorted(found), 2)}). "
                "Name one file, or a folder with runs of one."
            )
    for file, part in parts.items():
        for key in ("commit", "date", "machine", "environment", "unfinished"):
            setattr(merged, key, getattr(merged, key) or getattr(part, key))
        merged.failed |= part.failed
        merged.skipped |= part.skipped
        merged.versions |= part.versions
        merged.warnings += part.warnings
        for name, metrics in part.benchmarks.items():
            for metric, sample in metrics.items():
                first = merged.benchmarks.setdefault(name, {}).setdefault(metric, sample)
                if first.unit != sample.unit:
                    raise PerfgateError(
                        f"{file} has the {metric} of '{name}' in '{sample.unit}', and an earlier file in "
                        f"'{first.unit}'. Keep only runs of one version in {folder}."
                    )
                if copies.sums_up(first, sample):
                    merged.benchmarks[name][metric] = sample
                elif first is not sample and not copies.sums_up(sample, first):
                    if first.means and sample.means:
                        first.means.runs += sample.means.runs
                    first.runs += sample.runs
                    first.iterations += sample.iterations
    return settled(merged)
