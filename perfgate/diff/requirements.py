"""Which dependencies a diff changes."""

import configparser
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

from perfgate.common import inputs
from perfgate.common.text import canonical, decoded, dig
from perfgate.diff import direct_references, kinds, locks, poetry, settings, setup_script
from perfgate.diff.diff import FileChange
from perfgate.errors import PerfgateError

_FINDS_PACKAGES = ("-f", "--find-links", "--no-index", "-i", "--index", "--extra-index", "--pre", "--trusted")
_INCLUDES = ("-r", "--requirement", "-c", "--constraint")
_FOR_DEVELOPMENT = re.compile(
    "dev|test|lint|doc|ci|typ|constraints|release|build|bench|example|extra|optional|style|format|tool|mypy"
)


class Declared(NamedTuple):
    requirement: str
    is_needed: bool
    """At run time. The others are tools, extras and what a lock file lists."""
    is_locked_by_default: bool = False
    """A lock file lists it for an install without extras or groups."""


class Declarations(NamedTuple):
    packages: dict[str, set[Declared]]
    options: list[str]
    """Lines of a requirements file that tell pip where to look."""
    includes: list[str]
    """Lines of a requirements file that name another."""
    computed: str = ""
    """The code by which setup.py works out its dependencies, if it does not list them."""

    def for_python(self, version: str) -> "Declarations":
        """Without what is meant for another Python or another system."""
        packages = {
            name: {each for each in declared if _applies(each.requirement, version)}
            for name, declared in self.packages.items()
        }
        return self._replace(packages={name: kept for name, kept in packages.items() if kept})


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

    @property
    def is_redirected(self) -> bool:
        """Whether pip is sent to another index, or to other files."""
        return (self.before.options, self.before.includes) != (self.after.options, self.after.includes)


def dependency_change(file: FileChange) -> DependencyChange | None:
    """None for a file that describes the environment in a way that perfgate cannot read."""
    if file.contents is None or kinds.describes_python_environment(file.path):
        return None
    before, after = declarations(file.old_path, file.contents[0]), declarations(file.path, file.contents[1])
    return DependencyChange(before, after) if before and after and before.computed == after.computed else None


def changes_only_pins(file: FileChange, change: DependencyChange) -> bool:
    """Whether nothing else in a build file changed that could bear on how the code is built."""
    if not (file.contents and file.in_place) or change.is_redirected:
        return False
    name = file.path.rpartition("/")[2]
    if name in ("pyproject.toml", "setup.cfg"):
        return not settings.differs(file, settings.for_build)
    return locks.is_lock(name) or (_is_requirements(name) and bool(change.differing))


@lru_cache(maxsize=32)
def declarations(path: str, data: bytes) -> Declarations | None:
    """Those of one file, or None if it cannot be read."""
    try:
        inputs.check_size(len(data), path, inputs.METADATA_BYTES)
        return _declarations(path.rpartition("/")[2], decoded(data))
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


def _declarations(name: str, text: str) -> Declarations:
    found = Declarations({}, [], [])
    if not text:
        return found
    if name == "setup.py":
        needed, extras, computed = setup_script.requires(text)
        found = found._replace(computed=computed)
        listed = [*(Declared(line, True) for line in needed), *(Declared(line, False) for line in extras)]
    else:
        listed = list(_listed(name, text))
    for declared in listed:
        line = direct_references.in_standard_form(declared.requirement)
        if line.startswith(_FINDS_PACKAGES):
            found.options.append(line)
        elif line.startswith(_INCLUDES):
            found.includes.append(line)
        elif not line.startswith("-") and line.partition("[")[0] not in (".", "./"):
            package, declared = _identified(declared._replace(requirement=line))
            found.packages.setdefault(package, set()).add(declared)
    return found


def _identified(declared: Declared) -> tuple[str, Declared]:
    from packaging.requirements import InvalidRequirement, Requirement

    try:
        requirement = Requirement(declared.requirement)
    except InvalidRequirement:
        # A path or a URL may hold a package of any name, so no benchmark is cleared for not loading this one.
        is_unnamed = direct_references.is_direct(declared.requirement)
        name = direct_references.likely_name(declared.requirement)
        return name, declared._replace(is_needed=declared.is_needed or is_unnamed)
    return canonical(requirement.name), declared._replace(requirement=str(requirement))


def _applies(line: str, version: str) -> bool:
    from packaging.requirements import Requirement

    python = {"python_full_version": version, "python_version": version.rpartition(".")[0]}
    try:
        marker = Requirement(line).marker
        # perfgate's own Python may be of another make, and which extras are in use is unknown.
        return not marker or bool(re.search("implementation|extra", str(marker))) or marker.evaluate(python)
    except (ValueError, KeyError):
        return True


def _listed(name: str, text: str) -> Iterator[Declared]:
    if name == "pyproject.toml":
        yield from _from_pyproject(inputs.parse_toml(text.encode(), name))
    elif locks.is_lock(name):
        yield from (Declared(line, False, is_default) for line, is_default in locks.locked(name, text))
    elif name == "Pipfile":
        document = inputs.parse_toml(text.encode(), name)
        yield from _from_table(document.get("packages"), is_needed=True)
        yield from _from_table(document.get("dev-packages"), is_needed=False)
    elif name == "setup.cfg":
        sections = settings.sections(text)
        needed = _lines(dig(sections, "options", "install_requires") or "")
        yield from (Declared(line, True) for line in needed if not line.startswith("file:"))
        extras = _lines("\n".join(sections.get("options.extras_require", {}).values()))
        yield from (Declared(line, False) for line in extras if not line.startswith("file:"))
    elif _is_requirements(name):
        yield from (Declared(line, not _FOR_DEVELOPMENT.search(name)) for line in _lines(text))


def _is_requirements(name: str) -> bool:
    is_listing = re.search(r"requirements|constraints|\.(txt|in)$", name)
    return bool(is_listing) and name.lower() not in (
        "cmakelists.txt",
        "meson_options.txt",
        "manifest.in",
        "makefile.in",
        "gnumakefile.in",
    )


def _from_pyproject(document: Any) -> Iterator[Declared]:
    tools = document.get("tool", {})
    groups = [dig(tools, "uv", "dev-dependencies")]
    for table in (
        dig(document, "project", "optional-dependencies"),
        dig(document, "dependency-groups"),
        dig(tools, "pdm", "dev-dependencies"),
    ):
        groups += (table or {}).values()
    for environment in (dig(tools, "hatch", "envs") or {}).values():
        groups += [dig(environment, "dependencies"), dig(environment, "extra-dependencies")]
    sources = {canonical(name): source for name, source in (dig(tools, "uv", "sources") or {}).items()}
    for line in dig(document, "project", "dependencies") or ():
        yield from (Declared(each, True) for each in _from_its_source(line, sources))
    # Hatch fills in what stands in braces.
    for line in (
        line for group in groups for line in group or () if isinstance(line, str) and "{" not in line
    ):
        yield from (Declared(each, False) for each in _from_its_source(line, sources))
    tool = tools.get("poetry", {})
    yield from _from_table(tool.get("dependencies"), is_needed=True)
    for table in (
        tool.get("dev-dependencies"),
        *(dig(g, "dependencies") for g in tool.get("group", {}).values()),
    ):
        yield from _from_table(table, is_needed=False)


def _from_its_source(line: str, sources: dict[str, Any]) -> list[str]:
    """A requirement, or what uv's `sources` put in its place."""
    named = re.match(r"\s*(([\w.-]+)\s*(\[[^]]*\])?)", line)
    source = named and sources.get(canonical(named[2]))
    if not (named and source):
        return [line]
    found = []
    for each in source if isinstance(source, list) else [source]:
        if url := direct_references.url_of(each):
            markers = (line.partition(";")[2].strip(), dig(each, "marker"))
            marker = " and ".join(f"({part})" for part in markers if part)
            found.append(direct_references.requirement(named[1], url, marker))
    return found or [line]


def _from_table(table: Any, *, is_needed: bool) -> Iterator[Declared]:
    """Poetry's and Pipenv's way to list dependencies."""
    for name, wanted in (table or {}).items():
        if name != "python":
            for each in wanted if isinstance(wanted, list) else [wanted]:
                yield Declared(poetry.requirement(name, each), is_needed and not dig(each, "optional"))


def _lines(text: str) -> list[str]:
    lines = re.sub(r"\\\r?\n", " ", text).splitlines()
    return [kept for line in lines if (kept := re.sub(r"(^|\s)#.*|\s--hash[= ]\S+", "", line).strip())]
