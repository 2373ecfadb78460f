"""From the lines that ran to every definition behind them, in the languages that have `definitions`."""

import fnmatch
import posixpath
import re
from collections.abc import Collection, Iterable
from typing import NamedTuple

from perfgate.languages.definitions import Definition, is_header
from perfgate.model.profile import Reach
from perfgate.tracers.coverage import Coverage, Sources

Located = tuple[str, Definition]


class Index:
    """The definitions in some files, by the names that they give."""

    def __init__(self, sources: Sources, paths: Iterable[str]) -> None:
        self.sources = sources
        self.files = {path: parsed for path in paths if (parsed := sources.parsed(path))}
        self.by_word: dict[str, list[Located]] = {}
        included = set()
        for path, parsed in self.files.items():
            for each in parsed.definitions:
                for word in each.defines:
                    self.by_word.setdefault(word, []).append((path, each))
                included.update(re.findall(r'^#\s*include\s*["<](?:.*/)?(.*)[">]', each.name))
        self.shared = {path for path in self.files if is_header(path) or posixpath.basename(path) in included}
        """The files whose text becomes part of others."""


class MachineCode(NamedTuple):
    """What a program's symbols tell of functions that left no lines, each by its bare name."""

    idle: Collection[str]
    """They have code of their own, which did not run."""
    merged: Collection[str]
    """They share code that ran."""


class Uses:
    """`unseen` files were not instrumented. With a `machine`, an optimiser may have removed calls."""

    def __init__(
        self,
        index: Index,
        coverage: Coverage,
        *,
        unseen: Collection[str] = (),
        machine: MachineCode | None = None,
    ) -> None:
        self._index = index
        self._coverage = coverage
        self._unseen = unseen
        self._machine = machine
        self._live: set[Definition] = set()
        self._waiting: list[Located] = []
        self._followed: set[tuple[str, str, bool, bool]] = set()
        self._skeletons: set[bytes] = set()
        self.reach = Reach(functions={path: set() for path in index.shared if not is_header(path)})
        ran = [
            (path, each)
            for path, lines in coverage.ran.items()
            if path in index.files
            for each in {each for line in lines for each in index.files[path].at(line)}
        ]
        for path, each in ran:
            self._use(path, each, has_run=True)
        self._ran = {each for _, each in ran}
        if machine:
            self._skeletons = {each.skeleton for each in self._ran if each.kind == "function"}
            for name in machine.merged:
                self.use_named(name)

    def use_named(self, name: str, paths: Collection[str] | None = None) -> None:
        for path, each in self._index.by_word.get(name, ()):
            if paths is None or path in paths:
                self._use(path, each, has_run=True)

    def use_actions(self, path: str) -> None:
        """The file is loaded."""
        self.reach.functions.setdefault(path, set())
        if path not in self._index.files:
            return
        for each in self._index.files[path].definitions:
            if each.kind == "action":
                self._use(path, each)

    def follow(self) -> Reach:
        while self._waiting:
            path, each = self._waiting.pop()
            idle = self._coverage.idle.get(path, set()) if each in self._ran else set()
            for line, words in each.mentions.items():
                # Optimised code shares instructions between lines, so an idle line's constants still count.
                if line not in idle or self._machine:
                    calls = each.always_calls(line) if self._machine else set()
                    mentioned = words if each.kind == "function" else words - each.defines
                    for word in mentioned:
                        self._mention(word, path, line not in idle, word in calls)
        return self.reach

    def _use(self, path: str, each: Definition, *, has_run: bool = False) -> None:
        if each in self._live:
            return
        self._live.add(each)
        self._waiting.append((path, each))
        functions = self.reach.functions.setdefault(path, set())
        if each.kind == "function" and has_run:
            functions.add(each.name)
        elif each.kind == "function":
            self.reach.names.setdefault(path, set()).add(each.name)
        elif has_run:
            self.reach.words |= each.defines
            names = self.reach.names.setdefault(path, set())
            if each.name:
                names.add(each.name)

    def _mention(self, word: str, path: str, may_run: bool, is_called: bool) -> None:
        if (word, path, may_run, is_called) in self._followed:
            return
        self._followed.add((word, path, may_run, is_called))
        index = self._index
        if "*" in word:
            self.reach.word_patterns.add(word)
            names = fnmatch.filter(index.by_word, word)
        else:
            self.reach.words.add(word)
            names = [word]
        for name in names:
            for home, each in index.by_word.get(name, ()):
                is_near = home == path or home in index.shared
                # A macro from a header may name what is private to a file that uses it.
                if each.is_private and not (is_near or (path in index.shared and home in self._coverage.ran)):
                    continue
                if each.kind != "function":
                    self._use(home, each)
                elif home in self._unseen:
                    self._use(home, each, has_run=True)
                elif may_run and self._may_have_vanished(
                    name, each, is_near or home.endswith(".rs"), is_called
                ):
                    self._use(home, each)

    def _may_have_vanished(self, name: str, function: Definition, is_visible: bool, is_called: bool) -> bool:
        """Whether a function may have done its part without a line of it being seen to run."""
        if not self._machine or function in self._live:
            return False
        if function.can_vanish:
            return is_visible or not function.callees
        if not is_visible or name in self._machine.idle:
            return False
        return is_called or function.skeleton in self._skeletons
