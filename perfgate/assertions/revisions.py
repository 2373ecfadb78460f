"""The revisions that assertions name: a side for each, and the benchmarks that it has."""

import contextlib
import re
from collections.abc import Mapping
from functools import cache, partial
from pathlib import Path

from perfgate.assertions.formula import Formula, Operand
from perfgate.assertions.names import Catalogue
from perfgate.common import inputs
from perfgate.common.progress import Progress
from perfgate.config import sources
from perfgate.diff.diff import Diff
from perfgate.errors import PerfgateError
from perfgate.git import GitError, revisions
from perfgate.git.remote import Remote
from perfgate.harnesses import harness_named
from perfgate.model.plan import Revision
from perfgate.model.profile import Inventory
from perfgate.selection.profiling import profiler_for
from perfgate.workspace import interpreter, pins
from perfgate.workspace.processes import Failure
from perfgate.workspace.side import Side


class ListedRevision:
    """One revision. Its suites are listed only when a name needs them."""

    def __init__(self, side: Side, listed: Mapping[str, Inventory], progress: Progress) -> None:
        self.side = side
        self.suite_of: dict[str, str] = {}
        self.module_of: dict[str, str] = {}
        self.broken: dict[str, str] = {}
        """What could not be loaded, and may hold any benchmark."""
        self._progress = progress
        self._source = cache(self._read_source)
        self._unlisted = list(side.config.benchmarks)
        self._catalogue = Catalogue([])
        for name, suite in side.config.benchmarks.items():
            if name in listed or harness_named(suite.harness).is_single_benchmark:
                self._list(name, listed.get(name))

    def catalogue(self, operand: Operand) -> Catalogue:
        """A short name could be in any suite, so only a full one spares the others."""
        named = [suite for suite in self.side.config.benchmarks if operand.name.startswith(f"{suite}/")]
        if operand.call not in self.suite_of:
            for suite in [each for each in self._unlisted if each in named or not named]:
                self._list(suite)
        return self._catalogue

    def may_hide(self, operand: Operand) -> bool:
        """Whether a name is unknown while something could not be loaded."""
        return bool(self.broken) and not self._catalogue.candidates(self._catalogue.meaning(operand))

    def _list(self, suite: str, inventory: Inventory | None = None) -> None:
        self._unlisted.remove(suite)
        try:
            inventory = inventory or profiler_for(self.side, suite, self._progress).inventory()
        except Failure as failure:
            self.broken[suite] = f"It {failure}.\n{failure.output}"
            return
        self.broken |= {f"{suite}/{path}".rstrip("/"): output for path, output in inventory.broken.items()}
        self.module_of |= inventory.modules
        self.suite_of |= dict.fromkeys(inventory.modules, suite)
        self._catalogue = Catalogue(self.suite_of, self._labels)

    def _labels(self, name: str) -> list[str]:
        harness = harness_named(self.side.config.benchmarks[self.suite_of[name]].harness)
        return harness.parameter_names(name, partial(self._source, self.module_of[name]))

    def _read_source(self, path: str) -> bytes:
        if Path(path).is_absolute():
            return inputs.load(Path(path))
        return self.side.repo.read(self.side.revision.tree, path) or b""


class ListedRevisions:
    def __init__(
        self,
        head: ListedRevision,
        base: ListedRevision | str | None,
        config_files: list[str],
        progress: Progress,
        remote: Remote | None = None,
    ) -> None:
        """`base` may be a revision's name, or None for the usual one.

        Without `config_files`, head's config serves every revision.
        """
        self._head = head.side
        self._base = None if isinstance(base, ListedRevision) else base
        self._files = tuple(config_files)
        self._progress = progress
        self._remote = remote
        self._by_name = {"head": head} | ({"base": base} if isinstance(base, ListedRevision) else {})
        self._own: list[Side] = []

    @property
    def warnings(self) -> list[str]:
        """Those of the sides that were made here."""
        caveats = [f"{side.caveat}, so it ran with head's." for side in self._own if side.caveat]
        return [warning for side in self._own for warning in side.warnings] + caveats

    def of(self, formula: Formula, operand: Operand) -> ListedRevision:
        name = operand.at
        if name not in self._by_name:
            try:
                revision = self._resolve(name)
            except PerfgateError as error:
                raise formula.error(str(error), operand.position) from None
            same = (each for each in self._by_name.values() if each.side.revision == revision)
            self._by_name[name] = next(same, None) or ListedRevision(
                self._side(name, revision), {}, self._progress
            )
        return self._by_name[name]

    def _resolve(self, name: str) -> Revision:
        repo = self._head.repo
        if name == "base" and self._base is None:
            return revisions.default_base(repo, self._head.revision)
        name = self._base if name == "base" and self._base else name
        if self._remote and not repo.lookup(f"{name}^{{commit}}"):
            name = _fetched(self._remote, name) or name
        return revisions.resolve(repo, name)

    def _side(self, label: str, revision: Revision) -> Side:
        head, repo = self._head, self._head.repo
        config = (self._files and sources.from_revision(repo, revision, self._files)) or head.config
        same_python = (config.python, config.build) == (head.config.python, head.config.build)
        python = head.interpreter if same_python else interpreter.find(config, repo.root)

        def own_pins() -> pins.Pins:
            diff = Diff(repo, revision.tree, head.revision.tree)
            return pins.changed_pins(diff, head.interpreter, head.config).base

        self._own.append(Side(label, repo, revision, config, python, head.workspace, own_pins))
        return self._own[-1]


def _fetched(remote: Remote, name: str) -> str | None:
    """A runner's clone has neither tags nor other branches."""
    refs = [f"refs/tags/{name}^{{}}", f"refs/tags/{name}", f"refs/heads/{name}"]
    with contextlib.suppress(GitError):
        found = remote.refs(*refs)
        commit = next((found[ref] for ref in refs if ref in found), name)
        if re.fullmatch(r"[0-9a-f]{40,64}", commit) and remote.bring([commit]):
            return commit
    return None
