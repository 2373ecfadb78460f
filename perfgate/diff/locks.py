"""The packages that a Python lock file lists."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from perfgate.common import inputs
from perfgate.common.text import dig
from perfgate.diff import direct_references

Package = dict[str, Any]


class Locked(NamedTuple):
    requirement: str
    is_default: bool
    """An install without extras or groups has it, on every system."""


def is_lock(path: str) -> bool:
    name = path.rpartition("/")[2]
    return name in ("poetry.lock", "uv.lock", "pdm.lock", "Pipfile.lock") or name.startswith("pylock")


def locked(name: str, text: str) -> Iterator[Locked]:
    if name == "Pipfile.lock":
        yield from _from_pipenv(inputs.parse_json(text.encode(), name))
        return
    lock = inputs.parse_toml(text.encode(), name)
    packages = lock["package"] if "package" in lock else lock["packages"]
    needed = _needed_by_projects(packages)
    for package in packages:
        marker = " or ".join(f"({each})" for each in package.get("resolution-markers", ()))
        is_default = package["name"] in needed or _is_in_main_group(package)
        origins = (package.get("source"), package.get("vcs"), package.get("archive"), package)
        if url := next(filter(None, map(direct_references.url_of, origins)), None):
            yield Locked(direct_references.requirement(package["name"], url, marker), is_default)
        elif "version" in package and not _is_local(package):
            pin = f"{package['name']}=={package['version']}"
            yield Locked(f"{pin}; {marker}" if marker else pin, is_default)


def _is_local(package: Package) -> bool:
    keys = {*package, *package.get("source", ()), dig(package, "source", "type")}
    return not keys.isdisjoint(("editable", "virtual", "directory"))


def _is_in_main_group(package: Package) -> bool:
    """As Poetry and PDM mark it."""
    groups = {package.get("category"), *package.get("groups", ())}
    is_conditional = any(map(package.get, ("optional", "markers", "marker")))
    return not (is_conditional or groups.isdisjoint(("main", "default")))


def _needed_by_projects(packages: list[Package]) -> set[str]:
    """uv marks no package, but lists what each depends on."""
    by_name = {package["name"]: package for package in packages}
    waiting = [package for package in packages if _is_local(package)]
    needed = set()
    while waiting:
        for each in waiting.pop().get("dependencies", ()):
            name = dig(each, "name")
            if name in by_name and name not in needed and not dig(each, "marker"):
                needed.add(name)
                waiting.append(by_name[name])
    return needed


def _from_pipenv(lock: Any) -> Iterator[Locked]:
    for section, pins in (("default", lock["default"]), ("develop", lock.get("develop", {}))):
        for name, pin in pins.items():
            if url := direct_references.url_of(pin):
                yield Locked(direct_references.requirement(name, url), section == "default")
            elif "path" not in pin:
                yield Locked(name + pin.get("version", ""), section == "default")
