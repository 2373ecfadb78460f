"""What changed in one build file, whichever benchmark asks."""

from functools import cached_property

from perfgate.diff import package_json, requirements, settings
from perfgate.diff.diff import FileChange
from perfgate.workspace import layout


class BuildFile:
    def __init__(self, file: FileChange) -> None:
        self.file = file
        self._name = file.path.rpartition("/")[2]
        self.dependencies = requirements.dependency_change(file)
        """None if they cannot be read."""
        self.pins = self.dependencies.differing if self.dependencies else {}
        """Each package whose pins differ, and whether it is needed at run time."""

    @cached_property
    def changes_only_pins(self) -> bool:
        return self.dependencies is not None and requirements.changes_only_pins(self.file, self.dependencies)

    @cached_property
    def changes_only_scripts(self) -> bool:
        """In a package.json, and none of those that an install runs."""
        contents = self.file.contents if self._name == "package.json" and self.file.in_place else None
        return contents is not None and package_json.differs_only_in_scripts(*contents)

    @cached_property
    def changes_pytest(self) -> bool:
        return self._name in ("pyproject.toml", "setup.cfg") and settings.differs(
            self.file, settings.for_pytest
        )

    @cached_property
    def changes_checkout(self) -> bool:
        return self._name == ".gitattributes" and settings.differs(self.file, settings.for_checkout)

    @cached_property
    def changes_layout(self) -> bool:
        """Whether it changed in what perfgate itself reads, to choose a build and an import path."""
        file = self.file
        if self._name not in ("pyproject.toml", "setup.py"):
            return False
        # A manifest in a sub-folder makes that a project by being there.
        if not file.contents or (not file.in_place and any("/" in path for path in file.paths)):
            return True
        before, after = (layout.declared_by(self._name, text) for text in file.contents)
        return before != after
