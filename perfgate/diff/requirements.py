"""Which dependencies a diff changes."""

import ast
import configparser
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from perfgate.common import inputs
from perfgate.common.text import canonical, decoded, dig
from perfgate.diff import poetry
from perfgate.diff.diff import FileChange
from perfgate.errors import PerfgateError
from perfgate.languages.python import syntax

_UNREADABLE = re.compile(r"(.*/)?(environment\.ya?ml|conda-lock\.ya?ml|pixi\.(toml|lock)|\.python-version)")
_FINDS_PACKAGES = ("-f", "--find-links", "--no-index", "-i", "--index", "--extra-index", "--pre", "--trusted")
_ONLY_PINS = re.compile(r".*\.lock|(.*/)?pylock.*\.toml|.*(requirements|constraints).*\.(txt|in)")
_PYTHON_LOCKS = ("poetry.lock", "uv.lock", "pdm.lock")
_DESCRIBES = (
    *("version", "description", "readme", "license", "license-files", "authors", "maintainers", "keywords"),
    *("classifiers", "urls", "homepage", "repository", "documentation", "requires-python"),
    *("dependencies", "optional-dependencies", "dev-dependencies", "group", "extras"),
)
_CHECKS_CODE = (
    *("perfgate", "ruff", "mypy", "black", "isort", "coverage", "tox", "pyright", "pylint", "codespell"),
    *("towncrier", "interrogate", "flake8", "cibuildwheel", "check-wheel-contents", "typos", "ty", "pyrefly"),
)


class Declared(NamedTuple):
    requirement: str
    is_needed: bool
    """At run time. The others are tools, extras and what a lock file lists."""


class Declarations(NamedTuple):
    packages: dict[str, set[Declared]]
    options: list[str]
    """Lines of a requirements file that tell pip where to look."""

    def for_python(self, version: str) -> "Declarations":
        """Without what is meant for another Python or another system."""
        packages = {
            name: {each for each in declared if _applies(each.requirement, version)}
            for name, declared in self.packages.items()
        }
        return Declarations({name: kept for name, kept in packages.items() if kept}, self.options)


class DependencyChange(NamedTuple):
    before: Declarations
    after: Declarations

    @property
    def differing(self) -> dict[str, bool]:
        """Each package whose pins differ, and whether it is needed at run time."""
        old, new = self.before.packages, self.after.packages
        return {
            name: any(each.is_needed for each in old.get(name, set()) ^ new.get(name, set()))
            for name in sorted(old | new)
            if old.get(name) != new.get(name)
        }


def dependency_change(file: FileChange) -> DependencyChange | None:
    """None for a file that describes the environment in a way that perfgate cannot read."""
    if file.contents is None or _UNREADABLE.fullmatch(file.path):
        return None
    try:
        return DependencyChange(*(_declarations(file.path, decoded(text)) for text in file.contents))
    except (
        PerfgateError,
        ValueError,
        KeyError,
        TypeError,
        AttributeError,
        RecursionError,
        configparser.Error,
    ):
        return None


def changes_only_pins(file: FileChange, change: DependencyChange) -> bool:
    """Whether nothing else in a build file changed that could bear on how the code runs."""
    if not (file.contents and file.in_place) or change.before.options != change.after.options:
        return False
    if file.path.endswith("pyproject.toml"):
        return _rest_of_pyproject(file.contents[0]) == _rest_of_pyproject(file.contents[1])
    return bool(_ONLY_PINS.fullmatch(file.path) and change.differing) or file.path.endswith(_PYTHON_LOCKS)


def _rest_of_pyproject(text: bytes) -> object:
    document = inputs.parse_toml(text, "pyproject.toml")
    tools = document.setdefault("tool", {})
    for table, keys in (
        (document.get("project"), _DESCRIBES),
        (dig(tools, "poetry"), _DESCRIBES),
        (tools, _CHECKS_CODE),
    ):
        if isinstance(table, dict):
            for key in keys:
                table.pop(key, None)
    document.pop("dependency-groups", None)
    return document


@lru_cache(maxsize=32)
def _declarations(path: str, text: str) -> Declarations:
    inputs.check_size(len(text), path, inputs.METADATA_BYTES)
    found = Declarations({}, [])
    if not text:
        return found
    for line, is_needed in _requirements(path.rpartition("/")[2], text):
        if line.startswith(_FINDS_PACKAGES):
            found.options.append(line)
        elif not line.startswith("-") and line.partition("[")[0] not in (".", "./"):
            name, spelling = _identify(line)
            found.packages.setdefault(name, set()).add(Declared(spelling, is_needed))
    return found


def _identify(line: str) -> tuple[str, str]:
    from packaging.requirements import InvalidRequirement, Requirement

    try:
        requirement = Requirement(line)
    except InvalidRequirement:
        return line, line  # A path or a URL.
    return canonical(requirement.name), str(requirement)


def _applies(line: str, version: str) -> bool:
    from packaging.requirements import Requirement

    python = {"python_full_version": version, "python_version": version.rpartition(".")[0]}
    try:
        marker = Requirement(line).marker
        # perfgate's own Python may be of another make, and which extras are in use is unknown.
        return not marker or bool(re.search("implementation|extra", str(marker))) or marker.evaluate(python)
    except (ValueError, KeyError):
        return True


def _requirements(name: str, text: str) -> Iterator[tuple[str, bool]]:
    if name == "pyproject.toml":
        yield from _from_pyproject(inputs.parse_toml(text.encode(), name))
    elif name in _PYTHON_LOCKS or name.startswith("pylock"):
        lock = inputs.parse_toml(text.encode(), name)
        for package in lock["package"] if "package" in lock else lock["packages"]:
            is_local = {"editable", "virtual", "directory"} & {*package, *package.get("source", ())}
            if "version" in package and not is_local:
                markers = " or ".join(f"({each})" for each in package.get("resolution-markers", ()))
                yield f"{package['name']}=={package['version']}{'; ' + markers if markers else ''}", False
    elif name == "Pipfile.lock":
        yield from (
            (key + pin.get("version", ""), True)
            for key, pin in inputs.parse_json(text.encode(), name)["default"].items()
        )
    elif name == "setup.cfg":
        settings = configparser.ConfigParser(interpolation=None)
        settings.read_string(text)
        yield from ((line, True) for line in _lines(settings.get("options", "install_requires", fallback="")))
    elif name == "setup.py":
        yield from ((line, True) for line in _from_setup(text))
    elif re.search(r"requirements|constraints|\.txt$", name) and name != "CMakeLists.txt":
        is_needed = not re.search(r"dev|test|lint|doc|ci|typ|constraints|release|build", name)
        yield from ((line, is_needed) for line in _lines(text))


def _from_pyproject(document: object) -> Iterator[tuple[str, bool]]:
    yield from ((line, True) for line in dig(document, "project", "dependencies") or ())
    for groups in (dig(document, "project", "optional-dependencies"), dig(document, "dependency-groups")):
        for group in (groups or {}).values():
            yield from ((line, False) for line in group if isinstance(line, str))
    tool = dig(document, "tool", "poetry") or {}
    tables = [tool.get("dependencies"), tool.get("dev-dependencies")]
    for table in tables + [group.get("dependencies") for group in tool.get("group", {}).values()]:
        for name, wanted in (table or {}).items():
            if name != "python":
                for each in wanted if isinstance(wanted, list) else [wanted]:
                    yield poetry.requirement(name, each), table is tables[0] and not dig(each, "optional")


def _from_setup(text: str) -> list[str]:
    nodes = list(ast.walk(syntax.parse(text.encode()) or ast.Pass()))
    constants = {ast.unparse(node.targets[0]): node.value for node in nodes if isinstance(node, ast.Assign)}
    for node in nodes:
        if isinstance(node, ast.keyword) and node.arg == "install_requires":
            return list(ast.literal_eval(constants.get(ast.unparse(node.value), node.value)))
    return []


def _lines(text: str) -> list[str]:
    lines = re.sub(r"\\\r?\n", " ", text).splitlines()
    return [kept for line in lines if (kept := re.sub(r"(^|\s)#.*|\s--hash[= ]\S+", "", line).strip())]
