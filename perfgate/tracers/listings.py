"""The folders that a command lists: by a shell's glob, or in any program that it starts.

The kernel says how often a folder was opened, but not by whom. Python lists the folders that it imports from,
which makes no file in them matter, so each Python reports its own listings and these are taken off.
"""

import itertools
import os
import posixpath
import re
from collections import Counter
from collections.abc import Iterable
from urllib.parse import quote, unquote

from perfgate.common.text import decoded
from perfgate.model.profile import Reach
from perfgate.tracers.coverage import Sources
from perfgate.workspace.watcher import Watcher

_QUOTED = re.compile(r"""'[^']*'|"(?:\\.|[^"\\])*"|(?<!\S)#.*""")
_WORD = re.compile(r"[^\s;&|()<>=`'\"]+")
_GLOB = re.compile(r"[*?]|\[.+\]")


class Listings:
    def __init__(self, sources: Sources) -> None:
        self._sources = sources
        self._log = sources.side.workspace.fresh("listings")
        self._log.touch()
        self.environment = {"PERFGATE_LISTINGS": str(self._log)}
        """For every run that the watcher sees."""

    def folders(self, watcher: Watcher, *, is_python_traced: bool) -> set[str]:
        """Where Python is traced, its trace tells which of its other listings matter."""
        if watcher.listings is None:
            return self._sources.listed(watcher.listed)
        lines = (line.partition(b" ") for line in self._log.read_bytes().split(b"\0")[:-1])
        by_python = Counter(
            os.path.realpath(os.fsdecode(folder))
            for kind, _, folder in lines
            if is_python_traced or kind == b"import"
        )
        return self._sources.listed(watcher.listings - by_python)


def add_shell_paths(reach: Reach, lines: list[str], sources: Sources) -> None:
    """Add what the shell and its utilities look for in vain, which the kernel does not report."""
    scripts = [decoded(sources.read(path) or b"") for path in reach.opened if path.endswith((".sh", ".bash"))]

    def is_missing(path: str) -> bool:
        return not os.path.lexists(sources.side.root / path)

    reach.listed |= {folder for folder in globbed(lines + scripts) if reach.unwatched or is_missing(folder)}
    reach.probed |= {path for line in lines for path in named(line) if is_missing(path)}


def shell_lines(spawns: Iterable[list[str]]) -> list[str]:
    """What the shells among these programs were given to run."""
    return [words[2] for words in spawns if len(words) > 2 and words[0].endswith("sh") and words[1] == "-c"]


def globbed(scripts: Iterable[str]) -> set[str]:
    """The folders in which the globs of shell scripts start. The kernel is silent on one that is missing."""
    found = set()
    for script in scripts:
        # The quoted start of a pattern, as in "my rules"/*, is part of it.
        words = _WORD.findall(_QUOTED.sub(_escaped, script))
        for word in words:
            if (glob := _GLOB.search(word)) and "$" not in word[: glob.start()]:
                found |= _from_each_folder(posixpath.dirname(word[: glob.start()]), words)
    return found


def named(line: str) -> set[str]:
    """The paths that the words of a command line may stand for."""
    words = _WORD.findall(_QUOTED.sub(_escaped, line))
    plain = (word for word in words if not (word.startswith("-") or re.search(r"[$*?[]", unquote(word))))
    return {path for word in plain for path in _from_each_folder(word, words)} - {""}


def _escaped(quoted: re.Match[str]) -> str:
    """Quoted text as part of one word, in which nothing is a glob."""
    return "" if quoted[0].startswith("#") else quote(quoted[0][1:-1], safe="/$", errors="replace")


def _from_each_folder(path: str, words: list[str]) -> set[str]:
    """In the repository, from its root and from each folder that the script changes to."""
    starts = ["", *(folder for word, folder in itertools.pairwise(words) if word == "cd")]
    paths = {posixpath.normpath(unquote(posixpath.join(start, path))) for start in starts}
    return {
        "" if each == "." else each for each in paths if not each.startswith(("/", "../")) and each != ".."
    }
