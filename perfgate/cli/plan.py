"""`perfgate plan`."""

import sys
from pathlib import Path
from typing import Any

import click

from perfgate.ci.job import Job
from perfgate.ci.local import Local
from perfgate.cli.options import (
    FILE,
    comparison_options,
    json_option,
)
from perfgate.cli.output import (
    print_json,
    print_text,
    withdraw,
)
from perfgate.common import documents
from perfgate.git import Repository


@click.command()
@comparison_options
@click.option(
    "--shards", type=click.IntRange(1, 256), default=1, help="Split the work among at most this many."
)
@click.option("-o", "--output", type=FILE, help="Write the plan here, for `run`.")
@json_option
def plan(shards: int, output: Path | None, as_json: bool, **comparison: Any) -> None:
    """Say which benchmarks a change can affect, and why, without running any."""
    withdraw(output)
    planned = Job(Local(Repository.find(Path.cwd()), **comparison)).plan(shards).plan
    if output:
        documents.write(output, documents.encode(planned))
    if as_json:
        print_json(planned)
    else:
        from perfgate.report.terminal import render_plan

        print_text(render_plan(planned, sys.stdout.isatty()))
