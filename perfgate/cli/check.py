"""`perfgate check`."""

import sys
from pathlib import Path
from typing import Any, NoReturn

import click

from perfgate.ci.job import Job
from perfgate.ci.local import Local
from perfgate.cli.options import (
    comparison_options,
)
from perfgate.cli.output import (
    fail,
    print_text,
    showing_progress,
)
from perfgate.cli.verdicts import Outputs, folded_option, output_options
from perfgate.gate.interruption import Interrupted
from perfgate.git import Repository


@click.command()
@comparison_options
@click.option("--accept", is_flag=True, help="Accept what regresses, and make head its baseline.")
@folded_option
@output_options
def check(accept: bool, outputs: Outputs, **comparison: Any) -> int:
    """Plan, run and report: the whole gate."""
    local = Local(Repository.find(Path.cwd()), accept=accept, show=outputs.show, **comparison)
    try:
        return Job(local).check(showing_progress()).exit_code
    except Interrupted as interruption:
        _show_decided(interruption, outputs.as_json)


def _show_decided(interruption: Interrupted, as_json: bool) -> NoReturn:
    from perfgate.gate.verdict import row_of
    from perfgate.report.terminal import render_rows

    rows = [row_of(each, interruption.policy) for each in interruption.decided]
    if rows and not as_json:
        print_text(render_rows(rows, sys.stdout.isatty()))
    total = len(rows) + interruption.waiting
    so_far = f" It had decided {len(rows):,} of {total:,} benchmarks, so there is no verdict."
    fail(f"Interrupted.{so_far if rows else ''}", rows)
