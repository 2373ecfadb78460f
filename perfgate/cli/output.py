"""Standard output holds the result alone. Progress, warnings and errors go to standard error."""

import contextlib
import os
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NoReturn, TypeVar

from perfgate.common import documents
from perfgate.common.progress import Progress
from perfgate.common.progress_log import ProgressLog
from perfgate.errors import PerfgateError, abandon
from perfgate.report.escaping import one_line, printable, without_commands

_OWN_OUTPUT = re.compile(rb'\{"version":\d|### [^\n]*perfgate ')
Document = TypeVar("Document")


def print_result(document: Document, render: Callable[[Document, bool], str], as_json: bool) -> None:
    """`render` is also told whether it writes to a terminal."""
    if as_json:
        print_json(document)
    else:
        print_text(render(document, sys.stdout.isatty()))


def write_or_print(data: bytes, output: Path | None) -> None:
    if output:
        documents.write(output, data)
    else:
        sys.stdout.buffer.write(data)


def print_json(document: object) -> None:
    _print(documents.encode(document) + b"\n")


def print_text(text: str) -> None:
    _print(text.encode(sys.stdout.encoding or "utf-8", "replace"))


def _print(data: bytes) -> None:
    try:
        sys.stdout.buffer.write(data)
        sys.stdout.flush()
    except OSError as error:
        abandon(sys.stdout)
        raise PerfgateError(
            f"Cannot write to standard output: {error.strerror}. Send it to a place with room."
        ) from None


def tell(text: str) -> None:
    try:
        print(without_commands(printable(text)), file=sys.stderr, flush=True)
    except OSError:
        abandon(sys.stderr)


def fail(message: str, benchmarks: Sequence[object] = ()) -> NoReturn:
    tell(f"perfgate error: {message}")
    if "--json" in sys.argv:
        with contextlib.suppress(PerfgateError):
            print_json(
                {"version": 1, "verdict": "error", "error": printable(message), "benchmarks": benchmarks}
            )
    sys.exit(2)


def withdraw(path: Path | None) -> None:
    """Remove an earlier run's output, which could be taken for this one's if this one is cut short."""
    try:
        if not (path and path.is_file()):
            return
        with path.open("rb") as file:
            if not _OWN_OUTPUT.match(file.read(100)):
                return
        if path.is_symlink():
            os.truncate(path, 0)
        else:
            path.unlink()
    except OSError as error:
        raise PerfgateError(f"Cannot replace {path}: {error.strerror}. Choose another path.") from None


class _Warnings(Progress):
    def warn(self, text: str) -> None:
        tell(f"Warning: {text}")


@contextlib.contextmanager
def showing_progress() -> Iterator[Progress]:
    if not sys.stderr.isatty():
        with ProgressLog(lambda line: tell(one_line(line, 300)), _Warnings().warn).running() as log:
            yield log
        return
    from rich import progress as bars
    from rich.console import Console

    columns = (
        bars.BarColumn(20),
        bars.TimeElapsedColumn(),
        bars.TextColumn("{task.description}", markup=False),
    )
    # Redrawn only between runs: a refreshing thread would compete with the benchmark.
    with bars.Progress(*columns, console=Console(stderr=True), transient=True, auto_refresh=False) as bar:
        task = bar.add_task("Starting")

        class Bar(_Warnings):
            def step(self, text: str, done: int = 0, total: int = 0) -> None:
                bar.update(
                    task, description=one_line(text, 100), completed=done, total=total or 1, refresh=True
                )

        yield Bar()
