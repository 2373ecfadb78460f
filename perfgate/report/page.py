"""Lines and tables, in colour for a terminal and plain for a log."""

import io
import shutil
from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest

from perfgate.common.text import width_of
from perfgate.report.escaping import one_line, printable, without_commands

_STYLES = {
    **dict.fromkeys(("fail", "fails", "error", "regressed", "problem"), "bold red"),
    **dict.fromkeys(("inconclusive", "undecided", "limited", "run", "removed"), "yellow"),
    **dict.fromkeys(("pass", "holds", "improved", "ok"), "green"),
}
_NUMBERS = ("Base", "Head", "Change", "Work", "Functions")


class Page:
    """Text from users goes in as text, never as markup.

    Only a terminal gets rich, which takes long to import and about a millisecond for each row.
    """

    def __init__(self, is_terminal: bool) -> None:
        self._buffer = io.StringIO()
        self._console = None
        if is_terminal:
            from rich.console import Console

            width = shutil.get_terminal_size().columns
            self._console = Console(file=self._buffer, force_terminal=True, width=width, highlight=False)

    def line(self, text: str = "", style_of: str = "") -> None:
        if self._console is None:
            print(printable(text).expandtabs(), file=self._buffer)
            return
        from rich.text import Text

        self._console.print(Text(printable(text), _STYLES.get(style_of, "")), soft_wrap=True)

    def warn(self, warnings: Iterable[str]) -> None:
        for warning in warnings:
            self.line(f"\nWarning: {warning}", "inconclusive")

    def table(self, titles: Sequence[str], rows: Iterable[Sequence[str]], longest_cell: int = 300) -> None:
        """Each row is coloured by the first word of its first cell."""
        cells = [[one_line(each, longest_cell) for each in row] for row in rows]
        if self._console is None:
            header = [list(titles)] if any(titles) else []
            self._buffer.writelines(_aligned(titles, header + cells))
            return
        from rich.table import Table
        from rich.text import Text

        table = Table(box=None, pad_edge=False, show_header=any(titles))
        for title in titles:
            is_number = title in _NUMBERS
            table.add_column(
                title, justify="right" if is_number else "left", overflow="fold", no_wrap=is_number
            )
        for first, *rest in cells:
            table.add_row(Text(first, _STYLES.get(first.partition(" ")[0], "")), *map(Text, rest))
        self._console.print(table)

    def __str__(self) -> str:
        return without_commands(
            "".join(line.rstrip() + "\n" for line in self._buffer.getvalue().splitlines())
        )


def _aligned(titles: Sequence[str], rows: list[list[str]]) -> Iterator[str]:
    widths = [max(map(width_of, column)) for column in zip_longest(*rows, fillvalue="")]
    for row in rows:
        gaps = (" " * (width - width_of(cell)) for cell, width in zip(row, widths, strict=False))
        parts = zip(titles, row, gaps, strict=False)
        yield "  ".join(gap + cell if title in _NUMBERS else cell + gap for title, cell, gap in parts) + "\n"
