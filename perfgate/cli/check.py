"""`perfgate check`."""

import sys
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

import click

from perfgate.ci.job import Job
from perfgate.ci.local import Local
from perfgate.cli.options import (
    comparison_options,
    json_option,
)
from perfgate.cli.output import (
    fail,
    print_text,
    showing_progress,
)
from perfgate.cli.verdicts import markdown_option, refuse_two_outputs, show
from perfgate.gate.interruption import Interrupted
from perfgate.git import Repository
from perfgate.model.config import Config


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
    job = Job(local)
    selector = job.plan()
    try:
        return job.check(showing_progress(), selector).exit_code
    except Interrupted as interruption:
        _show_decided(interruption, selector.setup.policy, as_json)


def _show_decided(interruption: Interrupted, policy: Config, as_json: bool) -> NoReturn:
    from perfgate.gate.verdict import row_of
    from perfgate.report.terminal import render_rows

    rows = [row_of(each, policy) for each in interruption.decided]
    if rows and not as_json:
        print_text(render_rows(rows, sys.stdout.isatty()))
    total = len(rows) + interruption.waiting
    so_far = f" It had decided {len(rows):,} of {total:,} benchmarks, so there is no verdict."
    fail(f"Interrupted.{so_far if rows else ''}", rows)
