"""What the commands that lead to a verdict share."""

import functools
import importlib
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import click

from perfgate.cli.options import FILE, json_option
from perfgate.cli.output import print_json, print_text, withdraw
from perfgate.common import documents
from perfgate.git import Repository
from perfgate.model.report import Report
from perfgate.report.links import NO_LINKS, Links


class Outputs(NamedTuple):
    as_json: bool
    markdown: Path | None
    html: Path | None
    folded: Path | None = None

    def show(self, report: Report, links: Links = NO_LINKS) -> int:
        # The files come first: if one cannot be written, the error must be all that is printed.
        from perfgate.report import folded, terminal

        printed = None
        for name, path in (("html", self.html), ("markdown", self.markdown)):
            # Their templates are slow to import, so a check that writes neither does without.
            text = (
                importlib.import_module(f"perfgate.report.{name}").render(report, links=links) if path else ""
            )
            if str(path) == "-":
                printed = text
            elif path:
                documents.write(path, text.encode())
        if self.folded:
            for name, text in folded.files(report).items():
                documents.write(self.folded / name, text.encode())
        if self.as_json:
            print_json(report)
        else:
            print_text(printed or terminal.render_report(report, sys.stdout.isatty(), links))
        return report.exit_code


def _withdrawn(context: click.Context, option: click.Parameter, path: Path | None) -> Path | None:
    withdraw(path)
    return path


_markdown_option = click.option(
    "--markdown", type=FILE, callback=_withdrawn, help="Also write the verdict as Markdown; - prints it."
)
_html_option = click.option(
    "--html", type=FILE, callback=_withdrawn, help="Also write the verdict as one page, with its charts."
)
folded_option = click.option(
    "--folded",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="FOLDER",
    help="Also write the stacks of each regression, for other flame graph viewers.",
)


def output_options(command: Callable[..., int]) -> Callable[..., int]:
    """Gives a command the options that say where its verdict goes, as one argument `outputs`."""

    @functools.wraps(command)
    def with_outputs(**arguments: Any) -> int:
        outputs = Outputs(*(arguments.pop(name, None) for name in Outputs._fields))
        printing = ["--json"] if outputs.as_json else []
        printing += [f"`--{name} -`" for name in ("markdown", "html") if str(getattr(outputs, name)) == "-"]
        if len(printing) > 1:
            raise click.UsageError(
                f"{printing[0]} and {printing[1]} both want standard output. Give {printing[1][1:-3]} a file."
            )
        return command(outputs=outputs, **arguments)

    decorated: Callable[..., int] = json_option(_markdown_option(_html_option(with_outputs)))
    return decorated


def last_results(repo: Repository) -> Path:
    """Where `run` leaves its results for `report`, unless told otherwise."""
    return repo.git_dir / "perfgate" / "results.json"
