"""The options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

FILE = click.Path(dir_okay=False, path_type=Path)
FOLDER = click.Path(file_okay=False, path_type=Path)
FILE_OR_FOLDER = click.Path(path_type=Path)

json_option = click.option(
    "--json", "as_json", is_flag=True, help="Print one JSON document and nothing else."
)
config_option = click.option("--config", type=FILE, help="A config that serves both sides as it is.")
file_argument = click.argument("file", required=False, type=FILE_OR_FOLDER)
branch_option = click.option("--branch", metavar="REV", help="Whose history to read. Default: HEAD's.")
only_option = click.option("--benchmark", "only", metavar="PATTERN", help="Only these; * and ? are wild.")
keywords_option = click.option(
    "-k",
    "keywords",
    metavar="PATTERN",
    multiple=True,
    help="Only the benchmarks with this in their names; * and ? are wild. May be repeated.",
)


def comparison_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """What `check`, `plan` and `run` compare. The names are those of `Local`'s arguments."""
    options = (
        click.option("--base", metavar="REV", help="Default: the merge base with the default branch."),
        click.option("--head", metavar="REV", help="Default: the work tree, with its uncommitted changes."),
        click.option("--all", "full", is_flag=True, help="Measure every benchmark, affected or not."),
        click.option("--scheduled", is_flag=True, help="A full run that also audits skips and judges drift."),
        config_option,
        keywords_option,
    )
    for option in reversed(options):
        command = option(command)
    return command
