"""A repository: its commands, and its objects."""

import contextlib
import os
import re
import time
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from perfgate.common.text import portable
from perfgate.errors import PerfgateError
from perfgate.git import process
from perfgate.git.objects import FOLDER, SUBMODULE, SYMLINK, Draft, Entry, Object, Reader, tree_entries
from perfgate.git.process import GitError

__all__ = ["SUBMODULE", "SYMLINK", "Commit", "Repository"]

FETCH = ("fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--no-auto-gc", "--no-write-fetch-head")
NETWORK_TIMEOUT = 300
_STALE_LOCK_SECONDS = 5
_FACTS = ("--show-toplevel", "--show-prefix", "--git-dir", "--git-common-dir", "--show-object-format")


class Commit(NamedTuple):
    id: str
    tree: str
    parents: list[str]
    """Also those that a shallow clone hides from other commands."""
    time: int


class Repository:
    def __init__(self, root: Path, env: Mapping[str, str] | None = None) -> None:
        self.root = root
        self.folder = ""
        """Where the command was started, relative to the root."""
        self.env = process.environment(env or {})
        self._reader = Reader(root, self.env)
        self._facts: dict[str, str] = {}
        self._listings: dict[str, dict[str, Entry]] = {}

    @classmethod
    def find(cls, folder: Path, env: Mapping[str, str] | None = None) -> "Repository":
        start = cls(folder, env)
        try:
            lines = os.fsdecode(start.run("rev-parse", "--path-format=absolute", *_FACTS)).split("\n")[:-1]
        except GitError as error:
            if not re.search("not a git repository|must be run in a work tree", str(error)):
                raise
            raise PerfgateError(
                f"{folder} is not in a git repository's work tree. Run perfgate inside your project's clone."
            ) from None
        # With a newline in a path, each must be asked for apart.
        if len(lines) == len(_FACTS):
            start._facts = dict(zip(_FACTS, lines, strict=True))
        repo = cls(Path(start._fact("--show-toplevel")), env)
        repo.folder, repo._facts = start._fact("--show-prefix").rstrip("/"), start._facts
        return repo

    def _fact(self, option: str) -> str:
        if option not in self._facts:
            self._facts[option] = os.fsdecode(self.run("rev-parse", "--path-format=absolute", option)[:-1])
        return self._facts[option]

    @property
    def git_dir(self) -> Path:
        """This work tree's own."""
        return Path(self._fact("--git-dir"))

    @property
    def common_dir(self) -> Path:
        return Path(self._fact("--git-common-dir"))

    @property
    def object_format(self) -> str:
        return self._fact("--show-object-format")

    @property
    def is_shallow(self) -> bool:
        return (self.common_dir / "shallow").exists()

    @cached_property
    def tags(self) -> bytes:
        """As lines of a packed-refs file."""
        return self.run("for-each-ref", "--format=%(objectname) %(refname)", "refs/tags")

    def submodule(self, path: str) -> "Repository | None":
        """The user's clone of one, if it is initialised."""
        return Repository(self.root / path, self.env) if (self.root / path / ".git").exists() else None

    def outwards(self, names: Iterable[str]) -> tuple[str, ...]:
        """These files in the folder where the command was started, and in each above it up to the root."""
        start, wanted = Path(self.folder), list(names)
        return tuple(str(folder / name) for folder in (start, *start.parents) for name in wanted)

    def run(
        self,
        *args: str,
        stdin: bytes = b"",
        env: Mapping[str, str] | None = None,
        timeout: float | None = None,
    ) -> bytes:
        if args[0] == "fetch":
            self._reader.restart()
        return process.run(args, self.root, self.env | dict(env or {}), stdin, timeout)

    def text(self, *args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> str:
        return os.fsdecode(self.run(*args, stdin=stdin, env=env)).strip()

    def ask(self, *args: str) -> str | None:
        """The output of a command whose failure just means "no"."""
        try:
            return self.text(*args)
        except GitError:
            return None

    def configuring(self, settings: Mapping[str, str]) -> dict[str, str]:
        """An `env` for a command that needs more settings."""
        return process.configuring(self.env, settings.items())

    def remove_stale_lock(self, name: str) -> None:
        """Wait for git's lock on a ref or a file to go. One that stays was left by a git that was killed."""
        lock = self.common_dir / f"{name}.lock"
        with contextlib.suppress(OSError):
            while abs(time.time() - lock.stat().st_mtime) < _STALE_LOCK_SECONDS:
                time.sleep(0.05)
            lock.unlink()

    def lookup(self, name: str) -> str | None:
        """The id of the object that a name stands for, if the clone has it."""
        found = self._object(name)
        return found.id if found else None

    def commit_at(self, name: str) -> Commit | None:
        found = self._object(name)
        if found and found.kind == "tag":
            found = self._object(f"{found.id}^{{commit}}")
        if not found or found.kind != "commit":
            return None
        header = found.data.partition(b"\n\n")[0].decode(errors="replace")
        tree, *parents = re.findall(r"^(?:tree|parent) (\w+)$", header, re.MULTILINE)
        when = re.search(r"^committer .*> (\d+)", header, re.MULTILINE)
        return Commit(found.id, tree, parents, int(when[1]) if when else 0)

    def _object(self, name: str) -> Object | None:
        try:
            if self._would_fetch_history(name):
                return None
            return None if "\n" in name else self._reader.read([os.fsencode(name)])[0]
        except GitError:
            return None

    def files(self, tree: str) -> dict[str, Entry]:
        """Every path in a tree, given by its id."""
        if tree not in self._listings:
            listing = {}
            for line in self.run("ls-tree", "-r", "-z", "--full-tree", tree).split(b"\0")[:-1]:
                about, path = line.split(b"\t", 1)
                mode, _, object_id = about.decode().split()
                listing[portable(path)] = Entry(mode, object_id)
            self._listings[tree] = listing
        return self._listings[tree]

    def blobs(self, names: Iterable[str]) -> dict[str, bytes]:
        """The contents of blobs, each named by its id or as TREE:PATH. Missing ones are left out."""
        wanted = list(dict.fromkeys(names))
        if len(wanted) > 1 and self._promisor:
            self._prefetch(map(self._id_of, wanted))
        # A line cannot hold a newline, and a backslash may stand for a byte that is not UTF-8.
        lines = [self._id_of(name) if re.search(r"[\n\r\\]", name) else name for name in wanted]
        found = zip(wanted, self._reader.read(list(map(os.fsencode, lines))), strict=True)
        return {name: each.data for name, each in found if each and each.kind == "blob"}

    def sizes(self, ids: Iterable[str]) -> dict[str, int]:
        """Of blobs, without reading them. Missing ones are left out."""
        wanted = set(ids)
        if len(wanted) > 1 and self._promisor:
            self._prefetch(wanted)
        request = "\n".join(wanted).encode()
        answers = self.text("cat-file", "--batch-check", "--buffer", stdin=request) if wanted else ""
        return {name: int(size) for name, size in re.findall(r"^(\w+) blob (\d+)$", answers, re.MULTILINE)}

    def read(self, tree: str, path: str) -> bytes | None:
        """Through symlinks, as far as they stay in the tree."""
        return self.blobs([f"{tree}:{path}"]).get(f"{tree}:{path}")

    def _id_of(self, name: str) -> str:
        tree, is_path, path = name.partition(":")
        return self.files(tree).get(path, Entry("", "")).id if is_path else name

    def grep(self, tree: str, pattern: str, *globs: str) -> list[str]:
        """The files that fit one of the globs, and have a line that matches an extended regex."""
        if self._promisor:
            nothing = Draft(self.object_format).tree({})
            listed = self.text("diff-tree", "-r", nothing, tree, "--", *globs).splitlines()
            self._prefetch(line.split()[3] for line in listed if SUBMODULE not in line.split()[1])
        found = self.ask("grep", "-lzE", "-e", pattern, tree, "--", *globs) or ""
        return [portable(each.partition(":")[2]) for each in found.split("\0") if each]

    @cached_property
    def _promisor(self) -> str | None:
        """The remote from which a partial clone gets what it lacks."""
        if not any(self.common_dir.glob("objects/pack/*.promisor")):
            return None
        settings = self.ask("config", "--type=bool", "--get-regexp", r"^remote\..*\.promisor$") or ""
        found = re.search(r"^remote\.(.*)\.promisor true$", settings, re.MULTILINE)
        return found[1] if found else None

    def _would_fetch_history(self, name: str) -> bool:
        """Asked for a commit that it lacks, a partial clone fetches all before it, though it be shallow."""
        named = re.fullmatch(r"([0-9a-f]{40,64})(\^\{\w+\})?", name)
        if not (named and self._promisor and self.is_shallow):
            return False
        options = (
            "--objects",
            "--no-walk",
            "--no-object-names",
            "--filter=tree:0",
            "--ignore-missing",
            "--missing=allow-any",
        )
        return not self.text("rev-list", *options, named[1], "--")

    def _prefetch(self, ids: Iterable[str]) -> None:
        """In one request. Git would make one for each blob."""
        wanted = set(ids) - {""}
        options = ("--objects", "--no-object-names", "--ignore-missing", "--missing=allow-any", "--stdin")
        present = self.text("rev-list", *options, stdin="".join(f"{each}\n" for each in wanted).encode())
        if missing := wanted - set(present.split()):
            with contextlib.suppress(GitError):  # Reading them says what is wrong.
                self.run(
                    *(*FETCH, "--filter=blob:none", "--stdin", str(self._promisor)),
                    stdin="\n".join(missing).encode(),
                    env=self.configuring({"fetch.negotiationAlgorithm": "noop"}),
                    timeout=NETWORK_TIMEOUT,
                )

    def distance(self, ancestor: str, commit: str) -> int | None:
        """How many commits follow `ancestor`, or None if it is no known ancestor."""
        found = self.commit_at(commit)
        if found and (ancestor == found.id or found.parents == [ancestor]):
            return 0 if ancestor == found.id else 1
        counts = self.ask("rev-list", "--count", "--left-right", f"{ancestor}...{commit}", "--")
        behind, ahead = map(int, counts.split()) if counts else (1, 0)
        return None if behind else ahead

    @contextlib.contextmanager
    def writing(self, *, durably: bool = False) -> Iterator[Draft]:
        """What is added to the draft is written at the end. Durable objects outlast a loss of power."""
        draft = Draft(self.object_format)
        yield draft
        if not draft.objects:
            return
        files = [self.common_dir / "objects" / name[:2] / name[2:] for name in draft.objects]
        env = self.configuring({"core.fsync": "loose-object"} if durably else {})
        process.remove_empty(files)
        try:
            self.run("unpack-objects", "-q", stdin=draft.pack(), env=env)
        except BaseException:
            process.remove_empty(files)
            raise

    def draft_tree(self, draft: Draft, tree: str | None, edits: Mapping[str, Entry | None]) -> str:
        """A tree with some paths replaced, or removed for None. Only the folders above them are read."""
        return self._edited(draft, tree, edits) or draft.tree({})

    def _edited(self, draft: Draft, tree: str | None, edits: Mapping[str, Entry | None]) -> str | None:
        entries = {}
        if tree:
            [found] = self._reader.read([f"{tree}^{{tree}}".encode()])
            if not found:
                raise GitError(f"the tree of {tree} is missing")
            entries = tree_entries(found)
        spelled = {portable(name): name for name in entries}
        below: dict[bytes, dict[str, Entry | None]] = {}
        for path, entry in edits.items():
            first, _, rest = path.partition("/")
            name = spelled.get(first) or first.encode()
            if rest:
                below.setdefault(name, {})[rest] = entry
            elif entry:
                entries[name] = entry
            elif name in entries and entries[name].mode != FOLDER:
                del entries[name]
        for name, inner in below.items():
            folder = entries.pop(name).id if name in entries and entries[name].mode == FOLDER else None
            if edited := self._edited(draft, folder, inner):
                entries[name] = Entry(FOLDER, edited)
        return draft.tree(entries) if entries else None

    def edit_tree(self, tree: str | None, edits: Mapping[str, Entry | None]) -> str:
        with self.writing() as draft:
            return self.draft_tree(draft, tree, edits)

    def write_blob(self, data: bytes) -> str:
        with self.writing() as draft:
            return draft.add("blob", data)

    def commit(self, tree: str, message: str, parent: str | None, when: int | None = None) -> str:
        with self.writing() as draft:
            return draft.commit(tree, message, parent, int(time.time()) if when is None else when)
