"""How the commands that give a verdict show it."""

import sys
from pathlib import Path

import click

from perfgate.cli.output import FILE, print_json, print_text
from perfgate.model import documents
from perfgate.model.report import Report

markdown_option = click.option(
    "--markdown", type=FILE, help="Also write the verdict as Markdown; - prints it."
)


def show(report: Report, as_json: bool, markdown: Path | None) -> int:
    is_markdown_printed = str(markdown) == "-" and not as_json
    if as_json:
        print_json(report)
    elif not is_markdown_printed:
        from perfgate.report.terminal import render_report

        print_text(render_report(report, sys.stdout.isatty()))
    if markdown:
        from perfgate.report.markdown import render

        print_text(render(report)) if is_markdown_printed else documents.write(
            markdown, render(report).encode()
        )
    return report.exit_code


def refuse_two_outputs(as_json: bool, markdown: Path | None) -> None:
    if as_json and str(markdown) == "-":
        raise click.UsageError("--json and `--markdown -` both want standard output. Give --markdown a file.")
