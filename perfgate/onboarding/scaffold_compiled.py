"""For `init`: the benchmarks of Go, Rust, C++ and JavaScript projects."""

import posixpath
import re
import shlex
from collections.abc import Iterator

from perfgate.git import Repository
from perfgate.model.config import Suite

_ELSEWHERE = re.compile(r"(.*/)?(vendor|third.?party|extern(al)?|node_modules|testdata|examples?|docs?)/")


def cmake(folder: str) -> str:
    configure = f"cmake -S {shlex.quote(folder)} -B build -DCMAKE_BUILD_TYPE=RelWithDebInfo"
    return f"{configure} && cmake --build build --parallel"


def suites(repo: Repository, tree: str, folder: str) -> Iterator[tuple[str, Suite]]:
    prefix = "" if folder == "." else f"{folder}/"

    def holding(pattern: str, *globs: str) -> list[str]:
        found = repo.grep(tree, pattern, *(prefix + each for each in globs))
        return [path for path in found if not _ELSEWHERE.match(path.removeprefix(prefix))]

    def projects(paths: list[str], manifest: str) -> list[str]:
        """The nearest folder with a manifest above each path."""
        found = set()
        for path in paths:
            while path and posixpath.join(path := posixpath.dirname(path), manifest) not in repo.files(tree):
                pass
            found.add(path or ".")
        return sorted(found)

    for harness, folders in (
        ("go", projects(holding(r"^func Benchmark\w*\(", "*_test.go"), "go.mod")),
        ("criterion", projects(holding("criterion_(group|main)!", "*.rs"), "Cargo.toml")),
    ):
        if folders:
            yield harness, Suite(harness=harness, path=folders[0] if len(folders) == 1 else folders)
    if f"{prefix}CMakeLists.txt" in repo.files(tree) and holding(
        r"^\s*BENCHMARK\w*\(", "*.cc", "*.cpp", "*.cxx"
    ):
        yield "cpp", Suite(harness="google-benchmark", path="build")
    for path in holding(
        r"\.(run|add)\(|console\.", "bench*/*.js", "bench*/*.[cm]js", "bench*.js", "bench*.[cm]js"
    ):
        name, command = posixpath.splitext(posixpath.basename(path))[0], f"node {shlex.quote(path)}"
        prints_results = re.search(rb"""(require\(|from )["']benchmark["']""", repo.read(tree, path) or b"")
        yield name, Suite(command=command, harness="results" if prints_results else "command")
