"""From a position in a script that V8 ran to the place in the repository that it came from."""

import bisect
import itertools
import os
import re
import threading
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from perfgate.languages.definitions import Definition
from perfgate.languages.table import is_javascript
from perfgate.tracers.coverage import Sources
from perfgate.tracers.node import source_maps
from perfgate.tracers.node.copies import Copies
from perfgate.tracers.node.reports import ParsedScript
from perfgate.tracers.node.source_maps import Position, SourceMap
from perfgate.workspace.side import Side

_LINE_BREAK = re.compile("\r\n|[\n\r\u2028\u2029]")
_DEEPEST_CHAIN = 4


class Origin(NamedTuple):
    path: str
    line: int
    function: Definition | None = None
    """The innermost one whose body holds the place."""


class Script:
    """The places of one script. Offsets count UTF-16 units, as V8's do."""

    def __init__(self, text: str, start_column: int) -> None:
        ends = [0, *(each.end() for each in _LINE_BREAK.finditer(text)), len(text)]
        lengths = (_units(text[start:end]) for start, end in itertools.pairwise(ends))
        *self._starts, self.length = itertools.accumulate(lengths, initial=0)
        self._starts[0] = self.wrapper_length = max(-start_column, 0)
        self.is_mapped = False
        self.offsets: list[int] = []
        self.origins: list[Origin | None] = []
        """Of the code at each of the offsets. None where it is not the repository's."""
        self.by_function: set[str] = set()
        """The tracked files of which it can be told which functions ran."""
        self.whole: set[str] = set()
        """The other files of the checkout that went into it."""
        self.explained: set[str] = set()
        """The products of the build that it was traced through."""

    def offset(self, position: Position) -> int:
        return self._starts[min(position.row, len(self._starts) - 1)] + position.column

    def origins_on_row(self, row: int) -> list[Origin]:
        first, end = (
            bisect.bisect_left(self.offsets, self._starts[at] if at < len(self._starts) else self.length)
            for at in (row, row + 1)
        )
        return list(filter(None, self.origins[first:end]))

    def origin_of_function(self, offset: int, end: int | None = None) -> Origin | None:
        """Of one that starts here. Wrappers and helpers that a tool added have none."""
        if offset < self.wrapper_length:
            return None
        row = bisect.bisect_right(self._starts, offset) - 1
        index = bisect.bisect_left(self.offsets, offset if self.is_mapped else self._starts[row])
        line_end = self._starts[row + 1] if row + 1 < len(self._starts) else self.length
        if index < len(self.offsets) and self.offsets[index] < min(line_end, end or line_end):
            return self.origins[index]
        # Some maps tell only where each line starts.
        return (
            self.origins[index - 1]
            if row and index and self.offsets[index - 1] >= self._starts[row]
            else None
        )


class Scripts:
    """Those of one side. Many processes load the same ones, so each is read once."""

    def __init__(self, sources: Sources) -> None:
        self.sources = sources
        self.lock = threading.Lock()
        """For parallel workers. Two must not parse one file, as definitions are compared by identity."""
        self._copies = Copies(sources)
        self.name = cache(self._name)
        self._script = cache(self._new_script)
        self._lines = cache(self._lines_of)
        self._map_of_product = cache(self._map_linked_from)

    @staticmethod
    def of(side: Side) -> "Scripts":
        return side.once(Scripts, lambda: Scripts(Sources.of(side)))

    def _name(self, url: str) -> str | None:
        """A file of the checkout, unless it belongs to an installed package."""
        path = source_maps.path_of(url)
        name = self.sources.name(path) or self.sources.name(path.partition("?")[0])
        return name and self._copies.original(name)

    def script(self, parsed: ParsedScript) -> Script | None:
        name = self.name(parsed.url)
        return self._script(name, parsed.text, parsed.start_column) if name else None

    def _new_script(self, name: str, text: str | None, start_column: int) -> Script:
        text = self._text(name) if text is None else text
        script = Script(text, start_column)
        if self._is_readable(name) and self._keeps_positions(name, text):
            script.by_function.add(name)
            for row in range(len(self._lines(name))):
                script.offsets.append(script.offset(Position(row, 0)))
                script.origins.append(Origin(name, row + 1))
        elif source_map := source_maps.linked_from(text, str(self.sources.side.root / name)):
            script.is_mapped = True
            names = self._take_in(script, name, source_map, _DEEPEST_CHAIN)
            for mapping in source_map.mappings:
                script.offsets.append(script.offset(mapping.generated))
                script.origins.append(self._origin(script, names[mapping.source], mapping.original))
        if name not in script.by_function | script.explained:
            script.whole.add(name)
        return script

    def _take_in(self, script: Script, generated: str, source_map: SourceMap, depth: int) -> list[str | None]:
        """Sort a map's sources into the script's sets, and return their names."""
        names = self._source_names(source_map)
        for name, content in zip(names, source_map.contents, strict=True):
            if not name:
                continue
            is_as_on_disk = content is None or self._keeps_positions(name, content)
            if self._is_readable(name) and is_as_on_disk:
                script.by_function.add(name)
            elif depth and name not in self.sources.tracked and (further := self._map_of_product(name)):
                self._take_in(script, name, further, depth - 1)
            else:
                script.whole.add(name)
        is_product = generated not in self.sources.tracked and generated not in names
        # A source that cannot be found may be any file of the repository.
        if is_product and all(
            name or _is_foreign(path) for name, path in zip(names, source_map.sources, strict=True)
        ):
            script.explained |= {generated, self.name(source_map.file) or generated}
        elif is_product:
            script.whole.add(generated)
        return names

    def _source_names(self, source_map: SourceMap) -> list[str | None]:
        return [self.name(path) for path in source_map.sources]

    def _origin(
        self, script: Script, name: str | None, at: Position, depth: int = _DEEPEST_CHAIN
    ) -> Origin | None:
        if name in script.by_function:
            return Origin(name, at.row + 1, next(self._functions_around(name, at), None))
        if not (name and depth and name in script.explained and (further := self._map_of_product(name))):
            return None
        index = bisect.bisect_right(further.mappings, at, key=lambda each: each.generated) - 1
        if index < 0 or (mapping := further.mappings[index]).generated.row != at.row:
            return None
        return self._origin(script, self.name(further.sources[mapping.source]), mapping.original, depth - 1)

    def _functions_around(self, name: str, at: Position) -> Iterator[Definition]:
        parsed, lines = self.sources.parsed(name), self._lines(name)
        if not parsed or not 0 <= at.row < len(lines):
            return
        before = lines[at.row].encode("utf-16-le")[: 2 * at.column] if not lines[at.row].isascii() else None
        point = at.row, at.column if before is None else len(before.decode("utf-16-le", "replace").encode())
        # Tools map what they put around a function to its braces.
        if lines[at.row].encode()[point[1] : point[1] + 1] in (b"{", b"}"):
            return
        for each in parsed.at(at.row + 1):
            if each.body_span and each.body_span[0] <= point < each.body_span[1]:
                yield each

    def _map_linked_from(self, name: str) -> SourceMap | None:
        return source_maps.linked_from(self._text(name), str(self.sources.side.root / name))

    def _is_readable(self, name: str) -> bool:
        """Whether a file's definitions are known, and V8 counts its lines as they do."""
        if not (name in self.sources.tracked and is_javascript(name) and self.sources.parsed(name)):
            return False
        return len(self._lines(name)) == self._text(name).count("\n") + 1

    def _keeps_positions(self, name: str, text: str) -> bool:
        """Node blanks out types, and adds a comment at the end. Vite blanks out a link to a map."""
        own, given = self._lines(name), _LINE_BREAK.split(text.removeprefix("\ufeff"))
        is_only_extended = len(given) >= len(own) and all(
            not line or line.startswith("//#") for line in given[len(own) :]
        )
        return is_only_extended and all(map(_is_alike, own, given))

    def _text(self, name: str) -> str:
        return (self.sources.side.root / name).read_bytes().decode("utf-8-sig", "replace")

    def _lines_of(self, name: str) -> list[str]:
        return _LINE_BREAK.split(self._text(name))


def _is_alike(written: str, given: str) -> bool:
    """The same line, or one in which some characters became blanks, or the `;` and `)` that Node puts in."""
    if written == given:
        return True
    return _units(written) == _units(given) and set(given) - set(written) <= set(" ;)\xa0\u2002\ufeff")


def _is_foreign(path: str) -> bool:
    """Whether a source is an installed package's or a bundler's own."""
    return "/node_modules/" in path or bool(re.search(r"\0|/webpack/|[<:]", path)) or os.path.isdir(path)


def _units(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode("utf-16-le", "surrogatepass")) // 2
