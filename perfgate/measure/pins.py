"""Dependencies that differ between the sides, each installed apart for its side."""

import ast
import configparser
import json
import os
import re
import shutil
import sys
import tempfile
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from packaging.requirements import InvalidRequirement, Requirement

from perfgate.changes import python
from perfgate.changes.diff import Diff
from perfgate.changes.kinds import is_build_file
from perfgate.git import Repository
from perfgate.measure import processes
from perfgate.measure.interpreter import Interpreter, canonical
from perfgate.measure.layout import dig
from perfgate.model.documents import digest

_UNREADABLE = re.compile(r"(.*/)?(environment\.ya?ml|conda-lock\.ya?ml|pixi\.(toml|lock)|\.python-version)")
_ELSEWHERE = re.compile(r"(.*/)?(examples?|docs?)/")
_FINDS_PACKAGES = ("-f", "--find-links", "--no-index", "-i", "--index", "--extra-index", "--pre", "--trusted")


class Pins(NamedTuple):
    requirements: list[str]
    options: list[str]
    """Lines of a requirements file that tell pip where to look."""


class PinChange(NamedTuple):
    base: Pins
    head: Pins
    unreadable: list[str]
    """Changed files that describe the environment in a way that perfgate cannot reproduce."""


class _Declared(NamedTuple):
    requirement: str
    is_needed: bool
    """At run time. Others matter only if they are installed."""


def changed_pins(repo: Repository, diff: Diff, trees: tuple[str, str], interpreter: Interpreter) -> PinChange:
    unreadable = [file.path for file in diff.build_files if _UNREADABLE.fullmatch(file.path)]
    if not diff.build_files:
        return PinChange(Pins([], []), Pins([], []), [])
    (before, old_options), (after, new_options) = (_declared(repo, tree, unreadable, diff) for tree in trees)
    differing = [
        name
        for name in sorted(before | after)
        if before.get(name) != after.get(name)
        and (
            interpreter.has(name)
            or any(each.is_needed for each in before.get(name, set()) | after.get(name, set()))
        )
    ]
    base, head = (_narrowest(side, differing) for side in (before, after))
    return PinChange(Pins(base, old_options), Pins(head, new_options), sorted(set(unreadable)))


def _narrowest(declared: dict[str, set[_Declared]], names: list[str]) -> list[str]:
    return sorted({each.requirement for name in names for each in declared.get(name, ())})


def _declared(
    repo: Repository, tree: str, unreadable: list[str], diff: Diff
) -> tuple[dict[str, set[_Declared]], list[str]]:
    """What the changed build files ask for, by distribution."""
    found: dict[str, set[_Declared]] = {}
    options = []
    paths = {path for file in diff.build_files for path in file.paths if is_build_file(path)}
    for path in sorted(path for path in paths if not _ELSEWHERE.match(path)):
        try:
            text = (repo.read(tree, path) or b"").decode("utf-8-sig")
            for line, is_needed in _requirements(path.rpartition("/")[2], text) if text else ():
                if line.startswith(_FINDS_PACKAGES):
                    options.append(line)
                elif not line.startswith("-") and line.partition("[")[0] not in (".", "./"):
                    name, spelling = _identify(line)
                    found.setdefault(name, set()).add(_Declared(spelling, is_needed))
        except (ValueError, KeyError, TypeError, AttributeError, configparser.Error):
            unreadable.append(path)
    return found, options


def _identify(line: str) -> tuple[str, str]:
    try:
        requirement = Requirement(line)
    except InvalidRequirement:
        return line, line  # A path or a URL.
    return canonical(requirement.name), str(requirement)


def _requirements(name: str, text: str) -> Iterator[tuple[str, bool]]:
    if name == "pyproject.toml":
        yield from _from_pyproject(tomllib.loads(text))
    elif name in ("poetry.lock", "uv.lock", "pdm.lock") or name.startswith("pylock"):
        lock = tomllib.loads(text)
        for package in lock.get("package", lock.get("packages", ())):
            is_local = {"editable", "virtual", "directory"} & {*package, *package.get("source", ())}
            if "version" in package and not is_local:
                markers = " or ".join(f"({each})" for each in package.get("resolution-markers", ()))
                yield f"{package['name']}=={package['version']}{'; ' + markers if markers else ''}", False
    elif name == "Pipfile.lock":
        yield from ((key + pin.get("version", ""), True) for key, pin in json.loads(text)["default"].items())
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
    for name, wanted in (dig(document, "tool", "poetry", "dependencies") or {}).items():
        version = wanted if isinstance(wanted, str) else dig(wanted, "version")
        if name != "python" and isinstance(version, str):
            yield name + _from_poetry(version), not dig(wanted, "optional")


def _from_poetry(version: str) -> str:
    match = re.fullmatch(r"([\^~])\s*(\d+(?:\.\d+)*)(.*)", version)
    if not match or match[3].startswith("="):
        return "" if version == "*" else "==" * version[:1].isdigit() + version
    parts = match[2].split(".")
    fixed = 2 if match[1] == "~" else next((i for i, part in enumerate(parts) if int(part)), len(parts)) + 1
    return f">={match[2]}{match[3]},=={'.'.join(parts[:fixed])}.*"


def _from_setup(text: str) -> list[str]:
    nodes = list(ast.walk(python.parse(text.encode()) or ast.Pass()))
    constants = {ast.unparse(node.targets[0]): node.value for node in nodes if isinstance(node, ast.Assign)}
    for node in nodes:
        if isinstance(node, ast.keyword) and node.arg == "install_requires":
            return list(ast.literal_eval(constants.get(ast.unparse(node.value), node.value)))
    return []


def _lines(text: str) -> list[str]:
    lines = re.sub(r"\\\r?\n", " ", text).splitlines()
    return [kept for line in lines if (kept := re.sub(r"(^|\s)#.*|\s--hash[= ]\S+", "", line).strip())]


def install(
    pins: Pins, interpreter: Interpreter, checkout: Path, tree: str, env: Mapping[str, str], timeout: float
) -> Path:
    """A cached folder that holds the pinned packages, to go first on the import path."""
    # A path in a requirement means other contents in another tree.
    reads_checkout = any("/" in line and "://" not in line for line in pins.requirements) or pins.options
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "perfgate", "pins")
    target = cache / digest([interpreter.key, pins, tree if reads_checkout else ""])
    if target.is_dir():
        return target
    try:
        cache.mkdir(parents=True, exist_ok=True)
        draft = Path(tempfile.mkdtemp(dir=cache, prefix="draft-"))
    except OSError as error:
        raise processes.Failure(f"could not write to {cache}: {error.strerror}") from None
    try:
        (draft / "pins.txt").write_text("\n".join([*pins.options, *pins.requirements]))
        pip = [sys.executable, "-I", "-m", "pip", "--python", interpreter.executable, "install", "--quiet"]
        command = [*pip, "--target", str(draft / "site"), "-r", str(draft / "pins.txt")]
        processes.run(command, checkout, env, draft / "log", timeout)
        (draft / "site").mkdir(exist_ok=True)
        if not target.is_dir():
            (draft / "site").rename(target)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    return target
