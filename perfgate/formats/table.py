"""Reading a table as spreadsheets save it."""

import csv
import io
import itertools
import re
from collections.abc import Callable, Iterable
from functools import cached_property
from pathlib import Path

from perfgate.errors import PerfgateError
from perfgate.model.text import decoded

Line = tuple[int, list[str]]
"""A row's number in the file, and its cells."""
MAX_LINES_ABOVE = 10_000
_PLAIN = re.compile(r"\d+(\.(\d{1,2}|\d{4,}))?")
_SURE_DECIMAL = {
    mark: re.compile(
        rf"[-+]?(0?\{mark}\d+|\d{{4,}}\{mark}\d+|[\d.,]*\d\{mark}(\d{{1,2}}|\d{{4,}}|\d+e[-+]?\d+)|\d+(\{other}\d{{3}})+\{mark}\d+)"
    )
    for mark, other in (".,", ",.")
}


def read_table(path: Path, is_header: Callable[[list[str]], bool]) -> tuple[list[str], list[Line]] | None:
    """The header and the rows under it, or None if no line is a header."""
    try:
        data = path.read_bytes()
    except OSError as error:
        raise PerfgateError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    if data.startswith((b"PK\3\4", b"\xd0\xcf\x11\xe0", b"\x1f\x8b")):
        raise PerfgateError(f"{path} is a workbook or an archive. Save or unpack it as CSV.")
    return parse_table(decoded(data), str(path), is_header)


def parse_table(
    text: str, origin: str, is_header: Callable[[list[str]], bool]
) -> tuple[list[str], list[Line]] | None:
    """As `read_table`. What stands above the header may be anything, such as a title or a log."""
    lines = io.StringIO(text, newline=None)
    for offset, line in enumerate(itertools.islice(lines, MAX_LINES_ABOVE), 1):
        for separator in ",;\t|" if len(line) < csv.field_size_limit() else "":
            header = [
                cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))
            ]
            if is_header(header):
                reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
                try:
                    rows = [(offset + reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
                except csv.Error as error:
                    raise PerfgateError(
                        f"{origin}, row {offset + reader.line_num}: {error}. Check its quotes."
                    ) from None
                return header, [
                    (n, row) for n, row in rows if any(row) and row != header and not row[0].startswith("#")
                ]
    return None


class Numbers:
    """Reads numbers by the decimal mark that the whole file shows."""

    def __init__(self, cells: Iterable[str]) -> None:
        self._cells = list(cells)

    @cached_property
    def _marks(self) -> set[str]:
        bare = {_bare(cell) for cell in self._cells}
        return {mark for mark, pattern in _SURE_DECIMAL.items() if any(map(pattern.fullmatch, bare))}

    def read(self, cell: str, *, is_count: bool) -> float:
        """Raises ValueError with the cause."""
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
    return re.sub(r'^="(.*)"$', r"\1", cell).removeprefix("'")
