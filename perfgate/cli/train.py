"""`perfgate train`."""

from pathlib import Path

import click

from perfgate.cli.options import (
    FILE,
    FOLDER,
    json_option,
)
from perfgate.cli.output import (
    print_result,
)


@click.command()
@click.option(
    "--rows", type=FILE, multiple=True, help="A CSV of labelled rows. Default: the stored full runs."
)
@click.option(
    "--hit-rate", type=click.FloatRange(0, 1, min_open=True), default=0.95, help="The aim. Default: 0.95."
)
@click.option(
    "--model", type=click.Choice(["learned", "greedy"]), default="learned", help="Which one to write."
)
@click.option("-o", "--output", type=FILE, help="Write the model here, for 'predictor' in the config.")
@click.option("--predictions", type=FILE, help="Write the out-of-fold predictions here as CSV.")
@click.option("--plots", type=FOLDER, help="Draw each indicator's threshold sweep in this folder.")
@json_option
def train(
    rows: tuple[Path, ...],
    hit_rate: float,
    model: str,
    output: Path | None,
    predictions: Path | None,
    plots: Path | None,
    as_json: bool,
) -> None:
    """Fit predictors to labelled rows, and cross-validate them by commit."""
    from perfgate.training.train import train_and_write
    from perfgate.training.wording import render_training

    summary = train_and_write(rows, hit_rate, model, output=output, predictions=predictions, plots=plots)
    print_result(summary, render_training, as_json)
