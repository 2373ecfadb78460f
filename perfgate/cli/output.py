"""Standard output holds the result alone. Progress, warnings and errors go to standard error."""

import contextlib
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NoReturn

import click

from perfgate.measure.progress import Progress
from perfgate.model import documents
from perfgate.report.escaping import one_line, printable, without_commands

FILE = click.Path(dir_okay=False, path_type=Path)
Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]

json_option = click.option(
    "--json", "as_json", is_flag=True, help="Print one JSON document and nothing else."
)
config_option = click.option("--config", type=FILE, help="A config that serves both sides as it is.")


def print_json(document: object) -> None:
    sys.stdout.buffer.write(documents.encode(document) + b"\n")
    sys.stdout.flush()


def print_text(text: str) -> None:
    sys.stdout.buffer.write(text.encode(sys.stdout.encoding or "utf-8", "replace"))
    sys.stdout.flush()


def tell(text: str) -> None:
    print(without_commands(printable(text)), file=sys.stderr, flush=True)


def fail(message: str) -> NoReturn:
    tell(f"perfgate error: {message}")
    if "--json" in sys.argv:
        print_json({"version": 1, "verdict": "error", "error": printable(message), "benchmarks": []})
    sys.exit(2)


class _Warnings(Progress):
    def warn(self, text: str) -> None:
        tell(f"Warning: {text}")


@contextlib.contextmanager
def showing_progress() -> Iterator[Progress]:
    if not sys.stderr.isatty():
        yield _Warnings()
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
