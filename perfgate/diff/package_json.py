"""Which changes to package.json, and to npm's lock file, can bear on what is installed or run."""

import posixpath
from typing import Any

from perfgate.common import inputs
from perfgate.errors import PerfgateError

_NAMES = ("package.json", "package-lock.json", "npm-shrinkwrap.json")
_METADATA = (
    *("version", "description", "keywords", "homepage", "bugs", "repository", "funding"),
    *("license", "author", "contributors", "maintainers"),
)
_RUN_BY_AN_INSTALL = (
    *("preinstall", "install", "postinstall", "prepublish", "preprepare", "prepare", "postprepare"),
    *("dependencies", "pnpm:devPreinstall"),
)


def is_known(path: str) -> bool:
    return posixpath.basename(path) in _NAMES


def differs_only_in_metadata(path: str, old: bytes, new: bytes) -> bool:
    before, after = (
        _without_metadata(text, is_lock=not path.endswith("package.json")) for text in (old, new)
    )
    return before is not None and _are_alike(before, after)


def differs_only_in_scripts(old: bytes, new: bytes) -> bool:
    before, after = (_without_metadata(text, is_lock=False) for text in (old, new))
    for document in (before, after):
        if document is None or not isinstance(scripts := document.pop("scripts", {}), dict):
            return False
        document["scripts"] = [scripts.get(name) for name in _RUN_BY_AN_INSTALL]
    return _are_alike(before, after)


def _are_alike(first: object, second: object) -> bool:
    """The order of keys counts, as the first condition of `exports` that fits is taken."""
    return repr(first) == repr(second)


def _without_metadata(text: bytes, *, is_lock: bool) -> dict[str, Any] | None:
    try:
        document = inputs.parse_json(text, "It")
    except PerfgateError:
        return None
    if not isinstance(document, dict):
        return None
    # A lock file repeats the metadata of the project's own packages.
    locked = document.get("packages") if is_lock else None
    entries = locked.items() if isinstance(locked, dict) else ()
    for package in (document, *(each for folder, each in entries if "node_modules/" not in folder)):
        for key in _METADATA if isinstance(package, dict) else ():
            package.pop(key, None)
    return document
