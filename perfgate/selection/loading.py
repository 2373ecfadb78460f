"""Whether an import that was added or removed can matter to a benchmark that does not use what it binds."""

import posixpath

from perfgate.diff.trees import Tree
from perfgate.languages.python.effects import has_effect, is_standard, lookup_in_file
from perfgate.languages.python.units import Import
from perfgate.model.profile import MODULE
from perfgate.selection.dependencies import PythonNames


class Loading:
    """The modules of one tree, as one benchmark would load them."""

    def __init__(self, tree: Tree, used: PythonNames, *, counts_loaded: bool) -> None:
        self._tree = tree
        self._used = used
        self._counts_loaded = counts_loaded
        """Whether a module that the benchmark loads counts too. It does if its import is being removed."""
        self._seen: set[str] = set()

    def may_have_effect(self, path: str, each: Import) -> bool:
        if is_standard(each):
            return False
        files = self.files(path, each)
        if not files:
            return self._counts_loaded or each.module not in self._used.imports
        return any(map(self._file_may_have_effect, files))

    def files(self, path: str, each: Import) -> list[str]:
        """The repository's files that an import in `path` runs, packages included."""
        dots = len(each.module) - len(each.module.lstrip("."))
        parts = [part for part in (*each.module.split("."), each.name) if part]
        if dots:
            folders = {posixpath.join(path, *[".."] * dots)}
        else:
            # The folder that holds a package shows in the paths of the files that were loaded.
            inside = (f"/{loaded}".partition(f"/{parts[0]}/") for loaded in self._used.functions)
            folders = {before[1:] for before, found, _ in inside if found} or {
                "",
                "src",
                posixpath.dirname(path),
            }
        stems = [
            posixpath.normpath(posixpath.join(f, *parts[: n + 1])) for f in folders for n in range(len(parts))
        ]
        return self._tree.existing([name for stem in stems for name in (f"{stem}.py", f"{stem}/__init__.py")])

    def _file_may_have_effect(self, path: str) -> bool:
        is_loaded = path in self._used.functions
        if path in self._seen or (is_loaded and (not self._counts_loaded or path.endswith("__init__.py"))):
            return False
        self._seen.add(path)
        source = self._tree.source(path)
        if source is None:
            return True
        lookup = lookup_in_file(source, self._used.effects.get(path, {}).get)
        reached = self._used.reached.get(path, ())
        units = source.run_units(source.cuts(MODULE, reached)) if is_loaded else source.units
        return any(
            has_effect(unit, source, lookup) or any(self.may_have_effect(path, each) for each in unit.imports)
            for unit in units
        )
