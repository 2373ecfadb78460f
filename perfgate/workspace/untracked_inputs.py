"""The config's `inputs`: files that git does not hold, copied from the work tree to each side."""

import glob
import os
import shutil
from pathlib import Path

from perfgate.errors import PerfgateError


def input_paths(work_tree: Path, pattern: str) -> list[str]:
    return sorted(glob.glob(pattern.rstrip("/"), root_dir=work_tree, recursive=True, include_hidden=True))


def copy_inputs(work_tree: Path, patterns: list[str], root: Path) -> None:
    for pattern in patterns:
        found = input_paths(work_tree, pattern)
        if not found:
            raise PerfgateError(
                f"'inputs' names {pattern}, which is not in the work tree. Create it before the check."
            )
        for path in found:
            _copy(work_tree / path, root / path, root, ())


def _copy(source: Path, target: Path, root: Path, above: tuple[str, ...]) -> None:
    """Through symlinks, but for those that loop or lead nowhere. What the commit holds stays as it is."""
    real = os.path.realpath(source)
    if not Path(os.path.realpath(target)).is_relative_to(root):
        return  # The commit links to it.
    if source.is_dir() and real not in above:
        target = Path(os.path.realpath(target))
        target.mkdir(parents=True, exist_ok=True)
        for each in source.iterdir():
            _copy(each, target / each.name, root, (*above, real))
    elif source.is_file() and not os.path.lexists(target):
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(source, target)
