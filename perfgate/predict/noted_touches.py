"""The touches in Python files, taken from the notebook where an earlier plan has found them."""

from typing import NamedTuple

from perfgate.changes.diff import Diff, FileChange
from perfgate.model.documents import digest
from perfgate.model.profile import Reach
from perfgate.predict.notebook import Notebook
from perfgate.predict.python_touches import touches_in
from perfgate.predict.touch import Touch


class _Note(NamedTuple):
    touches: list[Touch]
    imported: dict[str, bool]
    """The paths in the new tree that changed imports led to, and whether they were read."""
    state: str
    """What was there."""


def touches(
    diff: Diff, files: list[FileChange], reach: Reach, notebook: Notebook
) -> dict[FileChange, list[Touch]]:
    start = digest([diff.old.id, reach]) if files else ""
    found = {
        file: note.touches
        for file in files
        if (note := notebook.read(start + file.key, _Note)) and note.state == diff.new.state(note.imported)
    }
    for file in diff.read(file for file in files if file not in found):
        diff.new.asked.clear()
        found[file] = touches_in(diff, file, reach)
        if file.contents and not (diff.old.is_exhausted or diff.new.is_exhausted):
            notebook.write(
                start + file.key, _Note(found[file], diff.new.asked, diff.new.state(diff.new.asked))
            )
    return found
