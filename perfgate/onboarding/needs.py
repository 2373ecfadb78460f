"""The Python packages that a project's suites need, as far as their files show."""

import ast
import posixpath
import sys
from collections.abc import Iterator

from perfgate.common.text import canonical
from perfgate.harnesses import harness_named
from perfgate.harnesses.detection import ProjectFiles
from perfgate.languages.python.source import analyse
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


def needed_packages(project: ProjectFiles, config: Config, python: Interpreter) -> tuple[list[str], set[str]]:
    """The requirements without which a suite cannot run, and the packages that it uses if they are there."""
    required, optional = [], set()
    for suite in config.benchmarks.values():
        required += harness_named(suite.harness).requirements(project, suite)
        sources = project.read(project.suite_sources(suite))
        nearby = {posixpath.basename(path).removesuffix(".py") for path in sources}
        for text in sources.values():
            for module, is_required in _imports(text, python):
                if module not in sys.stdlib_module_names and module not in project.top_level_modules | nearby:
                    package = distribution_of(module, python)
                    required.append(package) if is_required else optional.add(package)
    return list(dict.fromkeys(required)), optional


def _imports(text: bytes, python: Interpreter) -> Iterator[tuple[str, bool]]:
    """Each top-level module, and whether its import stands where nothing guards it."""
    if not (source := analyse(text, python.if_newer)):
        return
    for node in ast.walk(source.module):
        if isinstance(node, ast.Import):
            yield from ((each.name.partition(".")[0], node in source.module.body) for each in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            yield node.module.partition(".")[0], node in source.module.body
        elif isinstance(node, ast.Call) and getattr(node.func, "attr", "") == "importorskip" and node.args:
            yield str(getattr(node.args[0], "value", "")).partition(".")[0], False
