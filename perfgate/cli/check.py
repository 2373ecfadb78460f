"""`perfgate check`."""

from functools import partial
from pathlib import Path
from typing import Any

import click

from perfgate.ci.job import Job
from perfgate.ci.local import Local
from perfgate.cli.options import (
    comparison_options,
    json_option,
)
from perfgate.cli.output import (
    showing_progress,
)
from perfgate.cli.verdicts import markdown_option, refuse_two_outputs, show
from perfgate.git import Repository


@click.command()
@comparison_options
@click.option("--accept", is_flag=True, help="Accept what regresses, and make head its level.")
@json_option
@markdown_option
def check(accept: bool, as_json: bool, markdown: Path | None, **comparison: Any) -> int:
    """Plan, run and report: the whole gate."""
    refuse_two_outputs(as_json, markdown)
    local = Local(
        Repository.find(Path.cwd()),
        accept=accept,
        show=partial(show, as_json=as_json, markdown=markdown),
        **comparison,
    )
    return Job(local).check(showing_progress()).exit_code
