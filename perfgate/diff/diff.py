"""The difference between two trees, parsed only as far as it is asked for."""

import sys
from collections import Counter
from collections.abc import Iterable, Set
from functools import cached_property

from perfgate.common import documents, inputs
from perfgate.common.text import decoded, portable
from perfgate.diff import kinds, package_json
from perfgate.diff.trees import Tree
from perfgate.errors import PerfgateError
from perfgate.git import Entry, Repository
from perfgate.git.repository import SUBMODULE, SYMLINK
from perfgate.languages.changes import CodeChange, FunctionChange, ParsedChange
from perfgate.languages.limits import MOST_SURVEYED, MOST_TOKENS, MOST_USED, least_tokens, tokens_in
from perfgate.languages.outline import Function
from perfgate.languages.python.edit import Edit
from perfgate.languages.table import change_of, is_python, is_source
from perfgate.model.plan import Place


class FileChange:
    def __init__(
        self, old_path: str, path: str, before: Entry | None, after: Entry | None, newer_python: str
    ) -> None:
        self._newer_python = newer_python
        self.old_path = old_path
        self.path = path
        self.before = before
        self.after = after
        self.paths = {old_path, path}
        self.contents: tuple[bytes, bytes] | None = None
        self.limit = ""
        """Why it could not be read."""

    @property
    def verb(self) -> str:
        if not (self.before and self.after):
            return "was added" if self.after else "was deleted"
        return "changed" if self.path == self.old_path else f"was moved from {self.old_path}"

    @cached_property
    def key(self) -> str:
        """Equal for the same edit of the same file, in whichever diff."""
        return documents.digest([self.old_path, self.path, self.before, self.after])

    @property
    def why_unparsed(self) -> str:
        """Why a source file has no `code`."""
        if is_python(self.path) and not (self.limit or self._newer_python):
            return f"cannot be parsed by perfgate's Python {sys.version_info.major}.{sys.version_info.minor}"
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
        return self._parsed.code if self.contents and self._parsed else None

    @property
    def python(self) -> Edit | None:
        return self._parsed.python if self.contents and self._parsed else None

    @cached_property
    def _parsed(self) -> ParsedChange | None:
        if not (self.contents and self.is_source):
            return None
        parsed = change_of(self.path, *self.contents)
        if not parsed and self._newer_python and is_python(self.path):
            from perfgate.languages.python.reader import compare_with

            return compare_with(self._newer_python, *self.contents)
        return parsed

    @property
    def is_cosmetic(self) -> bool:
        """Only comments, formatting or a package's description of itself changed."""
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
        if package_json.is_known(self.path):
            return package_json.differs_only_in_metadata(self.path, *self.contents)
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
        return sum(abs(old[line] - new[line]) for line in {line for line, _ in old.items() ^ new.items()})

    def edited_lines(self, function: FunctionChange) -> set[int]:
        """Those of a function at head whose text it did not have at base."""
        if self.contents is None or not function.after:
            return set()
        before, after = self._lines
        old = set(before[function.before.line - 1 : function.before.last_line] if function.before else ())
        span = range(function.after.line, min(function.after.last_line, len(after)) + 1)
        return {line for line in span if after[line - 1] not in old}

    def changes_decorators(self, function: FunctionChange) -> bool:
        def decorators(lines: list[bytes], span: Function | None) -> set[bytes]:
            around = lines[max(span.line - 4, 0) : span.line] if span else []
            return {line for line in around if line.startswith(b"@")}

        before, after = self._lines or ([], [])
        return decorators(before, function.before) != decorators(after, function.after)

    @cached_property
    def _lines(self) -> list[list[bytes]]:
        return [list(map(bytes.strip, text.splitlines())) for text in self.contents or ()]

    def place(self, function: FunctionChange) -> Place:
        return Place(self.path, function.line, function.name)


class Diff:
    def __init__(self, repo: Repository, old_tree: str, new_tree: str, newer_python: str = "") -> None:
        """`newer_python` is the project's, and parses the files that perfgate's own cannot."""
        self.repo = repo
        self.old, self.new = Tree(repo, old_tree), Tree(repo, new_tree)
        self.files = [] if old_tree == new_tree else _changed_files(repo, old_tree, new_tree, newer_python)
        self.by_path = {path: file for file in self.files for path in file.paths}
        self._used_allowance, self._survey_allowance = MOST_USED, MOST_SURVEYED
        self._tokens: dict[str, int] = {}

    def among(self, paths: Set[str]) -> list[FileChange]:
        """The changed files that had or have one of these paths, in order of path."""
        return list(dict.fromkeys(self.by_path[path] for path in sorted(self.by_path.keys() & paths)))

    def read(self, files: Iterable[FileChange]) -> list[FileChange]:
        """Fetch, in one go, the blobs of source files that a benchmark uses."""
        wanted = list(dict.fromkeys(files))
        self._used_allowance = self._read_within(
            [file for file in wanted if file.is_source and not file.contents], self._used_allowance
        )
        return wanted

    def read_all(self) -> list[FileChange]:
        """Every file, with the source and build files among them read."""
        return list(dict.fromkeys((*self.build_files, *self.sources, *self.files)))

    @cached_property
    def sources(self) -> list[FileChange]:
        """Every source file, read as far as the limits allow."""
        return self.survey([file for file in self.files if file.is_source])

    def survey(self, sources: list[FileChange]) -> list[FileChange]:
        """Fetch the blobs of source files that no benchmark need use."""
        self._survey_allowance = self._read_within(
            [file for file in sources if not file.contents], self._survey_allowance
        )
        return sources

    @cached_property
    def build_files(self) -> list[FileChange]:
        found = [file for file in self.files if any(map(kinds.is_build_file, file.paths))]
        self.read(found)
        self.read_plain(found)
        return [file for file in found if not file.is_cosmetic]

    def read_plain(self, files: list[FileChange]) -> None:
        """Fetch the blobs of those that are not source code, such as settings."""
        plain = [file for file in files if not (file.is_link or file.is_source or file.contents)]
        if not plain:
            return
        sizes = self.repo.sizes(_blobs_of(plain))
        texts = self.repo.blobs(
            blob for blob in _blobs_of(plain) if sizes.get(blob, 0) <= inputs.METADATA_BYTES
        )
        for file in plain:
            file.contents = _contents(file, texts)

    @cached_property
    def links(self) -> list[FileChange]:
        return [file for file in self.files if file.is_link]

    @property
    def functions(self) -> list[tuple[FileChange, FunctionChange]]:
        return [(file, function) for file in self.sources if file.code for function in file.code.functions]

    def _read_within(self, files: list[FileChange], allowance: int) -> int:
        """Read the source files that fit, and return how many tokens of the allowance are left."""
        # What their sizes alone rule out is never fetched.
        texts = self.repo.blobs(_blobs_of(self._fitting(files, allowance))) if files else {}
        self._tokens |= {blob: tokens_in(text) for blob, text in texts.items()}
        for file in self._fitting([file for file in files if not file.limit], allowance):
            file.contents = _contents(file, texts)
            file.limit = "" if file.contents else "is missing from this clone"
            allowance -= sum(self._token_counts(file))
        return allowance

    def _fitting(self, files: list[FileChange], allowance: int) -> list[FileChange]:
        for file in files:
            counts = self._token_counts(file)
            if max(counts) > MOST_TOKENS:
                file.limit = "is too large to analyse"
            elif sum(counts) > allowance:
                file.limit = "is part of a change too large to analyse"
            else:
                file.limit, allowance = "", allowance - sum(counts)
        return [file for file in files if not file.limit]

    def _token_counts(self, file: FileChange) -> list[int]:
        return [
            self._tokens.get(blob) or least_tokens(self._sizes.get(blob, 0)) for blob in _blobs_of([file])
        ]

    @cached_property
    def _sizes(self) -> dict[str, int]:
        return self.repo.sizes(_blobs_of([file for file in self.files if file.is_source]))


def _blobs_of(files: list[FileChange]) -> list[str]:
    return [entry.id for file in files for entry in (file.before, file.after) if entry]


def _contents(file: FileChange, texts: dict[str, bytes]) -> tuple[bytes, bytes] | None:
    before, after = (texts.get(entry.id) if entry else b"" for entry in (file.before, file.after))
    return None if before is None or after is None else (before, after)


def _changed_files(repo: Repository, old_tree: str, new_tree: str, newer_python: str) -> list[FileChange]:
    options = ("-r", "-z", "--raw", "--no-abbrev", "--find-renames", "-l1000", "--ignore-submodules=none")
    fields = iter(repo.run("diff-tree", *options, old_tree, new_tree).split(b"\0")[:-1])
    files = []
    for about in fields:
        old_mode, new_mode, old_id, new_id, status = about.decode()[1:].split()
        old_path = portable(next(fields))
        path = portable(next(fields)) if status.startswith("R") else old_path
        before = None if status == "A" else Entry(old_mode, old_id)
        after = None if status == "D" else Entry(new_mode, new_id)
        files.append(FileChange(old_path, path, before, after, newer_python))
    return files


def _settings(source: bytes) -> dict[str, object] | None:
    """A TOML file without perfgate's own table, which is compared as config."""
    try:
        document = inputs.parse_toml(source, "It")
    except PerfgateError:
        return None
    if isinstance(tools := document.setdefault("tool", {}), dict):
        tools.pop("perfgate", None)
    return document


def _requirement_lines(source: bytes) -> list[str]:
    lines = (line.partition(" #")[0].strip() for line in decoded(source).splitlines())
    return [line for line in lines if line and not line.startswith("#")]
