"""Where a Python project keeps its packages, and how it is built if the config does not say."""

import posixpath
import re
import tomllib
from collections.abc import Collection

from perfgate.git import Repository
from perfgate.measure.interpreter import Interpreter
from perfgate.model.text import canonical, dig

_COMPILING_BACKENDS = re.compile(r"maturin|mesonpy|scikit_build")
_DECLARES_EXTENSION = re.compile(rb"ext_modules|rust_extensions|cffi_modules")
_NOT_THE_PRODUCT = re.compile(r"tests?|testing|bench.*|docs?|examples?|scripts|tools|setup|conftest")


class Layout:
    def __init__(self, repo: Repository, tree: str) -> None:
        self._files = repo.files(tree)
        self._setup = repo.read(tree, "setup.py") or b""
        try:
            self.pyproject = tomllib.loads((repo.read(tree, "pyproject.toml") or b"").decode("utf-8-sig"))
        except ValueError:
            self.pyproject = {}

    @property
    def name(self) -> str:
        name = dig(self.pyproject, "project", "name") or dig(self.pyproject, "tool", "poetry", "name")
        return canonical(str(name or ""))

    @property
    def roots(self) -> list[str]:
        """The folders to import from."""
        declared = [
            dig(self.pyproject, "tool", "setuptools", "package-dir", ""),
            *(dig(self.pyproject, "tool", "setuptools", "packages", "find", "where") or ()),
            dig(self.pyproject, "tool", "maturin", "python-source"),
        ]
        usual = [
            folder
            for folder in ("src", "lib", "python")
            if f"{folder}/__init__.py" not in self._files and self._top_level(folder, modules=folder == "src")
        ]
        named = [posixpath.normpath(folder) for folder in declared if isinstance(folder, str)]
        return list(dict.fromkeys([*named, *usual, "."]))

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

    def usual_build(self, interpreter: Interpreter) -> str | None:
        """The build that a compiled extension needs. Pure Python needs none."""
        in_setup = _DECLARES_EXTENSION.search(self._setup)
        if in_setup and interpreter.has("setuptools"):
            return "python setup.py build_ext --inplace"
        if in_setup or dig(self.pyproject, "tool", "setuptools", "ext-modules"):
            return "python -m pip install --no-deps --editable ."
        if _COMPILING_BACKENDS.search(str(dig(self.pyproject, "build-system", "build-backend"))):
            return "python -m pip install --no-deps ."
        return None
