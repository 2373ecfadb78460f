"""Where a Python project keeps its packages, and how it is built if the config does not say."""

import posixpath
import re
import shlex
from collections.abc import Collection, Mapping
from functools import cached_property
from pathlib import PurePosixPath
from typing import Any

from perfgate.common import inputs
from perfgate.common.text import canonical, dig
from perfgate.errors import PerfgateError
from perfgate.git import Entry, Repository
from perfgate.languages.table import may_be_in_an_extension
from perfgate.model.config import Config
from perfgate.workspace.interpreter import Interpreter

_COMPILING_BACKENDS = re.compile(r"maturin|mesonpy|scikit_build")
_DECLARES_EXTENSION = re.compile(rb"ext_modules|rust_extensions|cffi_modules")
_DEFINES_A_MODULE = r"PyMODINIT_FUNC|PyInit_|(PYBIND11|NB|BOOST_PYTHON)_MODULE|#\[pymodule"
_NOT_THE_PRODUCT = re.compile(r"tests?|testing|bench.*|docs?|examples?|scripts|tools|setup|conftest")
_EDITABLE_INSTALL = "python -m pip install --no-deps --editable ."
_INSTALL = "python -m pip install --no-deps ."
"""From a wheel, as users get it. An editable install may be a build for debugging."""
_MANIFESTS = ("pyproject.toml", "setup.py", "perfgate.toml")


def project_folder(files: Mapping[str, Entry], folder: str) -> str:
    """The nearest project at or above a folder: "." unless one lies in a sub-folder of the repository."""
    start = PurePosixPath(folder)
    for each in (start, *start.parents):
        if not _NOT_THE_PRODUCT.fullmatch(each.name) and any(
            str(each / name) in files for name in _MANIFESTS
        ):
            return str(each)
    return "."


def layouts(repo: Repository, tree: str, config: Config) -> list["Layout"]:
    """The root's, and those of the projects in sub-folders that hold the config's benchmarks."""
    files = repo.files(tree)
    paths = [
        posixpath.normpath(path)
        for suite in config.benchmarks.values()
        for path in (*suite.paths, *_words(suite.command or ""))
    ]
    folders = dict.fromkeys([".", *(project_folder(files, path) for path in paths)])
    return [Layout(repo, tree, folder) for folder in folders]


def _words(command: str) -> list[str]:
    try:
        return shlex.split(command)
    except ValueError:
        return command.split()


def parse_pyproject(text: bytes) -> dict[str, Any]:
    """Empty if it is broken."""
    try:
        return inputs.parse_toml(text, "pyproject.toml")
    except PerfgateError:
        return {}


def project_name(pyproject: dict[str, Any]) -> str:
    return canonical(str(dig(pyproject, "project", "name") or dig(pyproject, "tool", "poetry", "name") or ""))


def declared_by(name: str, text: bytes) -> object:
    """All that a layout takes from a setup.py or a pyproject.toml to choose a build and an import path."""
    if name == "setup.py":
        return bool(_DECLARES_EXTENSION.search(text))
    pyproject = parse_pyproject(text)
    return _declared_roots(pyproject), _declared_build(pyproject)


def _declared_roots(pyproject: dict[str, Any]) -> list[str]:
    searched = dig(pyproject, "tool", "setuptools", "packages", "find", "where")
    declared = [
        dig(pyproject, "tool", "setuptools", "package-dir", ""),
        *(searched if isinstance(searched, list) else ()),
        dig(pyproject, "tool", "maturin", "python-source"),
    ]
    return [folder for folder in declared if isinstance(folder, str)]


def _declared_build(pyproject: dict[str, Any]) -> str | None:
    if dig(pyproject, "tool", "setuptools", "ext-modules"):
        return _EDITABLE_INSTALL
    if dig(pyproject, "tool", "poetry", "build"):
        return _INSTALL
    hook = dig(pyproject, "tool", "hatch", "build", "targets", "wheel", "hooks", "mypyc")
    is_compiled_by_hatch = isinstance(hook, dict) and hook.get("enable-by-default", True)
    if is_compiled_by_hatch or _COMPILING_BACKENDS.search(
        str(dig(pyproject, "build-system", "build-backend"))
    ):
        return _INSTALL
    return None


class Layout:
    def __init__(self, repo: Repository, tree: str, folder: str = ".") -> None:
        self.folder = folder
        self._repo, self._tree = repo, tree
        self._files = repo.files(tree)
        self._setup = repo.read(tree, self.path("setup.py")) or b""
        self.pyproject = parse_pyproject(repo.read(tree, self.path("pyproject.toml")) or b"")

    def path(self, name: str) -> str:
        """From the root of the repository."""
        return posixpath.normpath(posixpath.join(self.folder, name))

    @property
    def name(self) -> str:
        return project_name(self.pyproject)

    @property
    def is_installable(self) -> bool:
        return self.path("setup.py") in self._files or bool(
            self.pyproject.keys() & {"project", "build-system"}
        )

    @property
    def version_files(self) -> list[str]:
        """Those that an install writes into the project, from its version in git."""
        tools = self.pyproject.get("tool")
        declared = [
            dig(tools, "setuptools_scm", "version_file") or dig(tools, "setuptools_scm", "write_to"),
            dig(tools, "hatch", "build", "hooks", "vcs", "version-file"),
        ]
        return [
            self.path(each)
            for each in declared
            if isinstance(each, str) and self.path(each) not in self._files
        ]

    @property
    def roots(self) -> list[str]:
        """The folders to import from."""
        usual = [
            folder
            for folder in ("src", "lib", "python")
            if self.path(f"{folder}/__init__.py") not in self._files
            and self._top_level(self.path(folder), modules=folder == "src")
        ]
        return list(dict.fromkeys(map(self.path, [*_declared_roots(self.pyproject), *usual, "."])))

    def own_modules(self, roots: Collection[str]) -> set[str]:
        """The top-level names that must be imported from the checkout."""
        names = {name for root in roots for name in self._top_level(root, modules=True)}
        folders = {path.split("/")[-2] for path in self._files if path.endswith("/__init__.py")}
        names |= {folder for folder in folders if canonical(folder) == self.name}
        return {name for name in names if not _NOT_THE_PRODUCT.fullmatch(name)}

    def _top_level(self, root: str, modules: bool) -> set[str]:
        prefix = "" if root == "." else re.escape(root + "/")
        pattern = re.compile(prefix + (r"(\w+)(/__init__)?\.py" if modules else r"(\w+)/__init__\.py"))
        return {match[1] for match in map(pattern.fullmatch, self._files) if match}

    @cached_property
    def extension_sources(self) -> list[str]:
        """The files that define a compiled module. Only a project that can be built has any."""
        if not (self._setup or "build-system" in self.pyproject):
            return []
        own = [path for path in self._files if may_be_in_an_extension(path) and self._is_of_the_product(path)]
        globs = sorted({self.path(f"*{posixpath.splitext(path)[1]}") for path in own})
        defining = set(self._repo.grep(self._tree, _DEFINES_A_MODULE, *globs)) if own else set()
        return [path for path in own if path.endswith(".pyx") or path in defining]

    def _is_of_the_product(self, path: str) -> bool:
        folders = posixpath.relpath(path, self.folder).split("/")[:-1]
        is_own = ".." not in folders and not any(map(_NOT_THE_PRODUCT.fullmatch, folders))
        return is_own and project_folder(self._files, posixpath.dirname(path) or ".") == self.folder

    def usual_build(self, interpreter: Interpreter) -> str | None:
        """The build that a compiled extension needs. Pure Python needs none."""
        build = _declared_build(self.pyproject)
        if _DECLARES_EXTENSION.search(self._setup):
            build = (
                "python setup.py build_ext --inplace" if interpreter.has("setuptools") else _EDITABLE_INSTALL
            )
        if build is None and self.extension_sources:
            build = _INSTALL
        if build is None:
            return None
        return build if self.folder == "." else f"(cd {shlex.quote('./' + self.folder)} && {build})"
