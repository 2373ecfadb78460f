"""The named sets of dependencies that a project declares, and the fewest of them that hold some packages."""

import configparser
import posixpath
import re
from collections.abc import Iterable, Iterator
from typing import Any, Literal, NamedTuple

from perfgate.common.text import canonical, decoded, dig
from perfgate.diff import kinds, settings
from perfgate.diff.requirements import declarations
from perfgate.errors import PerfgateError
from perfgate.harnesses.detection import ProjectFiles
from perfgate.workspace.layout import Layout, parse_pyproject

Kind = Literal["group", "extra", "file", "poetry group", "pdm group", "uv dev", "hatch env", "pixi env"]
_NAMED = re.compile(r"\s*([\w.-]+)\s*(?:\[([^]]*)\])?")
_FOR_BENCHMARKS = re.compile("bench|perf|codspeed")
_UNRELATED = re.compile("doc|lint|release|example")


class DependencySet(NamedTuple):
    kind: Kind
    name: str
    packages: frozenset[str]


def name_of(requirement: str) -> str:
    named = _NAMED.match(requirement)
    return canonical(named[1]) if named else ""


def run_time_packages(project: ProjectFiles) -> set[str]:
    manifests = [
        project.own_path(name) for name in ("pyproject.toml", "setup.cfg", "setup.py") if project.has(name)
    ]
    found = filter(None, (declarations(path, text) for path, text in project.read(manifests).items()))
    return {
        name for each in found for name, ways in each.packages.items() if any(way.is_needed for way in ways)
    }


def declared_sets(project: ProjectFiles, layout: Layout) -> list[DependencySet]:
    try:
        return [*_named_sets(project, layout), *_requirements_files(project)]
    except (TypeError, AttributeError, ValueError, configparser.Error) as error:
        raise PerfgateError(
            f"The project's groups, extras or environments cannot be read ({error}). Correct them in its "
            "manifest, or run `perfgate init --no-workflow`."
        ) from None


def _named_sets(project: ProjectFiles, layout: Layout) -> list[DependencySet]:
    tools = layout.pyproject.get("tool")
    groups, extras = _table(layout.pyproject, "dependency-groups"), _extras(project, layout)
    found = [DependencySet("group", name, _in_group(name, groups, extras, layout.name)) for name in groups]
    found += [
        DependencySet("extra", name, _in_lines(lines, extras, layout.name)) for name, lines in extras.items()
    ]
    listed: dict[Kind, dict[str, Any]] = {
        "uv dev": {"dev": dig(tools, "uv", "dev-dependencies")},
        "pdm group": _table(tools, "pdm", "dev-dependencies"),
        "poetry group": {"dev": dig(tools, "poetry", "dev-dependencies")}
        | {name: dig(each, "dependencies") for name, each in _table(tools, "poetry", "group").items()},
        "hatch env": _hatch_environments(
            _table(tools, "hatch", "envs") | _table(_toml(project, "hatch.toml"), "envs"), extras
        ),
        "pixi env": _pixi_environments(_toml(project, "pixi.toml") or dig(tools, "pixi"), extras | groups),
    }
    for kind, by_name in listed.items():
        found += [
            DependencySet(kind, name, _in_lines(each, extras, layout.name))
            for name, each in by_name.items()
            if each
        ]
    return found


def covering(sets: Iterable[DependencySet], wanted: set[str]) -> tuple[list[DependencySet], set[str]]:
    """The sets to install, and the packages that none holds. One meant for benchmarks goes first."""
    candidates = [each for each in sets if not _UNRELATED.search(each.name)]
    chosen, missing = [], set(wanted)

    def merit(each: DependencySet) -> tuple[int, bool, int]:
        return len(each.packages & missing), bool(_FOR_BENCHMARKS.search(each.name)), -len(each.packages)

    while (best := max(candidates, key=merit, default=None)) and best.packages & missing:
        chosen.append(best)
        missing -= best.packages
    return chosen, missing


def _table(document: Any, *keys: str) -> dict[str, Any]:
    found = dig(document, *keys)
    return found if isinstance(found, dict) else {}


def _toml(project: ProjectFiles, name: str) -> dict[str, Any]:
    return parse_pyproject(project.text(name))


def _extras(project: ProjectFiles, layout: Layout) -> dict[str, Any]:
    in_setup_cfg = settings.sections(decoded(project.text("setup.cfg"))).get("options.extras_require", {})
    return (
        {name: lines.splitlines() for name, lines in in_setup_cfg.items()}
        | _table(layout.pyproject, "tool", "poetry", "extras")
        | _table(layout.pyproject, "project", "optional-dependencies")
    )


def _in_lines(lines: Any, extras: dict[str, Any], own_name: str) -> frozenset[str]:
    """A project may name its own extras among its requirements."""
    packages = set()
    for named in filter(None, (_NAMED.match(line) for line in lines or () if isinstance(line, str))):
        if canonical(named[1]) != own_name:
            packages.add(canonical(named[1]))
            continue
        for extra in map(str.strip, (named[2] or "").split(",")):
            packages |= _in_lines(extras.get(extra), _without(extras, extra), own_name)
    return frozenset(packages)


def _in_group(name: str, groups: dict[str, Any], extras: dict[str, Any], own_name: str) -> frozenset[str]:
    lines = groups.get(name) or ()
    included = filter(None, (dig(each, "include-group") for each in lines))
    inner = (_in_group(each, _without(groups, name), extras, own_name) for each in included)
    return _in_lines(lines, extras, own_name).union(*inner)


def _without(table: dict[str, Any], key: str) -> dict[str, Any]:
    return {name: value for name, value in table.items() if name != key}


def _hatch_environments(environments: dict[str, Any], extras: dict[str, Any]) -> dict[str, list[str]]:
    """Each takes what it does not say from the default one. One with a matrix has no single folder."""
    whole = {name: _table(environments, "default") | _table(environments, name) for name in environments}
    return {
        name: [
            *each.get("dependencies", ()),
            *each.get("extra-dependencies", ()),
            *(line for extra in each.get("features", ()) for line in extras.get(extra, ())),
        ]
        for name, each in whole.items()
        if not (dig(environments, name, "matrix") or each.get("skip-install") or each.get("detached"))
    }


def _pixi_environments(manifest: Any, implicit_features: dict[str, Any]) -> dict[str, list[str]]:
    def listed(table: Any) -> list[str]:
        return [*_table(table, "dependencies"), *_table(table, "pypi-dependencies")]

    found = {}
    environments: dict[str, Any] = {"default": []} | _table(manifest, "environments") if manifest else {}
    for name, each in environments.items():
        features = each if isinstance(each, list) else dig(each, "features") or ()
        found[name] = listed(manifest) + [
            line
            for feature in features
            for line in (*listed(dig(manifest, "feature", feature)), *implicit_features.get(feature, ()))
        ]
    return found


def _requirements_files(project: ProjectFiles) -> Iterator[DependencySet]:
    paths = [path for path in project.paths if path.endswith(".txt") and "requirements" in path]
    texts = project.read(path for path in paths if kinds.is_build_file(path) and not kinds.is_example(path))

    def packages(path: str, seen: frozenset[str]) -> frozenset[str]:
        found = declarations(path, texts[path]) if path in texts and path not in seen else None
        if not found:
            return frozenset()
        names = (re.sub(r"^(-r|--requirement)[= ]*", "", line) for line in found.includes)
        included = (posixpath.normpath(posixpath.join(posixpath.dirname(path), name)) for name in names)
        return frozenset(found.packages).union(*(packages(each, seen | {path}) for each in included))

    return (DependencySet("file", path, packages(path, frozenset())) for path in texts)
