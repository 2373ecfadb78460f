"""What perfgate takes from a project's asv.conf.json."""

import posixpath
from collections.abc import Iterable
from typing import Any

from perfgate.common.text import decoded, dig

_NAMES = ("asv.conf.json", "asv.conf.jsonc")
_SECTIONS = ("req", "env", "env_nobuild")


def is_settings(path: str) -> bool:
    return path.endswith(_NAMES)


def nearest(paths: Iterable[str], suite_folder: str) -> str | None:
    """Of a repository's files, the settings that share the most folders with a suite."""

    def shared(path: str) -> tuple[int, int]:
        return len(posixpath.commonprefix([path.split("/"), suite_folder.split("/")])), -len(path)

    return max(filter(is_settings, paths), key=shared, default=None)


def matrix(text: bytes) -> tuple[list[str], dict[str, str]]:
    """Its requirements and its variables, each with the first value that it lists."""
    import json5

    try:
        found = dig(json5.loads(decoded(text)), "matrix")
    except ValueError:
        found = None
    if not isinstance(found, dict):
        return [], {}
    packages = {name: value for name, value in found.items() if name not in _SECTIONS}
    versions = _first_values(packages) | _first_values(found.get("req"))
    requirements = [
        name.removeprefix("pip+") + (f"=={version}" if version[:1].isdigit() else "")
        for name, version in versions.items()
    ]
    return requirements, _first_values(found.get("env")) | _first_values(found.get("env_nobuild"))


def _first_values(section: Any) -> dict[str, str]:
    """null stands for leaving something out, and an empty list for any version."""
    listed = {
        name: [
            each for each in (values or [""] if isinstance(values, list) else [values]) if each is not None
        ]
        for name, values in (section.items() if isinstance(section, dict) else ())
    }
    return {name: str(values[0]) for name, values in listed.items() if values}
