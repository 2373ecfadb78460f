"""The touches in Python files, taken from the notebook where an earlier plan has found them."""

from typing import NamedTuple

from perfgate.common.documents import digest
from perfgate.diff.diff import Diff, FileChange
from perfgate.model.profile import Reach
from perfgate.selection.analysis_cache import AnalysisCache
from perfgate.selection.impact import Impact
from perfgate.selection.python_impacts import impacts_in


class _Note(NamedTuple):
    impacts: list[Impact]
    imported: dict[str, bool]
    """The paths in the new tree that changed imports led to, and whether they were read."""
    state: str
    """What was there."""


def impacts(
    diff: Diff, files: list[FileChange], reach: Reach, analysis_cache: AnalysisCache
) -> dict[FileChange, list[Impact]]:
    start = digest([diff.old.id, reach]) if files else ""
    found = {
        file: note.impacts
        for file in files
        if (note := analysis_cache.read(start + file.key, _Note))
        and note.state == diff.new.state(note.imported)
    }
    for file in diff.read(file for file in files if file not in found):
        diff.new.asked.clear()
        found[file] = impacts_in(diff, file, reach)
        if file.contents and not (diff.old.is_exhausted or diff.new.is_exhausted):
            analysis_cache.write(
                start + file.key, _Note(found[file], diff.new.asked, diff.new.state(diff.new.asked))
            )
    return found
