"""Reading a table as spreadsheets save it."""

import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from perfgate.common.text import count
from perfgate.formats.source import Source

Line = tuple[int, list[str]]
"""A row's number in the file, and its cells."""
MOST_LINES_ABOVE = 10_000
LONGEST_NUMBER = 100
MANGLED_HASH = re.compile(r"\d([.,]\d+)?E\+\d+")
"""What a spreadsheet makes of a commit id that looks like a number."""
NO_VALUE = re.compile(r"[-+]?(nan|inf(inity)?)|n/?a|null|none|[-\u2013\u2014]?|#[a-z/0]+[!?]?", re.IGNORECASE)
_LINE = re.compile(r".*\n|.+")
_PLAIN = re.compile(r"\d+(\.(\d{1,2}|\d{4,}))?")
_SURE_DECIMAL = {
    mark: re.compile(
        rf"[-+]?(0?\{mark}\d+|\d{{4,}}\{mark}\d+|[\d.,]*\d\{mark}(\d{{1,2}}|\d{{4,}}|\d+e[-+]?\d+)|\d+(\{other}\d{{3}})+\{mark}\d+)"
    )
    for mark, other in (".,", ",.")
}


class Table(NamedTuple):
    source: Source
    header: list[str]
    lines: Iterable[Line]

    def refuse_twins(self, columns: Iterable[str]) -> None:
        """`columns` are the titles that matter, as the reader understands them."""
        for column, times in Counter(filter(None, columns)).items():
            if times > 1:
                raise self.source.error(f"two columns hold the '{column}'. Remove one.")

    def refuse_ragged(self, needed: int) -> None:
        """Each row must have this many cells, and none beyond the header's."""
        for line, cells in self.lines:
            if len(cells) < needed or any(cells[len(self.header) :]):
                raise self.source.error(
                    f"the row has {count(len(cells), 'cell')}, and the header {len(self.header)}. "
                    "Look for a cut-off line, or a comma outside quotes.",
                    line,
                )


def find_table(source: Source, is_header: Callable[[list[str]], bool]) -> Table | None:
    """What stands above the header may be anything, such as a title or a log."""
    source.check_lines()
    text = source.text.replace("\0", "")  # Fixed-width exports pad with it.
    for number, line in enumerate(itertools.islice(_LINE.finditer(text), MOST_LINES_ABOVE), 1):
        if len(line[0]) >= csv.field_size_limit():
            continue
        for separator in ",;\t|":
            header = [
                cell.strip()
                for cell in next(csv.reader([line[0]], delimiter=separator, skipinitialspace=True))
            ]
            if is_header(header):
                return Table(source, header, _Rows(source, text, (number, line.end()), separator, header))
    return None


@dataclass
class _Rows:
    """They are parsed anew for each pass, since all of them would take thirty times the size of the file."""

    source: Source
    text: str
    start: tuple[int, int]
    """The header's line, and where it ends in the text."""
    separator: str
    header: list[str]

    def __iter__(self) -> Iterator[Line]:
        above, position = self.start
        lines = map(re.Match.group, _LINE.finditer(self.text, position))
        reader = csv.reader(lines, delimiter=self.separator, skipinitialspace=True)
        try:
            for row in reader:
                if _is_data(cells := list(map(str.strip, row)), self.header):
                    yield above + reader.line_num, cells
        except csv.Error as error:
            raise self.source.error(f"{error}. Check the row's quotes.", above + reader.line_num) from None

    def __bool__(self) -> bool:
        return any(self)


def _is_data(cells: list[str], header: list[str]) -> bool:
    """Not a blank, the header again, a comment, or the fence of a table that was pasted from Markdown."""
    return any(cells) and cells != header and not cells[0].startswith("#") and cells != ["```"]


def squeezed(title: str) -> str:
    """One spelling for `Top Chg`, `top-chg` and `top_chg`."""
    return re.sub(r"[\W_]", "", title.lower())


class Numbers:
    """Reads numbers by the decimal mark that the whole file shows."""

    def __init__(self, cells: Iterable[str]) -> None:
        self._cells = cells
        """They are read only if a number turns out to be ambiguous."""

    @cached_property
    def _marks(self) -> set[str]:
        bare = (_bare(cell) for cell in self._cells if len(cell) <= LONGEST_NUMBER)
        return {mark for cell in bare for mark, pattern in _SURE_DECIMAL.items() if pattern.fullmatch(cell)}

    def read(self, cell: str, *, is_count: bool) -> float:
        """Raises ValueError with the cause."""
        if len(cell) > LONGEST_NUMBER:
            raise ValueError(f"has over {LONGEST_NUMBER} characters; check the row's quotes")
        if _PLAIN.fullmatch(cell):
            return float(cell)
        text = _bare(cell)
        if re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", text):
            mark = text[-4]
            if is_count and not text.endswith("000"):
                text = text.replace(mark, "")
            elif len(self._marks) == 1 or (mark == "." and not self._marks):
                text = text if mark in (self._marks or ".") else text.replace(mark, "")
            else:
                raise ValueError(
                    "could be a decimal or a thousand; save the file without thousands separators"
                )
        elif re.fullmatch(r"[1-9]\d{0,2}([.,]\d{3})+([.,]\d+)?", text) and len(re.findall("[.,]", text)) > 1:
            text = text.replace(re.findall("[.,]", text)[0], "")
        if not re.fullmatch(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d{1,2})?", text):
            raise ValueError("is not a number" if text else "is empty; write 0 if nothing changed")
        return float(text.replace(",", ".")) / (100 if "%" in cell else 1)


def _bare(cell: str) -> str:
    return re.sub(r"[\s'\u2019%]", "", cell.lower()).replace("\u2212", "-")


def write_table(header: list[str], rows: Iterable[Iterable[object]]) -> bytes:
    """Text that a spreadsheet would take for a formula gets a leading apostrophe."""
    buffer = io.StringIO()
    writer = csv.writer(buffer, lineterminator="\n")
    for row in (header, *rows):
        writer.writerow(
            "'" + c if isinstance(c, str) and c.startswith(tuple("=+-@\t\r'")) else c for c in row
        )
    return buffer.getvalue().encode()


def as_text(cell: str) -> str:
    """Undo the apostrophe of `write_table`, and a spreadsheet's own ways to force text."""
    return re.sub(r'^="(.*)"$', r"\1", cell).removeprefix("'") if cell.startswith(("=", "'")) else cell
