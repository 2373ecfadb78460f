"""The difference between two trees, parsed only as far as it is asked for."""

import math
import tomllib
from collections import Counter
from collections.abc import Iterable
from functools import cached_property, lru_cache
from typing import Literal, NamedTuple

from perfgate.changes import definitions, kinds, languages
from perfgate.changes.limits import LARGEST_BUILD_FILE, LARGEST_PARSED, MOST_SURVEYED, MOST_USED
from perfgate.changes.outline import EMPTY, Function, Outline, Statement
from perfgate.changes.python import outline as python
from perfgate.changes.python.edit import Edit
from perfgate.changes.python.source import analyse
from perfgate.changes.trees import Tree
from perfgate.git import Entry, Repository
from perfgate.git.repository import SUBMODULE, SYMLINK
from perfgate.model.plan import Place
from perfgate.model.text import portable

__all__ = ["LARGEST_PARSED", "Diff", "FileChange", "FunctionChange", "is_source", "outline_of"]


class FunctionChange(NamedTuple):
    name: str
    before: Function | None
    after: Function | None

    @property
    def kind(self) -> Literal["added", "deleted", "changed"]:
        return "changed" if self.before and self.after else "added" if self.after else "deleted"

    @property
    def line(self) -> int:
        """The first line that differs, at head if the function is still there."""
        if self.before and self.after:
            old = {mark for mark, _ in self.before.statements}
            return next((line for mark, line in self.after.statements if mark not in old), self.after.line)
        return self.after.line if self.after else self.before.line if self.before else 0

    @property
    def length_change(self) -> float:
        if self.before and self.after:
            return abs(self.after.length - self.before.length) / max(self.before.length, 1)
        return 0.0


class CodeChange(NamedTuple):
    functions: list[FunctionChange]
    added_outside: list[Statement]
    removed_outside: list[Statement]


class FileChange:
    def __init__(self, old_path: str, path: str, before: Entry | None, after: Entry | None) -> None:
        self.old_path = old_path
        self.path = path
        self.before = before
        self.after = after
        self.paths = {old_path, path}
        self.contents: tuple[bytes, bytes] | None = None
        self.limit = ""
        """Why it has not been read, if that is for its size."""
        self._analysed: tuple[CodeChange | None, Edit | None] | None = None

    @property
    def verb(self) -> str:
        if not (self.before and self.after):
            return "was added" if self.after else "was deleted"
        return "changed" if self.path == self.old_path else f"was moved from {self.old_path}"

    @property
    def trouble(self) -> str:
        """Why a source file has no `code`."""
        return self.limit or "cannot be parsed"

    @property
    def in_place(self) -> bool:
        """Edited, as opposed to added, deleted or moved."""
        return bool(self.before and self.after) and self.path == self.old_path

    @cached_property
    def is_link(self) -> bool:
        """A symlink or a submodule, either of which stands for other files."""
        return any(entry and entry.mode in (SYMLINK, SUBMODULE) for entry in (self.before, self.after))

    @cached_property
    def is_source(self) -> bool:
        return not self.is_link and is_source(self.path)

    @property
    def code(self) -> CodeChange | None:
        """What changed in the code, or None for a file that is not source, is unread or does not parse."""
        return self._analysis[0]

    @property
    def python(self) -> Edit | None:
        return self._analysis[1]

    @property
    def _analysis(self) -> tuple[CodeChange | None, Edit | None]:
        if self._analysed is None and self.contents and self.is_source:
            self._analysed = _analysed(self.path, *self.contents)
        return self._analysed or (None, None)

    @property
    def is_cosmetic(self) -> bool:
        """Only comments or formatting changed."""
        return self.contents is not None and self._is_cosmetic

    @cached_property
    def _is_cosmetic(self) -> bool:
        if not (self.in_place and self.contents and self.before and self.after):
            return False
        if self.before.mode != self.after.mode:
            return False
        if self.path.endswith(".toml"):
            before, after = map(_settings, self.contents)
            return before is not None and before == after
        if self.path.endswith((".txt", ".in")) and kinds.is_build_file(self.path):
            return _requirement_lines(self.contents[0]) == _requirement_lines(self.contents[1])
        return self.code is not None and not any(self.code)

    def flux(self, function: FunctionChange | None = None) -> int:
        """The lines added plus the lines deleted, in the file or in one function of it."""
        if self.contents is None or self.is_cosmetic:
            return 0
        before, after = self._lines
        if function:
            before, after = (
                lines[span.line - 1 : span.last_line] if span else []
                for lines, span in ((before, function.before), (after, function.after))
            )
        old, new = Counter(filter(None, before)), Counter(filter(None, after))
        return sum(abs(old[line] - new[line]) for line, _ in old.items() - new.items()) + sum(
            new[line] for line in new.keys() - old.keys()
        )

    @cached_property
    def _lines(self) -> list[list[bytes]]:
        return [list(map(bytes.strip, text.splitlines())) for text in self.contents or ()]

    def place(self, function: FunctionChange) -> Place:
        return Place(self.path, function.line, function.name)


class Diff:
    def __init__(self, repo: Repository, old_tree: str, new_tree: str) -> None:
        self._repo = repo
        self.old, self.new = Tree(repo, old_tree), Tree(repo, new_tree)
        self.files = [] if old_tree == new_tree else _changed_files(repo, old_tree, new_tree)
        self.by_path = {path: file for file in self.files for path in file.paths}
        self._room: float = MOST_USED

    def read(self, files: Iterable[FileChange]) -> list[FileChange]:
        """Fetch, in one go, the blobs of source files that a benchmark uses."""
        wanted = list(files)
        self._room = self._fetch([file for file in wanted if file.is_source], self._room)
        return wanted

    @cached_property
    def sources(self) -> list[FileChange]:
        """Every source file, read as far as the limits allow."""
        found = [file for file in self.files if file.is_source]
        self._fetch(found, MOST_SURVEYED)
        return found

    @cached_property
    def build_files(self) -> list[FileChange]:
        found = [file for file in self.files if any(map(kinds.is_build_file, file.paths))]
        self._fetch([file for file in found if not file.is_link], math.inf)
        return [file for file in found if not file.is_cosmetic]

    @property
    def functions(self) -> list[tuple[FileChange, FunctionChange]]:
        return [(file, function) for file in self.sources if file.code for function in file.code.functions]

    def _fetch(self, files: list[FileChange], room: float) -> float:
        """Read those that fit, and return the room that is left."""
        fitting = []
        for file in dict.fromkeys(file for file in files if file.contents is None):
            sizes = [self._sizes.get(entry.id, 0) for entry in (file.before, file.after) if entry]
            if max(sizes) > (most := LARGEST_PARSED if file.is_source else LARGEST_BUILD_FILE):
                file.limit = f"is over {most // 10**6} MB, too large to analyse"
            elif sum(sizes) > room:
                file.limit = "is not analysed, as the change is too large"
            else:
                room, file.limit = room - sum(sizes), ""
                fitting.append(file)
        blobs = self._repo.blobs(_blobs_of(fitting))
        for file in fitting:
            before, after = (blobs.get(entry.id) if entry else b"" for entry in (file.before, file.after))
            if before is not None and after is not None:
                file.contents = before, after
        return room

    @cached_property
    def _sizes(self) -> dict[str, int]:
        files = [file for file in self.files if file.is_source or any(map(kinds.is_build_file, file.paths))]
        names = "".join(f"{blob}\n" for blob in _blobs_of(files)).encode()
        rows = map(
            str.split, self._repo.text("cat-file", "--batch-check", "--buffer", stdin=names).splitlines()
        )
        return {row[0]: int(row[2]) for row in rows if row[1] == "blob"}


def _blobs_of(files: list[FileChange]) -> list[str]:
    return [entry.id for file in files for entry in (file.before, file.after) if entry]


def is_source(path: str) -> bool:
    return bool(kinds.is_python(path) or definitions.language_of(path) or languages.knows(path))


@lru_cache(maxsize=256)
def outline_of(path: str, source: bytes) -> Outline | None:
    if definitions.language_of(path):
        parsed = definitions.parse(path, source)
        return parsed.outline() if parsed else None
    if not kinds.is_python(path):
        return languages.outline(path, source)
    try:
        return python.outline(analysed) if (analysed := analyse(source)) else None
    except RecursionError:
        return None


@lru_cache(maxsize=256)
def _analysed(path: str, old: bytes, new: bytes) -> tuple[CodeChange | None, Edit | None]:
    """Cached, as the diffs of one check have many edits in common."""
    if not kinds.is_python(path):
        before, after = (outline_of(path, text) if text else EMPTY for text in (old, new))
        return _compare(before, after) if before and after else None, None
    if not ((first := analyse(old)) and (second := analyse(new))):
        return None, None
    edit = Edit(first, second)
    try:
        return _compare(python.outline(first, edit.untouched), python.outline(second, edit.untouched)), edit
    except RecursionError:
        return None, None


def _changed_files(repo: Repository, old_tree: str, new_tree: str) -> list[FileChange]:
    options = ("-r", "-z", "--raw", "--no-abbrev", "--find-renames", "-l1000", "--ignore-submodules=none")
    fields = iter(repo.run("diff-tree", *options, old_tree, new_tree).split(b"\0")[:-1])
    files = []
    for about in fields:
        old_mode, new_mode, old_id, new_id, status = about.decode()[1:].split()
        old_path = portable(next(fields))
        path = portable(next(fields)) if status.startswith("R") else old_path
        before = None if status == "A" else Entry(old_mode, old_id)
        files.append(FileChange(old_path, path, before, None if status == "D" else Entry(new_mode, new_id)))
    return files


def _compare(before: Outline, after: Outline) -> CodeChange:
    if before.whole and before.whole == after.whole:
        return CodeChange([], [], [])
    functions = [
        FunctionChange(name, old, new)
        for name in after.functions | before.functions
        for old, new in [(before.functions.get(name), after.functions.get(name))]
        if not (old and new and old.fingerprint == new.fingerprint)
    ]
    old_marks, new_marks = ([each.fingerprint for each in side.outside] for side in (before, after))
    if old_marks == new_marks:
        # Functions may have only changed places, or something between the definitions differs.
        is_unexplained = not functions and before.whole != after.whole
        return CodeChange(functions, [Statement(after.whole, 1)] * is_unexplained, [])
    old_set, new_set = set(old_marks), set(new_marks)
    added = [each for each in after.outside if each.fingerprint not in old_set]
    removed = [each for each in before.outside if each.fingerprint not in new_set]
    if not (added or removed):
        # The same statements, reordered or repeated: point at the first that is out of step.
        index = next(
            (i for i, pair in enumerate(zip(old_marks, new_marks, strict=False)) if len(set(pair)) > 1), -1
        )
        added, removed = [after.outside[index]], [before.outside[index]]
    return CodeChange(functions, added, removed)


def _settings(source: bytes) -> dict[str, object] | None:
    """A TOML file without perfgate's own table, which is compared as config."""
    try:
        document = tomllib.loads(source.decode("utf-8-sig"))
    except (ValueError, RecursionError):
        return None
    if isinstance(tools := document.setdefault("tool", {}), dict):
        tools.pop("perfgate", None)
    return document


def _requirement_lines(source: bytes) -> list[bytes]:
    lines = (line.partition(b" #")[0].strip() for line in source.splitlines())
    return [line for line in lines if line and not line.startswith(b"#")]
