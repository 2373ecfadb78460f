"""`perfgate replay`."""

import re
from pathlib import Path
from typing import TYPE_CHECKING

import click

from perfgate.cli.options import (
    FILE,
    FOLDER,
    config_option,
    json_option,
)
from perfgate.cli.output import (
    print_result,
    showing_progress,
)
from perfgate.common import documents
from perfgate.config import sources
from perfgate.git import Repository, revisions

if TYPE_CHECKING:
    from perfgate.training.replay import Labelling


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
@click.option("--state", type=FOLDER, help="Where finished commits are kept. Default: in the git folder.")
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
    print_result(summary, wording.render_replay, as_json)
