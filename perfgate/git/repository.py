"""Running git, and reading objects."""

import os
import subprocess
import tempfile
from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from perfgate.errors import PerfgateError
from perfgate.model.text import portable

SUBMODULE = "160000"
SYMLINK = "120000"
IDENTITY = {
    "GIT_AUTHOR_NAME": "perfgate",
    "GIT_AUTHOR_EMAIL": "perfgate@localhost",
    "GIT_COMMITTER_NAME": "perfgate",
    "GIT_COMMITTER_EMAIL": "perfgate@localhost",
}
LOCATION_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX", "GIT_COMMON_DIR")
"""Set inside git hooks, where they would point every git command at the user's checkout."""


class GitError(PerfgateError):
    pass


class Entry(NamedTuple):
    mode: str
    id: str


class Repository:
    def __init__(self, root: Path, env: Mapping[str, str] | None = None) -> None:
        self.root = root
        self.env = {name: value for name, value in os.environ.items() if name not in LOCATION_VARIABLES}
        self.env |= {"LC_ALL": "C", "GIT_OPTIONAL_LOCKS": "0", "GIT_TERMINAL_PROMPT": "0", **(env or {})}
        self._listings: dict[str, dict[str, Entry]] = {}

    @classmethod
    def find(cls, folder: Path, env: Mapping[str, str] | None = None) -> "Repository":
        try:
            return cls(Path(os.fsdecode(cls(folder, env).run("rev-parse", "--show-toplevel")[:-1])), env)
        except GitError as error:
            if "not a git repository" not in str(error):
                raise
            raise PerfgateError(
                f"{folder} is not in a git repository. Run perfgate inside your project's clone."
            ) from None

    def run(
        self,
        *args: str,
        stdin: bytes = b"",
        env: Mapping[str, str] | None = None,
        timeout: float | None = None,
    ) -> bytes:
        try:
            done = subprocess.run(
                ["git", *args],
                cwd=self.root,
                input=stdin,
                capture_output=True,
                env=self.env | dict(env or {}),
                timeout=timeout,
            )
        except FileNotFoundError:
            raise PerfgateError("git is not installed, or not on PATH. Install git 2.31 or later.") from None
        except subprocess.TimeoutExpired:
            raise GitError(f"git {args[0]} did not finish within {timeout:g} s") from None
        if done.returncode:
            said = (done.stderr + done.stdout[-500:]).decode(errors="replace").strip()
            raise GitError(f"git {args[0]} failed: {said}")
        return done.stdout

    def text(self, *args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> str:
        return os.fsdecode(self.run(*args, stdin=stdin, env=env)).strip()

    def ask(self, *args: str) -> str | None:
        """The output of a command whose failure just means "no"."""
        try:
            return self.text(*args)
        except GitError:
            return None

    def lookup(self, name: str) -> str | None:
        return self.ask("rev-parse", "--verify", "--quiet", "--end-of-options", name)

    @cached_property
    def common_dir(self) -> Path:
        return Path(self.text("rev-parse", "--path-format=absolute", "--git-common-dir"))

    @property
    def is_shallow(self) -> bool:
        return (self.common_dir / "shallow").exists()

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
        """The contents of many blobs from one process. Missing ones are left out."""
        wanted = list(dict.fromkeys(names))
        if not wanted:
            return {}
        output = self.run("cat-file", "--batch", stdin=b"".join(os.fsencode(name) + b"\n" for name in wanted))
        found, start = {}, 0
        for name in wanted:
            end = output.index(b"\n", start)
            header, start = output[start:end].split(), end + 1
            if header[-1].isdigit():
                size = int(header[-1])
                if header[1] == b"blob":
                    found[name] = output[start : start + size]
                start += size + 1
        return found

    def read(self, tree: str, path: str) -> bytes | None:
        return self.blobs([f"{tree}:{path}"]).get(f"{tree}:{path}")

    def write_blob(self, data: bytes) -> str:
        return self.text("hash-object", "-w", "--stdin", stdin=data)

    def edit_tree(self, tree: str | None, edits: Mapping[str, Entry | None]) -> str:
        """A tree with some paths replaced, or removed for None."""
        with tempfile.TemporaryDirectory(prefix="perfgate-index-") as folder:
            env = {"GIT_INDEX_FILE": f"{folder}/index"}
            self.run("read-tree", tree or "--empty", env=env)
            nothing = Entry("0", "0" * len(tree or ""))
            lines = [
                f"{(entry or nothing).mode} {(entry or nothing).id}\t{path}\0"
                for path, entry in edits.items()
                if entry or tree
            ]
            self.run("update-index", "-z", "--index-info", stdin="".join(lines).encode(), env=env)
            return self.text("write-tree", "--missing-ok", env=env)

    def commit(self, tree: str, message: str, parent: str | None, date: str | None = None) -> str:
        dates = {"GIT_AUTHOR_DATE": date, "GIT_COMMITTER_DATE": date} if date else {}
        parents = ["-p", parent] if parent else []
        return self.text("commit-tree", "--no-gpg-sign", *parents, "-m", message, tree, env=IDENTITY | dates)

    def distance(self, ancestor: str, commit: str) -> int | None:
        """How many commits follow `ancestor`, or None if it is no known ancestor."""
        counts = self.ask("rev-list", "--count", "--left-right", f"{ancestor}...{commit}", "--")
        behind, ahead = map(int, counts.split()) if counts else (1, 0)
        return None if behind else ahead
