"""`perfgate init`: find a project's benchmarks, without running it, and write a config for them."""

import json
import os
import posixpath
import re
import shlex
from collections.abc import Iterator

from perfgate.common.text import lies_in
from perfgate.diff.kinds import is_documentation
from perfgate.errors import PerfgateError
from perfgate.git import Repository
from perfgate.git.revisions import work_tree
from perfgate.model.config import Config, Suite
from perfgate.onboarding import scaffold_compiled
from perfgate.workspace import interpreter
from perfgate.workspace.layout import Layout, project_folder

_BENCHMARK_PATH = re.compile(r"(^|[/_-])(bench|perf(ormance)?([/_.-]|$)|asv)", re.IGNORECASE)
_ASV_FUNCTION = re.compile(rb"^\s*def (time|timeraw|peakmem|mem|track)_\w+\(", re.MULTILINE)
_PYTEST_BENCHMARK = re.compile(
    rb"def test\w*\([^)]*\b(codspeed_)?benchmark\b|mark\.((codspeed_)?benchmark|energy)\b"
)
_SCRIPT = re.compile(rb"__name__ ==|^(?!import |from |def |class |[#@\s)\]}\"'])[^=\n]*[(:]", re.MULTILINE)
_HEADER = "# The keys are described in perfgate's docs/config.md.\n"
_EXAMPLE = """
[benchmarks.parse]
command = "python bench/parse.py"

[benchmarks.core]
harness = "asv"  # or "pytest", "go", "criterion", "google-benchmark"
path = "benchmarks"
"""


def propose(repo: Repository) -> Config:
    """For the project that the command was started in. Its paths begin at the root of the repository."""
    tree = work_tree(repo).tree
    layout = Layout(repo, tree, project_folder(repo.files(tree), repo.folder))
    files = {path: entry for path, entry in repo.files(tree).items() if lies_in(path, layout.folder)}

    def read(paths: list[str]) -> dict[str, bytes]:
        blobs = repo.blobs(files[path].id for path in paths)
        return {path: blobs.get(files[path].id, b"") for path in paths}

    declared = [
        _benchmark_dir(*item) for item in read([p for p in files if p.endswith("asv.conf.json")]).items()
    ]
    likely = [path for path in files if path.endswith(".py") and not is_documentation(path)]
    sources = read(
        [
            p
            for p in likely
            if _BENCHMARK_PATH.search(p) or "test" in p or any(lies_in(p, d) for d in declared)
        ]
    )
    suites = [*_asv_suites(sources, declared), *_pytest_suites(sources)]
    benchmarks: dict[str, Suite] = {}
    for name, suite in [*suites, *scaffold_compiled.suites(repo, tree, layout.folder)] or _scripts(sources):
        benchmarks[name if name not in benchmarks else f"{name}-{len(benchmarks) + 1}"] = suite
    if not benchmarks:
        raise PerfgateError(
            f"No benchmarks found. Write perfgate.toml with a table for each, like these:\n{_EXAMPLE}"
        )
    build = layout.usual_build(interpreter.find(Config(), repo.root))
    if any(suite.harness == "google-benchmark" for suite in benchmarks.values()):
        build = " && ".join(filter(None, (build, scaffold_compiled.cmake(layout.folder))))
    elif any((suite.command or "").startswith("node ") for suite in benchmarks.values()):
        install = "npm ci" if layout.folder == "." else f"npm ci --prefix {shlex.quote(layout.folder)}"
        build = build or (install if layout.path("package-lock.json") in files else None)
    inputs = [] if build else _generated_modules(repo, layout)
    return Config(threshold="5%", build=build, inputs=inputs, benchmarks=benchmarks)


def _benchmark_dir(path: str, text: bytes) -> str:
    # asv.conf.json is JSON with comments.
    named = re.search(rb'^(?!\s*//).*"benchmark_dir"\s*:\s*"([^"]*)"', text, re.MULTILINE)
    folder = os.fsdecode(named[1]) if named else "benchmarks"
    return posixpath.normpath(posixpath.join(posixpath.dirname(path), folder))


def _asv_suites(sources: dict[str, bytes], declared: list[str]) -> Iterator[tuple[str, Suite]]:
    with_benchmarks = [path for path, text in sources.items() if _ASV_FUNCTION.search(text)]
    guessed = {posixpath.dirname(path) or path for path in with_benchmarks if _BENCHMARK_PATH.search(path)}
    guessed = {each for each in guessed if _BENCHMARK_PATH.search(each)}
    folders = [each for each in declared if any(lies_in(path, each) for path in with_benchmarks)]
    for folder in sorted(guessed) if not folders else ():
        if not (f"{folder}/__init__.py" in sources and posixpath.dirname(folder) in guessed):
            folders.append(folder)
    for folder in folders:
        yield "asv", Suite(harness="asv", path=folder)


def _pytest_suites(sources: dict[str, bytes]) -> Iterator[tuple[str, Suite]]:
    paths = set()
    for path, text in sources.items():
        folder, name = posixpath.split(path)
        if name != "conftest.py" and _PYTEST_BENCHMARK.search(text):
            # A folder of benchmarks is named whole, so that files added later count too.
            is_collected = re.fullmatch(r"(test_|bench).*|.*_test\.py", name)
            paths.add(folder if is_collected and _BENCHMARK_PATH.search(posixpath.basename(folder)) else path)
    outermost = sorted(path for path in paths if not any(lies_in(path, other) for other in paths - {path}))
    if outermost:
        yield "pytest", Suite(harness="pytest", path=outermost[0] if len(outermost) == 1 else outermost)


def _scripts(sources: dict[str, bytes]) -> Iterator[tuple[str, Suite]]:
    for path, text in sources.items():
        name = posixpath.basename(path).removesuffix(".py")
        is_helper = name.startswith(("_", "conftest", "setup"))
        if _BENCHMARK_PATH.search(path) and _SCRIPT.search(text) and not is_helper:
            yield name, Suite(command=f"python {shlex.quote(path)}")


def _generated_modules(repo: Repository, layout: Layout) -> list[str]:
    """Ignored modules in the packages, such as _version.py, which a fresh checkout would lack."""
    packages = [
        posixpath.normpath(f"{root}/{name}") for root in layout.roots for name in layout.own_modules([root])
    ]
    patterns = [f":(glob){package}/**/*.py" for package in packages if (repo.root / package).is_dir()]
    found = (
        repo.text("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--", *patterns)
        if patterns
        else ""
    )
    return sorted(filter(None, found.split("\0")))


def to_toml(config: Config) -> str:
    def spelled(value: object) -> str:
        return json.dumps(value, ensure_ascii=False)  # JSON's strings and lists are TOML's too.

    lines = [_HEADER + f"threshold = {spelled(config.threshold)}"]
    lines += [f"{key} = {spelled(value)}" for key in ("build", "inputs") if (value := getattr(config, key))]
    for name, suite in config.benchmarks.items():
        lines += ["", f"[benchmarks.{name if re.fullmatch(r'[A-Za-z0-9_-]+', name) else spelled(name)}]"]
        keys = ["harness"] * (suite.harness != "command") + ["command" if suite.command else "path"]
        lines += [f"{key} = {spelled(getattr(suite, key))}" for key in keys]
    return "\n".join(lines) + "\n"
