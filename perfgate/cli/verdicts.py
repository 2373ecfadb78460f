"""What the commands that lead to a verdict share."""

import sys
from pathlib import Path

import click

from perfgate.cli.options import FILE
from perfgate.cli.output import print_json, print_text, withdraw
from perfgate.common import documents
from perfgate.git import Repository
from perfgate.model.report import Report


def _withdrawn(context: click.Context, option: click.Parameter, path: Path | None) -> Path | None:
    withdraw(path)
    return path


markdown_option = click.option(
    "--markdown", type=FILE, callback=_withdrawn, help="Also write the verdict as Markdown; - prints it."
)


def show(report: Report, as_json: bool, markdown: Path | None) -> int:
    # The file comes first: if it cannot be written, the error must be all that is printed.
    if markdown:
        from perfgate.report.markdown import render

        if str(markdown) == "-":
            print_text(render(report))
            return report.exit_code
        documents.write(markdown, render(report).encode())
    if as_json:
        print_json(report)
    else:
        from perfgate.report.terminal import render_report

        print_text(render_report(report, sys.stdout.isatty()))
    return report.exit_code


def last_results(repo: Repository) -> Path:
    """Where `run` leaves its results for `report`, unless told otherwise."""
    return repo.git_dir / "perfgate" / "results.json"


def refuse_two_outputs(as_json: bool, markdown: Path | None) -> None:
    if as_json and str(markdown) == "-":
        raise click.UsageError("--json and `--markdown -` both want standard output. Give --markdown a file.")
