"""`perfgate train`: from labelled rows to the files that were asked for."""

from collections.abc import Sequence
from pathlib import Path

from perfgate.common import documents
from perfgate.common.text import portable
from perfgate.config import sources
from perfgate.gate import record
from perfgate.git import Repository
from perfgate.model.config import Config
from perfgate.model.training import Training
from perfgate.training import rows as row_files


def train_and_write(
    rows: Sequence[Path],
    hit_rate: float,
    model: str,
    *,
    output: Path | None,
    predictions: Path | None,
    plots: Path | None,
) -> Training:
    """Without files of rows, it trains on the stored full runs."""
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
    return found.summary
