"""From a path to its results: one file, or a folder of runs."""

from pathlib import Path

from perfgate.errors import PerfgateError
from perfgate.formats import asv, criterion
from perfgate.formats.collector import settled
from perfgate.formats.detection import UnknownFormat, interpret
from perfgate.formats.source import Source, load
from perfgate.model.samples import ResultSet
from perfgate.model.text import count, some

MAX_FILES = 10_000
"""In one folder."""


def read_path(path: Path) -> ResultSet:
    if not path.exists() and (saved := criterion.saved_baseline(path)):
        return criterion.read_folders(saved)
    if not path.is_dir():
        if path.name == "sample.json" and path.with_name("benchmark.json").is_file():
            return criterion.read_folders([path.parent])
        return interpret(Source(load(path), str(path), path))
    if folders := criterion.saved_runs(path):
        return criterion.read_folders(folders)
    parts, unknown = {}, []
    for file in _files(path):
        try:
            parts[file] = read_path(file)
        except UnknownFormat:
            unknown.append(str(file.relative_to(path)))
    if not parts:
        raise PerfgateError(
            f"The folder {path} holds no results. Check that the benchmarks ran and wrote there."
        )
    merged = _merged(path, parts)
    if unknown:
        merged.warnings.append(f"Left out of {path}, as not in a known format: {some(unknown)}.")
    return merged


def _files(folder: Path) -> list[Path]:
    is_asv = any(folder.glob("machine.json")) or any(folder.glob("*/machine.json"))
    files = []
    for path in folder.rglob("*"):
        hidden = any(part.startswith(".") for part in path.relative_to(folder).parts)
        if path.is_file() and not hidden and not (is_asv and path.name in asv.COMPANIONS):
            files.append(path)
        if len(files) > MAX_FILES:
            raise PerfgateError(
                f"{folder} holds more than {MAX_FILES:,} files. Name the folder of the results."
            )
    return sorted(files)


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
                if first is not sample:
                    first.runs += sample.runs
                    first.iterations += sample.iterations
    return settled(merged)
