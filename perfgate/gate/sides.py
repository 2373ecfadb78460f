"""The checkouts of one run, each made only when something needs it."""

import os
import platform
import re
from functools import cached_property
from pathlib import Path

from perfgate.common.text import canonical, some
from perfgate.model.plan import Revision
from perfgate.model.profile import Profile
from perfgate.model.results import Machine
from perfgate.selection.revision_pair import RevisionPair
from perfgate.workspace import interpreter, pins
from perfgate.workspace.side import Side
from perfgate.workspace.workspace import Workspace


class Sides:
    def __init__(self, pair: RevisionPair, workspace: Workspace) -> None:
        self._repo = repo = pair.repo
        self._diff = pair.analysis.diff
        self._workspace = workspace
        setup = pair.setup
        base_python = interpreter.find(setup.base, repo.root)
        same_python = (setup.base.python, setup.base.build) == (setup.head.python, setup.head.build)
        head_python = base_python if same_python else interpreter.find(setup.head, repo.root)
        self.base = Side("base", repo, pair.base, setup.base, base_python, workspace, lambda: self._pins.base)
        self.head = Side("head", repo, pair.head, setup.head, head_python, workspace, lambda: self._pins.head)
        self._grafts: dict[tuple[str, str], Side] = {}

    @cached_property
    def _pins(self) -> pins.PinChange:
        return pins.changed_pins(self._diff, self.head.interpreter, self.head.config)

    @property
    def warnings(self) -> list[str]:
        return self.base.warnings + self.head.warnings

    @property
    def caveat(self) -> str | None:
        """Why the sides may have shared dependencies that ought to differ."""
        if self._pins.unreadable and not interpreter.is_built(self.head.config):
            return f"{some(self._pins.unreadable)} changed, but both sides ran in one environment"
        return self.base.caveat or self.head.caveat

    def caveat_for(self, profile: Profile | None) -> str | None:
        """The same for one benchmark, which may also load a package that one side should not have had."""
        reach = profile.reach if profile else None
        may_load_any = reach is None or bool(reach.gaps or reach.built)
        loaded = reach.distributions | set(map(canonical, reach.imports)) if reach else set()
        undeclared = (
            f"{side.label} could import {name}, which there {cause}"
            for side in (self.head, self.base)
            for name, cause in sorted(side.undeclared.items())
            if may_load_any or name in loaded
        )
        return self.caveat or next(undeclared, None)

    def hiding_notes(self, output: str) -> list[str]:
        """What may explain a benchmark that failed with this output."""
        if not re.search("ImportError|NotFoundError", output):
            return []
        sides = (side for side in (self.base, self.head) if side.hidden)
        return [f"{side.label} ran without {some(side.hidden)}, which it does not declare" for side in sides]

    def graft(self, side: Side, donor: Side, paths: set[str]) -> Side:
        """A side with some of the other's files in place of its own."""
        if not paths:
            return side
        files = self._repo.files(donor.revision.tree)
        tree = self._repo.edit_tree(side.revision.tree, {path: files.get(path) for path in paths})
        if (side.label, tree) not in self._grafts:
            revision = Revision(side.revision.commit, tree)
            self._grafts[side.label, tree] = Side(
                side.label,
                self._repo,
                revision,
                side.config,
                side.interpreter,
                self._workspace,
                side.own_pins,
            )
        return self._grafts[side.label, tree]


def this_machine(interpreter_key: str) -> Machine:
    info = Path("/proc/cpuinfo")
    model = re.search(r"^model name\s*: (.*)", info.read_text(), re.MULTILINE) if info.exists() else None
    system = f"{platform.system()} {platform.machine()}"
    return Machine(model[1] if model else platform.machine(), os.cpu_count() or 1, system, interpreter_key)
