"""Files that several tools share, such as pyproject.toml, cut down to the part that one of them reads."""

import configparser
import re
from collections.abc import Callable

from perfgate.common import inputs
from perfgate.common.text import decoded, dig
from perfgate.diff.diff import FileChange
from perfgate.errors import PerfgateError

Part = Callable[[str, bytes], object]
"""Of a file with this name and these contents."""

_DESCRIBES = (
    *("version", "description", "readme", "license", "license-files", "authors", "maintainers", "keywords"),
    *("classifiers", "urls", "homepage", "repository", "documentation", "requires-python"),
    *("dependencies", "optional-dependencies", "dev-dependencies", "group", "extras"),
)
_BUILDS_NOTHING = (
    *("perfgate", "ruff", "mypy", "black", "isort", "coverage", "tox", "pyright", "pylint", "codespell"),
    *("towncrier", "interrogate", "flake8", "cibuildwheel", "check-wheel-contents", "typos", "ty", "pyrefly"),
    *("pytest", "bumpversion", "commitizen", "semantic_release", "pycodestyle", "pydocstyle"),
)
_SECTION_BUILDS_NOTHING = re.compile(rf"(tool:)?({'|'.join(_BUILDS_NOTHING)})([:.-].*)?")
_CHANGES_CONTENTS = re.compile(rb"\s[-!]?(text|eol|crlf|binary|filter|ident|working-tree-encoding)\b|^\[attr")


def differs(file: FileChange, part: Part) -> bool:
    """True also where it cannot be told."""
    if not (file.contents and file.in_place):
        return True
    name = file.path.rpartition("/")[2]
    try:
        return part(name, file.contents[0]) != part(name, file.contents[1])
    except (PerfgateError, configparser.Error, RecursionError):
        return True


def for_pytest(name: str, text: bytes) -> object:
    if not name.endswith(".toml"):
        return [keys for section, keys in sections(decoded(text)).items() if section.endswith("pytest")]
    document = inputs.parse_toml(text, name)
    return dig(document, "tool", "pytest") if name == "pyproject.toml" else document


def for_build(name: str, text: bytes) -> object:
    """Of pyproject.toml or setup.cfg: all but metadata, pins, and the tools that only check or release."""
    if name == "setup.cfg":
        found = sections(decoded(text))
        found.pop("options.extras_require", None)
        _drop(found.get("metadata"), _DESCRIBES)
        _drop(found.get("options"), ("install_requires",))
        return {
            section: keys for section, keys in found.items() if not _SECTION_BUILDS_NOTHING.fullmatch(section)
        }
    document = inputs.parse_toml(text, name)
    tools = document.setdefault("tool", {})
    _drop(document, ("dependency-groups",))
    _drop(document.get("project"), _DESCRIBES)
    _drop(tools, _BUILDS_NOTHING)
    for tool in ("poetry", "uv", "pdm"):
        _drop(dig(tools, tool), _DESCRIBES)
    environments = dig(tools, "hatch", "envs")
    for environment in environments.values() if isinstance(environments, dict) else ():
        _drop(environment, ("dependencies", "extra-dependencies"))
    return document


def for_checkout(_name: str, text: bytes) -> object:
    """The lines of .gitattributes that change what a checked-out file holds."""
    return [line.split() for line in text.splitlines() if _CHANGES_CONTENTS.search(line)]


def sections(text: str) -> dict[str, dict[str, str]]:
    """Of an INI file."""
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    parser.read_string(text)
    return {name: dict(parser[name]) for name in parser.sections()}


def _drop(table: object, keys: tuple[str, ...]) -> None:
    if isinstance(table, dict):
        for key in keys:
            table.pop(key, None)
