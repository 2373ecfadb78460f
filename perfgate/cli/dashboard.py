"""`perfgate dashboard`."""

from pathlib import Path
from typing import Any

import click

from perfgate.cli.options import (
    FOLDER,
    branch_option,
    config_option,
    file_argument,
    json_option,
    only_option,
)
from perfgate.cli.output import (
    print_json,
    print_text,
    tell,
)
from perfgate.common.text import count, portable
from perfgate.history.loading import load_history


@click.command()
@file_argument
@click.option(
    "-o",
    "--output",
    type=FOLDER,
    default="perfgate-dashboard",
    help="The folder to write. Default: perfgate-dashboard.",
)
@click.option("--url", metavar="URL", help="The repository's web address, for links. Default: origin's.")
@only_option
@branch_option
@config_option
@json_option
def dashboard(file: Path | None, output: Path, url: str | None, as_json: bool, **choice: Any) -> None:
    """Write a static site of the stored history, or of FILE. It works offline, and on GitHub Pages."""
    from perfgate.history.dashboard.publishing import publish

    found = load_history(file, **choice)
    index = portable(str(publish(found, output, url)))
    if as_json:
        sizes = {"series": len(found.tracks), "events": len(found.events)}
        print_json({"version": 1, "written": index, **sizes, "warnings": found.warnings})
        return
    for warning in found.warnings:
        tell(f"Warning: {warning}")
    print_text(f"Wrote {index}: {len(found.tracks):,} series and {count(len(found.events), 'event')}.\n")
