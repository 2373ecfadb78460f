"""`perfgate changes`."""

from pathlib import Path
from typing import Any

import click

from perfgate.cli.options import (
    branch_option,
    config_option,
    file_argument,
    json_option,
    only_option,
)
from perfgate.cli.output import (
    print_result,
)
from perfgate.common import quantities
from perfgate.history.loading import load_history


def _percentage(_: click.Context, __: click.Parameter, text: str | None) -> float:
    try:
        return quantities.fraction(text) if text else 0.0
    except quantities.BadQuantity as error:
        raise click.BadParameter(error.wanted) from None


@click.command()
@file_argument
@only_option
@click.option(
    "--min-change", callback=_percentage, metavar="PERCENT", help="Leave out smaller ones, as in 2%."
)
@branch_option
@config_option
@json_option
def changes(file: Path | None, min_change: float, as_json: bool, **choice: Any) -> None:
    """Find the lasting changes in the stored history, or in FILE.

    FILE is CSV, github-action-benchmark's data.js, or asv's results folder.
    """
    from perfgate.history.wording import render_changes

    found = load_history(file, **choice).changes(min_change)
    print_result(found, render_changes, as_json)
