"""`perfgate bisect`."""

from pathlib import Path

import click

from perfgate.cli.options import (
    branch_option,
    config_option,
    json_option,
)
from perfgate.cli.output import (
    print_result,
    showing_progress,
)


@click.command()
@click.argument("what", metavar="EVENT|A..B")
@click.option(
    "--benchmark", "only", metavar="NAME", help="Default: the event's largest change, or the only one."
)
@click.option("--metric", metavar="NAME", help="Default: the event's, or one that moved.")
@branch_option
@config_option
@json_option
def bisect(
    what: str, only: str | None, metric: str | None, branch: str | None, config: Path | None, as_json: bool
) -> int:
    """Find the commit behind an event, or behind a change in a range, by paired measurement.

    An event is labelled by the result. Exits with 2 if the ends of the range could not be told apart.
    """
    from perfgate.history.bisection.command import bisect_and_label
    from perfgate.history.bisection.wording import render_bisection

    with showing_progress() as progress:
        found = bisect_and_label(what, only, metric, branch, config, progress)
    print_result(found, render_bisection, as_json)
    return 2 if found.outcome == "inconclusive" else 0
