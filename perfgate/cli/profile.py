"""`perfgate profile`."""

from pathlib import Path

import click

from perfgate.ci.job import Job
from perfgate.ci.local import Local
from perfgate.cli.options import (
    config_option,
    json_option,
    keywords_option,
)
from perfgate.cli.output import (
    print_result,
    showing_progress,
)
from perfgate.git import Repository
from perfgate.report.terminal import render_profiles


@click.command()
@click.argument("rev", required=False)
@config_option
@keywords_option
@json_option
def profile(rev: str | None, config: Path | None, keywords: tuple[str, ...], as_json: bool) -> int:
    """Profile every benchmark afresh, at REV or in the work tree, and cache the profiles."""
    job = Job(Local(Repository.find(Path.cwd()), head=rev, config=config, keywords=keywords))
    with showing_progress() as progress:
        profiled = job.profile(progress)
    print_result(profiled, render_profiles, as_json)
    return 2 if any(each.error for each in profiled.benchmarks) else 0
