"""The Python packages that a project's suites need, as far as their files show."""

import ast
import itertools
import sys
from collections.abc import Iterator
from typing import NamedTuple

from perfgate.common.text import canonical
from perfgate.harnesses import harness_named
from perfgate.harnesses.detection import ProjectFiles
from perfgate.languages.python.source import analyse
from perfgate.languages.python.syntax import defined_name
from perfgate.model.config import Config
from perfgate.tracers.python.places import providers
from perfgate.workspace.interpreter import Interpreter

_DISTRIBUTIONS = {
    "yaml": "pyyaml",
    "PIL": "pillow",
    "sklearn": "scikit-learn",
    "skimage": "scikit-image",
    "cv2": "opencv-python",
    "bs4": "beautifulsoup4",
    "dateutil": "python-dateutil",
    "attr": "attrs",
    "_pytest": "pytest",
    "xdist": "pytest-xdist",
    "graphql": "graphql-core",
    "rpds": "rpds-py",
    "jwt": "pyjwt",
    "dotenv": "python-dotenv",
    "google": "protobuf",
    "pkg_resources": "setuptools",
}
"""Common packages that are not named after their modules, for where they are not installed."""


def distribution_of(module: str, python: Interpreter) -> str:
    installed = providers(tuple(python.site_folders)).get(module)
    return min(installed) if installed else _DISTRIBUTIONS.get(module) or canonical(module)


class Needs(NamedTuple):
    required: list[str]
    """Without these, a suite cannot run."""
    if_declared: set[str]
    """The harness's plug-ins, and the imports of those modules of the project that a suite imports."""
    optional: set[str]
    """A suite uses these if they are there."""


def needed_packages(project: ProjectFiles, config: Config, python: Interpreter) -> Needs:
    needs, seen = Needs([], set(), set()), set[str]()
    for suite in config.benchmarks.values():
        harness = harness_named(suite.harness)
        needs.required.extend(harness.requirements(project, suite))
        needs.if_declared.update(harness.plug_ins)
        waiting = own = set(project.suite_sources(suite))
        known = {"pytester", *sys.stdlib_module_names, *(name.partition(".")[0] for name in project.modules)}
        while sources := project.read(sorted(waiting - seen)):
            seen, waiting = seen | sources.keys(), set()
            for path, text in sources.items():
                for module, is_certain in _imports(text, project.module_of(path), python):
                    waiting |= _files_behind(module, project) if is_certain else set()
                    if (top := module.partition(".")[0]) in known:
                        continue
                    if path in own:
                        note = needs.required.append if is_certain else needs.optional.add
                        note(distribution_of(top, python))
                    elif is_certain:
                        needs.if_declared.add(distribution_of(top, python))
    return needs


def _files_behind(module: str, project: ProjectFiles) -> set[str]:
    """With those of the packages above it."""
    names = itertools.accumulate(module.split("."), "{}.{}".format)
    return {project.modules[name] for name in names if project.modules.get(name, "").endswith(".py")}


def _imports(text: bytes, importer: str, python: Interpreter) -> Iterator[tuple[str, bool]]:
    """Each dotted name, and whether its import stands where nothing guards it."""
    if not (source := analyse(text, python.if_newer)):
        return
    for node in ast.walk(source.module):
        if isinstance(node, ast.Import):
            yield from ((each.name, node in source.module.body) for each in node.names)
        elif isinstance(node, ast.ImportFrom):
            package = importer.split(".")[: -node.level] if node.level else []
            if package or not node.level:
                start = ".".join(filter(None, [*package, node.module]))
                yield from ((f"{start}.{each.name}", node in source.module.body) for each in node.names)
        elif isinstance(node, ast.Assign) and defined_name(node) == "pytest_plugins":
            yield from ((str(each.value), True) for each in ast.walk(node) if isinstance(each, ast.Constant))
        elif isinstance(node, ast.Call) and getattr(node.func, "attr", "") == "importorskip" and node.args:
            yield str(getattr(node.args[0], "value", "")), False
