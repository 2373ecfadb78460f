"""Opening the history that a command names: a file's, or the one stored in this clone."""

from pathlib import Path
from typing import TYPE_CHECKING

from perfgate.config import sources
from perfgate.errors import PerfgateError
from perfgate.git import Repository, revisions
from perfgate.model.config import Config

if TYPE_CHECKING:
    from perfgate.history.analysis import History


def open_project(config: Path | None) -> tuple[Repository, Config]:
    repo = Repository.find(Path.cwd())
    return repo, sources.from_file(repo, config) if config else sources.from_work_tree(repo) or Config()


def load_history(
    file: Path | None, config: Path | None, branch: str | None, only: str | None = None
) -> "History":
    from perfgate.history import analysis  # Slow to import, and `open_project` does without.

    try:
        Repository.find(Path.cwd())
    except PerfgateError:
        if not file:
            raise
        rules = sources.from_path(config) if config else sources.nearest(Path.cwd())
        return analysis.from_file(file, None, rules, "HEAD", only)
    repo, rules = open_project(config)
    tip = revisions.resolve(repo, branch).commit if branch else "HEAD"
    if file:
        return analysis.from_file(file, repo, rules, tip, only)
    found = analysis.from_store(repo, rules, tip, only)
    if not found.tracks:
        found.warnings.append(
            "There is no history yet. `perfgate check` adds to it, `perfgate history pull` fetches the "
            "shared one, and `perfgate history import` brings in another tool's."
        )
    return found
