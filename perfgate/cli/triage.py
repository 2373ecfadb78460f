"""`perfgate triage`."""

from pathlib import Path
from typing import Any, get_args

import click

from perfgate.cli.options import (
    FILE,
    FILE_OR_FOLDER,
    branch_option,
    config_option,
    json_option,
    only_option,
)
from perfgate.cli.output import (
    print_json,
    print_result,
    print_text,
    write_or_print,
)
from perfgate.common.text import count
from perfgate.history.loading import load_history
from perfgate.model.triage import Judgement


@click.group(invoke_without_command=True)
@click.option("--top", type=click.IntRange(1), default=20, help="How many events to print. Default: 20.")
@click.option("--file", type=FILE_OR_FOLDER, help="Rank a file's events, by the rule.")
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

    found = load_history(**choice).changes()
    print_result(found, lambda changes, is_terminal: render_ranking(changes, top, is_terminal), as_json)


@triage.command("label")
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
    from perfgate.history.triage.commands import label_event

    done = label_event(event, judgement, note, only, branch, config)
    if as_json:
        print_json(
            {
                "version": 1,
                "event": done.event,
                "label": judgement,
                "findings": done.findings,
                "model": done.model,
            }
        )
    else:
        what = f"{count(done.findings, 'finding')} as {judgement}"
        print_text(f"Labelled {what}. {done.model}\nTo share it: `perfgate history push`.\n")


@triage.command("features")
@click.option("-o", "--output", type=FILE, help="Write here. Default: standard output.")
@click.option("--file", type=FILE_OR_FOLDER, help="A history to read in place of the stored one.")
@branch_option
@config_option
def _features(output: Path | None, **choice: Any) -> None:
    """Print each finding's 31 features and its label, as CSV."""
    from perfgate.history.triage import labels

    write_or_print(labels.table(load_history(**choice)), output)


@triage.command("train")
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
    from perfgate.history.triage.commands import train
    from perfgate.history.triage.feature_rows import Columns
    from perfgate.history.triage.wording import render_study

    summary = train(
        rows, Columns(**columns), folds=folds, repeats=repeats, save=save, branch=branch, config=config
    )
    print_result(summary, render_study, as_json)
