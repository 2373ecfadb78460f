"""What compilers keep between sides and commands. Each side still reads all its sources, which is watched."""

import contextlib
import os
import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path

from perfgate.git import Repository

_COMPILERS = ("cc", "c++", "gcc", "g++", "clang", "clang++")
_SOURCES = ("*.c", "*.cc", "*.cpp", "*.cxx", "*.h", "*.hh", "*.hpp")
_FINDS_FILES_BY_ITS_PATH = (
    r"(path|dirname|open|ifstream)[ ({]+__FILE__"
    r'|__FILE__[^;]*(parent_path|substr|rfind|find_last|"/)|=[^;,=]*__FILE__\)? *;'
)
_MOST_FOLDERS = 3


def folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "perfgate", "builds")


def through_ccache(given: Mapping[str, str], repo: Repository, tree: str, home: Path) -> dict[str, str]:
    """Variables by which a build compiles C and C++ through ccache, where that is installed."""
    if not (ccache := shutil.which("ccache", path=given["PATH"])):
        return {}
    # To share objects between checkouts, ccache makes `__FILE__` relative.
    if repo.grep(tree, _FINDS_FILES_BY_ITS_PATH, *_SOURCES):
        return {}
    links = home / "compilers"
    links.mkdir(exist_ok=True)
    for name in {*_COMPILERS, given.get("CC", ""), given.get("CXX", "")}:
        if "/" not in name and shutil.which(name, path=given["PATH"]) and not (links / name).is_symlink():
            (links / name).symlink_to(ccache)
    defaults = {"CCACHE_DIR": str(folder() / "ccache"), "CCACHE_MAXSIZE": "1G", "CCACHE_BASEDIR": str(home)}
    return {name: given.get(name, value) for name, value in defaults.items()} | {
        "PATH": os.pathsep.join([str(links), given["PATH"]]),
        "CCACHE_NOHASHDIR": "1",
        # Either would let it know a file without opening it.
        "CCACHE_NOINODECACHE": "1",
        "CCACHE_SLOPPINESS": "",
    }


def restore(key: str, target: Path) -> bool:
    """Copy a kept folder, if there is one. Returns whether that was done."""
    kept = folder() / "folders" / key
    try:
        os.utime(kept)
        shutil.copytree(kept, target, symlinks=True)
    except OSError:
        shutil.rmtree(target, ignore_errors=True)
        return False
    return True


def keep(key: str, source: Path) -> None:
    """Unless one is kept under this key. Those that were used least lately make room."""
    parent = folder() / "folders"
    with contextlib.suppress(OSError):
        if (parent / key).exists():
            return
        parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=parent) as draft:
            shutil.copytree(source, Path(draft, key), symlinks=True)
            Path(draft, key).rename(parent / key)
        os.utime(parent / key)
        for old in sorted(parent.iterdir(), key=os.path.getmtime)[:-_MOST_FOLDERS]:
            shutil.rmtree(old)
