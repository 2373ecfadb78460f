"""A tree on disk with what was built in it, which later comparisons of the same command can use again."""

import contextlib
import os
import shutil
from collections.abc import Hashable, Iterator
from pathlib import Path

from perfgate.common.text import portable, some
from perfgate.errors import PerfgateError
from perfgate.git.checkout import Gaps
from perfgate.workspace.processes import Failure
from perfgate.workspace.watcher import Tripwire

_CACHES = (".git", "__pycache__", ".pytest_cache")


class Checkout:
    def __init__(self, home: Path, key: Hashable, tree: str, python: str) -> None:
        self.home = home
        self.root = home / "checkout"
        self.key = key
        """All that its contents depend on."""
        self.tree = tree
        self.python = python
        self.is_ready = False
        self.failure: Failure | None = None
        self.gaps = Gaps()
        self.caveat: str | None = None
        self.hidden: list[str] = []
        """The paths of installed packages that only the other side declares."""
        self.undeclared: dict[str, str] = {}
        """Those of these packages that could not be hidden, each with the cause."""
        self.import_path: list[str] = []
        self.read_by_build: set[str] | None = set()
        self.products: set[str] = set()
        self.build_rewrites_files = False
        self.made: dict[Hashable, object] = {}
        self._as_built: dict[str, tuple[int, int] | None] = {}
        self._tripwire: Tripwire | None = None
        self.closing = contextlib.ExitStack()
        """For what stays open as long as the checkout."""
        for name in ("bin", "tmp", "scratch"):
            (home / name).mkdir(parents=True)

    def copy(self, other: "Checkout") -> None:
        """What was installed outside the other's root is used where it is."""
        pointers = set(map(str, other.gaps.pointers))

        def copy_file(source: str, target: str) -> None:
            if source in pointers:
                os.link(source, target)  # Under the same tripwire, which reading it would set off.
            elif os.path.isfile(source):
                shutil.copy2(source, target)

        shutil.copytree(other.root, self.root, symlinks=True, copy_function=copy_file)
        self.python, self.hidden = other.python, other.hidden
        self.import_path = [each.replace(str(other.root), str(self.root), 1) for each in other.import_path]

    def files(self) -> set[str]:
        start = len(str(self.root)) + 1
        return {
            portable(f"{folder}/{name}"[start:]) for folder, _, names in os.walk(self.root) for name in names
        }

    @contextlib.contextmanager
    def noting_products(self) -> Iterator[None]:
        """Around a part of the build."""
        before, made = self.files(), {f"{self.root}/{path}" for path in self.products}
        committed = {
            path: stamp
            for path, stamp in stamps(self.root).items()
            if path not in made and (stamp or not made)
        }
        yield
        self.products |= self.files() - before
        self.build_rewrites_files |= not committed.items() <= stamps(self.root).items()

    def guard_pointers(self) -> None:
        """Most benchmarks need no LFS file, so a missing one counts only if it is opened."""
        if self.gaps.pointers:
            self._tripwire = Tripwire(self.gaps.pointers)
            if not self._tripwire.is_set:
                self.caveat = f"Git LFS files {self._named(self.gaps.pointers)} are only pointers"

    def verify(self) -> None:
        if opened := self._tripwire and self._tripwire.opened():
            raise PerfgateError(
                f"A benchmark or the build opened {self._named(opened)}, of which this clone has only the "
                "Git LFS pointer. Install git-lfs, and run `git lfs fetch origin BASE HEAD`."
            )

    def _named(self, paths: list[Path]) -> str:
        return some(portable(bytes(path.relative_to(self.root))) for path in paths)

    def note_built(self) -> None:
        self._as_built = stamps(self.root)

    def restore(self) -> bool:
        """Remove what benchmarks added. Returns False if they changed what was there."""
        present = stamps(self.root)
        if not (self.is_ready and self._as_built.items() <= present.items()):
            return False
        try:
            for path in sorted(present.keys() - self._as_built.keys()):
                if not os.path.lexists(path):
                    continue
                if present[path]:
                    os.unlink(path)
                else:
                    shutil.rmtree(path)
            for name in ("tmp", "scratch"):
                shutil.rmtree(self.home / name)
                (self.home / name).mkdir()
        except OSError:
            return False
        return True

    def close(self) -> None:
        self.closing.close()
        if self._tripwire:
            self._tripwire.close()


def stamps(root: Path) -> dict[str, tuple[int, int] | None]:
    """Each file's size and time, and None for a folder."""
    found: dict[str, tuple[int, int] | None] = {}
    for folder, subfolders, names in os.walk(root):
        subfolders[:] = [name for name in subfolders if name not in _CACHES]
        found |= {f"{folder}/{name}": None for name in subfolders}
        for path in (f"{folder}/{name}" for name in names):
            about = os.lstat(path)
            found[path] = about.st_size, about.st_mtime_ns
    return found
