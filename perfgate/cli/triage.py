"""The commands that tell real changes from noise: triage and bisect."""

import sys
import time
from pathlib import Path
from typing import Any, get_args

import click

from perfgate.cli.history import branch_option, deliver, only_option, project, read_past, under
from perfgate.cli.output import FILE, config_option, json_option, print_json, print_text, showing_progress
from perfgate.common.text import count, portable, some
from perfgate.config.policy import matches
from perfgate.errors import PerfgateError
from perfgate.model.history import Finding
from perfgate.model.triage import Event, Judgement, Label


@click.group(invoke_without_command=True)
@click.option("--top", type=click.IntRange(1), default=20, help="How many events to print. Default: 20.")
@click.option("--file", type=click.Path(path_type=Path), help="Rank a file's events, by the rule.")
@only_option
@branch_option
@config_option
@json_option
@click.pass_context
def triage(context: click.Context, /, top: int, as_json: bool, **choice: Any) -> None:
    """Rank the history's events, those most likely to be real first. Label them, and train on the labels."""
    if context.invoked_subcommand:
        if as_json or any(choice.values()):
            raise click.UsageError(f"Put the options after `{context.invoked_subcommand}`.")
        return
    from perfgate.history.wording import render_ranking

    found = read_past(**choice).changes()
    print_json(found) if as_json else print_text(render_ranking(found, top, sys.stdout.isatty()))


def _chosen(event: Event, only: str | None, metric: str | None = None) -> list[Finding]:
    findings = [
        each
        for each in event.findings
        if (not only or matches(only, each.benchmark) or matches(f"*/{only}", each.benchmark))
        and metric in (None, each.metric)
    ]
    if not findings:
        names = dict.fromkeys(f"{each.benchmark} ({each.metric})" for each in event.findings)
        raise PerfgateError(f"The event {event.id} has no such finding. It has {some(names, 5)}.")
    return findings


@under(triage, "label")
@click.argument("event")
@click.argument("judgement", type=click.Choice(get_args(Judgement)))
@click.option("--note", default="", metavar="TEXT", help="Why.")
@only_option
@branch_option
@config_option
@json_option
def _label(
    event: str,
    judgement: Judgement,
    note: str,
    only: str | None,
    branch: str | None,
    config: Path | None,
    as_json: bool,
) -> None:
    """Say what an event is, and retrain. `accepted` is real, and needs no more attention."""
    from perfgate.history.triage import labels as triaging

    repo, past = project(config)[0], read_past(None, config, branch)
    found = past.event(event)
    findings = _chosen(found, only)
    given = Label(when=time.time(), judgement=judgement, by="person", note=portable(note), marks=[])
    model = triaging.label(repo, past, found, findings, given)
    if as_json:
        print_json(
            {"version": 1, "event": found.id, "label": judgement, "findings": len(findings), "model": model}
        )
    else:
        what = f"{count(len(findings), 'finding')} as {judgement}"
        print_text(f"Labelled {what}. {model}\nTo share it: `perfgate history push`.\n")


@under(triage, "features")
@click.option("-o", "--output", type=FILE, help="Write here. Default: standard output.")
@click.option("--file", type=click.Path(path_type=Path), help="A history to read in place of the stored one.")
@branch_option
@config_option
def _features(output: Path | None, **choice: Any) -> None:
    """Print each finding's 31 features and its label, as CSV."""
    from perfgate.history.triage import labels as triaging

    deliver(triaging.table(read_past(**choice)), output)


@under(triage, "train")
@click.option("--rows", type=FILE, help="A CSV of features. Default: the stored labels.")
@click.option("--label", metavar="COLUMN", help="The column that says real or noise.")
@click.option("--group", metavar="COLUMN", help="Rows that agree in it stay in one fold.")
@click.option("--time", metavar="COLUMN", help="For the validation in time order.")
@click.option("--drop", metavar="COLUMN", multiple=True, help="A column that is no feature.")
@click.option("--folds", type=click.IntRange(2, 100), default=5, help="Default: 5.")
@click.option(
    "--repeats", type=click.IntRange(1, 100), default=1, help="Of the cross-validation. Default: 1."
)
@click.option("--save", is_flag=True, help="With --rows, rank this clone's events by the result.")
@branch_option
@config_option
@json_option
def _train(
    rows: Path | None,
    folds: int,
    repeats: int,
    save: bool,
    branch: str | None,
    config: Path | None,
    as_json: bool,
    **columns: Any,
) -> None:
    """Compare four learners on labelled changes, say which features matter, and keep the forest."""
    from perfgate.history.triage import feature_rows
    from perfgate.history.triage import labels as triaging
    from perfgate.history.triage.wording import render_study

    past = read_past(None, config, branch) if save or not rows else None
    if rows:
        examples, warnings = feature_rows.read(rows, feature_rows.Columns(**columns))
    else:
        examples, warnings = triaging.labelled(past) if past else [], []
    if rows and save and not triaging.fits_the_store(examples):
        raise PerfgateError(f"--save needs the columns of `perfgate triage features`, and {rows} has others.")
    summary = triaging.outline(examples, folds)
    summary.warnings[:0] = warnings
    if summary.folds:
        from perfgate.history.triage.learners import study

        study(examples, summary, repeats)
        if past:
            triaging.retrain(project(config)[0], past, examples, summary)
    print_json(summary) if as_json else print_text(render_study(summary, sys.stdout.isatty()))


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
    from perfgate.history.bisection import search
    from perfgate.history.bisection.wording import render_bisection
    from perfgate.history.events import named
    from perfgate.history.triage import labels as triaging

    repo, past = project(config)[0], read_past(None, config, branch)
    start, dots, end = what.partition("..")
    if dots and (not start or end.startswith(".")):
        raise PerfgateError(f"'{what}' is not a range. Write A..B, such as HEAD~20..HEAD.")
    expected = None if dots else _chosen(past.event(what), only, metric)[0]
    if expected and not named(expected.end):
        raise PerfgateError(f"The event {what} names no commits. Give the range yourself: A..B.")
    span = (str(expected.start), str(expected.end)) if expected else (start, end or "HEAD")
    series = (expected.benchmark, expected.metric) if expected else (only or "*", metric)
    with showing_progress() as progress:
        found = search.bisect(repo, config, progress, span, series, expected)
    triaging.label_bisected(repo, past, found, expected)
    print_json(found) if as_json else print_text(render_bisection(found, sys.stdout.isatty()))
    return 2 if found.outcome == "inconclusive" else 0
