"""`perfgate compare`."""

from pathlib import Path

import click

from perfgate.cli.options import (
    FILE,
    FILE_OR_FOLDER,
)
from perfgate.cli.verdicts import Outputs, output_options


@click.command()
@click.argument("old", type=FILE_OR_FOLDER)
@click.argument("new", type=FILE_OR_FOLDER)
@click.option(
    "--threshold",
    metavar="CHANGE",
    help='Such as "10%" or "5 ms". It replaces the top-level one of the config.',
)
@click.option("--higher-is-better", is_flag=True, help="For every metric, whatever its unit suggests.")
@click.option("--config", type=FILE, help="The rules to judge by. Default: the project's, if there is one.")
@output_options
def compare(
    old: Path,
    new: Path,
    threshold: str | None,
    higher_is_better: bool,
    config: Path | None,
    outputs: Outputs,
) -> int:
    """Give the verdict on two result files of a benchmark harness, or two folders of them."""
    from perfgate.compare.files import compare_files

    return outputs.show(compare_files(old, new, config, threshold, higher_is_better))
