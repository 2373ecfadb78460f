"""The commands that test and train predictors: replay and train."""

import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from perfgate.cli.output import FILE, config_option, json_option, print_json, print_text, showing_progress
from perfgate.common import documents
from perfgate.common.text import portable
from perfgate.config import sources
from perfgate.git import Repository, revisions
from perfgate.model.config import Config

if TYPE_CHECKING:
    from perfgate.training.replay import Labelling

_FOLDER = click.Path(file_okay=False, path_type=Path)


def _shard(_: click.Context, __: click.Parameter, text: str) -> tuple[int, int]:
    match = re.fullmatch(r"(\d{1,9})/(\d{1,9})", text)
    if not match or int(match[1]) >= int(match[2]):
        raise click.BadParameter("write INDEX/COUNT, counting from 0, such as 0/4")
    return int(match[1]), int(match[2])


@click.command()
@click.argument("span", metavar="A..B")
@click.option(
    "--label",
    type=click.Choice(["work", "measure"]),
    default="work",
    help="Find hits by the count of work (the default), or by measuring, which is far slower.",
)
@click.option("--shard", default="0/1", callback=_shard, metavar="INDEX/COUNT", help="Replay one stretch.")
@click.option("--state", type=_FOLDER, help="Where finished commits are kept. Default: in the git folder.")
@click.option("--rows", type=FILE, help="Write every labelled row here as CSV, for `train`.")
@config_option
@json_option
def replay(
    span: str,
    label: "Labelling",
    shard: tuple[int, int],
    state: Path | None,
    rows: Path | None,
    config: Path | None,
    as_json: bool,
) -> None:
    """Walk real history, and report what each predictor would have skipped and missed.

    Run it again to resume. The work tree's config serves every commit.
    """
    from perfgate.training import replay as replaying
    from perfgate.training import rows as row_files
    from perfgate.training import wording

    repo = Repository.find(Path.cwd())
    commits = replaying.commits_in(repo, span, shard)
    present = revisions.work_tree(repo)
    setup = sources.load_setup(repo, present, present, config)
    with showing_progress() as progress:
        folder = state or repo.common_dir / "perfgate/replay"
        summary, labelled = replaying.replay(repo, setup, commits, label, folder, progress)
    if rows:
        documents.write(rows, row_files.of_replay(labelled))
    print_json(summary) if as_json else print_text(wording.render_replay(summary, sys.stdout.isatty()))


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
@click.option("--plots", type=_FOLDER, help="Draw each indicator's threshold sweep in this folder.")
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
    from perfgate.gate import record
    from perfgate.training import rows as row_files
    from perfgate.training import wording

    if rows:
        examples, warnings = row_files.read(rows)
    else:
        repo = Repository.find(Path.cwd())
        examples, warnings = record.examples(repo, (sources.from_work_tree(repo) or Config()).store), []
    from perfgate.training import plotting, study  # Slow to import, so a bad file is refused first.

    found = study.conduct(examples, hit_rate)
    found.summary.warnings[:0] = warnings
    if output and (predictor := found.usable.get(model)):
        documents.write(output, documents.encode(predictor))
        found.summary.written = portable(str(output))
    if predictions:
        documents.write(predictions, row_files.of_predictions(examples, found.predictions))
    if plots:
        plotting.draw(found.summary.sweeps, plots)
    summary = found.summary
    print_json(summary) if as_json else print_text(wording.render_training(summary, sys.stdout.isatty()))
