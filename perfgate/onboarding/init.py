"""`perfgate init`: find a project's benchmarks, without running it, and write a config for them."""

import json
import posixpath
import re

from perfgate.errors import PerfgateError
from perfgate.git import Repository
from perfgate.git.revisions import work_tree
from perfgate.harnesses import HARNESSES, harness_named
from perfgate.harnesses.detection import ProjectFiles
from perfgate.model.config import Config, Suite
from perfgate.workspace import interpreter
from perfgate.workspace.layout import Layout, project_folder

_HEADER = "# The keys are described in perfgate's docs/config.md.\n"
_EXAMPLE = """
[benchmarks.parse]
command = "python bench/parse.py"

[benchmarks.core]
harness = "asv"  # or pytest, pyperf, vitest, tinybench, mitata, go, criterion, google-benchmark, catch2
path = "benchmarks"
"""


def propose(repo: Repository) -> Config:
    """For the project that the command was started in. Its paths begin at the root of the repository."""
    tree = work_tree(repo).tree
    layout = Layout(repo, tree, project_folder(repo.files(tree), repo.folder))
    project = ProjectFiles(repo, tree, layout.folder)
    found = [each for name in HARNESSES for each in harness_named(name).detect(project)]
    found = [each for each in found if not each.is_fallback] or found
    benchmarks: dict[str, Suite] = {}
    for each in found:
        benchmarks[f"{each.name}-{len(benchmarks) + 1}" if each.name in benchmarks else each.name] = (
            each.suite
        )
    if not benchmarks:
        raise PerfgateError(
            f"No benchmarks found. Write perfgate.toml with a table for each, like these:\n{_EXAMPLE}"
        )
    steps = [layout.usual_build(interpreter.find(Config(), repo.root)), *(each.build for each in found)]
    # Suites may share their first steps, such as an install.
    commands = (command for step in filter(None, steps) for command in re.split(r" && (?![^(]*\))", step))
    build = " && ".join(dict.fromkeys(commands)) or None
    inputs = [] if build else _generated_modules(repo, layout)
    return Config(threshold="5%", build=build, inputs=inputs, benchmarks=benchmarks)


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
    return sorted({*filter(None, found.split("\0")), *layout.version_files})


def to_toml(config: Config) -> str:
    def spelled(value: object) -> str:
        return json.dumps(value, ensure_ascii=False)  # JSON's strings and lists are TOML's too.

    lines = [_HEADER + f"threshold = {spelled(config.threshold)}"]
    lines += [f"{key} = {spelled(value)}" for key in ("build", "inputs") if (value := getattr(config, key))]
    for name, suite in config.benchmarks.items():
        lines += ["", f"[benchmarks.{name if re.fullmatch(r'[A-Za-z0-9_-]+', name) else spelled(name)}]"]
        keys = [
            key
            for key in ("harness", "command", "path", "args")
            if getattr(suite, key) != getattr(Suite(), key)
        ]
        lines += [f"{key} = {spelled(getattr(suite, key))}" for key in keys]
        if suite.env:
            pairs = (f"{spelled(name)} = {spelled(value)}" for name, value in suite.env.items())
            lines.append(f"env = {{ {', '.join(pairs)} }}")
    return "\n".join(lines) + "\n"
