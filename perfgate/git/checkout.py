"""Checkouts that leave no trace in the user's repository."""

import os
import re
import shutil
from dataclasses import dataclass, field
from pathlib import Path

from perfgate.git import GitError, Repository
from perfgate.git.objects import SUBMODULE, SYMLINK

_CLONE_TIMEOUT = 600
_WHOLE = {"core.sparseCheckout": "false", "core.symlinks": "true", "index.sparse": "false"}
_POINTER = re.compile(rb"version https://git-lfs\S+\r?\n(?:ext-.*\n)*oid sha256:(\w{64})\r?\nsize (\d+)\s*")
_POINTER_SIZES = range(120, 1024)


@dataclass
class Gaps:
    """What a checkout lacks."""

    submodules: set[Path] = field(default_factory=set)
    pointers: list[Path] = field(default_factory=list)
    """Git LFS files that hold a pointer in place of their contents."""
    warnings: list[str] = field(default_factory=list)


def check_out(repo: Repository, commit: str, tree: str, target: Path) -> Gaps:
    """Write a tree and its submodules to `target`.

    The checkout is a repository of its own that borrows the objects, so `git describe` works in it.
    """
    gaps = Gaps()
    _write(repo, commit, tree, target, gaps, (repo.root, target))
    return gaps


def _write(
    repo: Repository, commit: str, tree: str, target: Path, gaps: Gaps, roots: tuple[Path, Path]
) -> None:
    _borrow(repo, commit, target / ".git")
    # Run through the user's repository, whose config holds LFS filters and partial-clone remotes.
    place = {"GIT_INDEX_FILE": str(target / ".git/index"), "GIT_WORK_TREE": str(target)}
    repo.run("read-tree", "--reset", "-u", tree, env=repo.configuring(_WHOLE) | place)
    gaps.pointers += _fill_pointers(repo, tree, target)
    for path, entry in repo.files(tree).items():
        if entry.mode == SYMLINK and (target / path).is_symlink():
            _repoint(target / path, *roots)
        elif entry.mode == SUBMODULE:
            source = repo.submodule(path)
            if source and source.lookup(f"{entry.id}^{{tree}}"):
                _write(source, entry.id, entry.id, target / path, gaps, roots)
            else:
                _clone(repo, path, entry.id, target, gaps)


def _borrow(repo: Repository, commit: str, private: Path) -> None:
    for folder in ("objects/info", "refs"):
        (private / folder).mkdir(parents=True)
    objects = re.sub(rb'["\\\n]', lambda found: b"\\%03o" % ord(found[0]), bytes(repo.common_dir / "objects"))
    (private / "objects/info/alternates").write_bytes(b'"%s"\n' % objects)
    (private / "HEAD").write_text(f"{commit}\n")
    (private / "packed-refs").write_bytes(repo.tags)
    is_usual = repo.object_format == "sha1"
    extension = "" if is_usual else f"[extensions]\nobjectformat = {repo.object_format}\n"
    (private / "config").write_text(f"[core]\nrepositoryformatversion = {int(not is_usual)}\n{extension}")
    if repo.is_shallow:
        shutil.copy(repo.common_dir / "shallow", private)


def _repoint(link: Path, work_tree: Path, root: Path) -> None:
    """A link out of the repository leads where the user's does, and one into it stays on this side."""
    text = os.readlink(link)
    if os.path.isabs(text):
        named = Path(os.path.realpath(os.path.dirname(text)), os.path.basename(text))
    elif Path(os.path.normpath(link.parent / text)).is_relative_to(root):
        return
    else:
        named = Path(os.path.normpath(work_tree / link.parent.relative_to(root) / text))
    if named.is_relative_to(work_tree) and os.path.lexists(own := root / named.relative_to(work_tree)):
        named = own
    link.unlink()
    link.symlink_to(named)


def _fill_pointers(repo: Repository, tree: str, target: Path) -> list[Path]:
    """Where git-lfs has not run, take the contents from the clone's LFS store. Returns the pointers left."""
    files = repo.files(tree)
    attributes = repo.blobs(entry.id for path, entry in files.items() if path.endswith(".gitattributes"))
    if not any(b"filter=lfs" in text for text in attributes.values()):
        return []
    left = []
    for path in files:
        file = target / path
        is_small = not file.is_symlink() and file.is_file() and file.stat().st_size in _POINTER_SIZES
        if pointer := is_small and _POINTER.fullmatch(file.read_bytes()):
            name = pointer[1].decode()
            stored = repo.common_dir / "lfs/objects" / name[:2] / name[2:4] / name
            if stored.is_file() and stored.stat().st_size == int(pointer[2]):
                shutil.copyfile(stored, file)
            else:
                left.append(file)
    return left


def _clone(repo: Repository, path: str, commit: str, target: Path, gaps: Gaps) -> None:
    copy = Repository(target, repo.env | {"GIT_LITERAL_PATHSPECS": "1"})
    # Relative submodule URLs are resolved against the origin.
    origin = repo.ask("remote", "get-url", "origin") or str(repo.root)
    try:
        copy.run("config", "remote.origin.url", origin)
        update = ("update", "--init", "--checkout", "--recursive")
        copy.run("submodule", *update, "--", path, timeout=_CLONE_TIMEOUT)
    except GitError as error:
        # It may hold the default branch, which would be the same on both sides.
        shutil.rmtree(target / path, ignore_errors=True)
        (target / path).mkdir(exist_ok=True)
        gaps.submodules.add(target / path)
        gaps.warnings.append(
            f"The submodule {path} is missing at {commit[:10]} ({str(error).splitlines()[-1]}). "
            "Run `git submodule update --init --recursive`."
        )
    else:
        gaps.pointers += _fill_pointers(Repository(target / path, repo.env), commit, target / path)
