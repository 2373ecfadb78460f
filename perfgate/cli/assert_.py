"""`perfgate assert`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, get_args

import click

from perfgate.cli.options import (
    FILE,
    json_option,
)
from perfgate.cli.output import (
    print_result,
    showing_progress,
    tell,
)
from perfgate.git import Repository
from perfgate.model.assertion import DEFAULT_INTERPRETATION, MOST_ALPHA, USUAL_ALPHA, Interpretation


@click.command("assert")
@click.argument("formula")
@click.option(
    "--results",
    "files",
    metavar="[REV=]FILE",
    multiple=True,
    help="Read the samples from a result file or folder, and measure nothing. May be repeated.",
)
@click.option(
    "--interpretation",
    type=click.Choice(get_args(Interpretation)),
    default=DEFAULT_INTERPRETATION,
    show_default=True,
    help="How samples decide a comparison.",
)
@click.option(
    "--alpha",
    type=click.FloatRange(0, MOST_ALPHA, min_open=True),
    default=USUAL_ALPHA,
    show_default=True,
    help="The level of the one-sided tests.",
)
@click.option("--seed", type=click.IntRange(0), default=0, help="The bootstrap's seed.")
@click.option(
    "--runs", type=click.IntRange(2, 10_000), help="Measure this many runs. Default: until decided."
)
@click.option(
    "--base", metavar="REV", help="What @base means. Default: the merge base with the default branch."
)
@click.option("--head", metavar="REV", help="What a name without a revision means. Default: the work tree.")
@click.option("--config", type=FILE, help="A config that serves every revision as it is.")
@json_option
def assert_(
    formula: str,
    files: Sequence[str],
    interpretation: Interpretation,
    alpha: float,
    seed: int,
    as_json: bool,
    **measuring: Any,
) -> int:
    """Check a claim about performance, by measuring or from result files.

    \b
    perfgate assert "cached <= 0.5 * uncached"
    perfgate assert "parse@head <= 1.1 * parse@v2.0"
    perfgate assert "for n in {1000, 10000}: sort(n=10*n) <= 15 * sort(n=n)"
    perfgate assert "energy(new) < energy(old) and memory(new) <= 200 MB"
    """
    from perfgate.assertions import commands
    from perfgate.assertions.parsing import parse
    from perfgate.report.terminal import render_assertions

    parse(formula)
    if not files:
        repo = Repository.find(Path.cwd())
        with showing_progress() as progress:
            report = commands.assert_by_measuring(
                repo, formula, progress, interpretation=interpretation, alpha=alpha, seed=seed, **measuring
            )
    elif idle := [name for name, value in measuring.items() if value is not None]:
        raise click.UsageError(
            f"--{idle[0]} is for measuring, and --results measures nothing. Leave one out."
        )
    else:
        report = commands.assert_on_files(formula, files, interpretation, alpha, seed)
    print_result(report, render_assertions, as_json)
    for warning in report.warnings:
        tell(f"Warning: {warning}")
    if report.verdict == "inconclusive":
        tell("Warning: the assertion is undecided, so it has not been checked.")
    return report.exit_code
