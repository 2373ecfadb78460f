"""Dependencies that are named by where they come from, such as a git commit, in the form that pip takes."""

import re
from urllib.parse import parse_qs, urlsplit

from perfgate.common.text import canonical, dig

_SCP_LIKE = re.compile(r"([\w.-]+@[\w.-]+):(?!//)(.*)")
_REVISION_KEYS = ("resolved_reference", "revision", "commit-id", "rev", "tag", "branch", "ref", "reference")
"""What the tools call it, the most exact first."""


def url_of(table: object) -> str | None:
    """Of a table in a manifest or lock file, if it names a git repository or an archive."""
    location = dig(table, "git") or dig(table, "url") or dig(table, "file")
    if not isinstance(location, str) or dig(table, "type") == "legacy":  # Poetry's word for an index.
        return None
    subdirectory = dig(table, "subdirectory")
    if dig(table, "git") or dig(table, "type") == "git":
        # uv writes `URL?branch=NAME&subdirectory=FOLDER#COMMIT`.
        parts = urlsplit(location)
        subdirectory = subdirectory or parse_qs(parts.query).get("subdirectory", [""])[0]
        revision = parts.fragment or next(filter(None, (dig(table, key) for key in _REVISION_KEYS)), "")
        location = re.split("[?#]", location.removeprefix("git+"))[0]
        if scp := _SCP_LIKE.fullmatch(location):
            location = f"ssh://{scp[1]}/{scp[2]}"
        location = f"git+{location}@{revision}" if revision else f"git+{location}"
    return f"{location}#subdirectory={subdirectory}" if subdirectory else location


def requirement(name: str, url: str, marker: object = None) -> str:
    return f"{name} @ {url} ; {marker}" if marker else f"{name} @ {url}"


def in_standard_form(line: str) -> str:
    """A line of a requirements file without `-e` before a URL, and with the name of its `#egg=` first."""
    line = re.sub(r"^(-e|--editable)[\s=]*(?=.*\b(git|hg|svn|bzr)\+)", "", line)
    egg = re.match(r"[\w+]+:\S*[#&]egg=([\w.-]+(\[[^]]*\])?)", line)
    return f"{egg[1]} @ {line}" if egg else line


def likely_name(location: str) -> str:
    """Of the package at a path or a URL that does not say."""
    if named := re.match(r"([\w.-]+)\s*@\s", location):
        return canonical(named[1])
    path = re.sub(r"^[\w+]+://[^/]*", "", re.split(r"[#?;\[]", location)[0].strip())
    last = path.partition("@")[0].rstrip("/").rpartition("/")[2]
    return canonical(re.split(r"\.git$|-\d", last)[0]) or location


def is_direct(line: str) -> bool:
    return "://" in line


def may_move(line: str) -> bool:
    """Whether it names a git branch or tag, where a commit would be fixed."""
    return "git+" in line and not re.search(r"@[0-9a-f]{40,}\b", line)
