"""The benchmark programs of a C++ suite. Where CMake has only been configured, just those are built."""

import json
import mmap
import os
import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any

from perfgate.errors import PerfgateError
from perfgate.workspace.side import Side
from perfgate.workspace.suite_instance import SuiteInstance

_FILE_API = ".cmake/api/v1"


def programs_of(instance: SuiteInstance, signs: Sequence[bytes], sources: Collection[str]) -> list[Path]:
    """Those that `path` names or holds. If it names their sources, all that the build made.

    A program holds one of the `signs`, and is compiled from one of the `sources`.
    """
    side = instance.side
    paths = [side.root / path for path in instance.suite.paths]
    for path in paths:
        if (path / "CMakeCache.txt").exists() and not any(_programs_in(path, signs)):
            _build_targets(side, path, sources)
    found = [program for path in paths for program in _programs_in(path, signs)]
    if not found and all(path.exists() for path in paths):
        found = list(_programs_in(side.root, signs))
    if not (found or side.build):
        raise PerfgateError(
            f"[benchmarks.{instance.name}] has no program to run. Set 'build' to the command that "
            "compiles it, and 'path' to the program."
        )
    return found


def _build_targets(side: Side, folder: Path, sources: Collection[str]) -> None:
    """CMake itself says which targets have these sources. If none has, all are built."""
    query = folder / _FILE_API / "query"
    query.mkdir(parents=True, exist_ok=True)
    (query / "codemodel-v2").touch()
    side.extend_build(["cmake", str(folder)])
    targets = _programs_from(folder / _FILE_API / "reply", {side.root / path for path in sources})
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    chosen = ["--target", *targets] if targets else []
    side.extend_build(["cmake", "--build", str(folder), "--parallel", str(cores), *chosen])


def _programs_from(replies: Path, sources: set[Path]) -> list[str]:
    """The executable targets that compile one of the sources, or depend on a library that does."""

    def read(path: Path) -> Any:
        return json.loads(path.read_bytes())

    model = read(max(replies.glob("codemodel-v2-*.json"), key=os.path.getmtime))
    targets = [read(replies / each["jsonFile"]) for each in model["configurations"][0]["targets"]]
    having = {
        target["id"]
        for target in targets
        if any(
            Path(model["paths"]["source"], each["path"]).resolve() in sources
            for each in target.get("sources", ())
        )
    }
    return [
        target["name"]
        for target in targets
        if target["type"] == "EXECUTABLE"
        and not having.isdisjoint([target["id"], *(each["id"] for each in target.get("dependencies", ()))])
    ]


def _programs_in(path: Path, signs: Sequence[bytes]) -> Iterator[Path]:
    if path.is_file() and os.access(path, os.X_OK):
        yield path
    if not path.is_dir():
        return
    for file in sorted(path.rglob("*")):
        is_program = file.is_file() and not file.is_symlink() and os.access(file, os.X_OK)
        # A vendored copy of the library builds its own tests.
        if is_program and file.stat().st_size and not re.search(r"\.so\b|/_deps/|/\.git/", str(file)):
            with file.open("rb") as opened, mmap.mmap(opened.fileno(), 0, access=mmap.ACCESS_READ) as data:
                if data[:2] != b"#!" and any(data.find(sign) >= 0 for sign in signs):
                    yield file
