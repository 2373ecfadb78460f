"""Filling a side's checkout: its files, its own dependencies, and its build."""

import contextlib
import os
import re
import shlex
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING

from perfgate.common.quantities import seconds
from perfgate.git.checkout import check_out
from perfgate.workspace import interpreter as interpreters
from perfgate.workspace import pins, processes
from perfgate.workspace.checkout import Checkout
from perfgate.workspace.processes import Failure
from perfgate.workspace.untracked_inputs import copy_inputs

if TYPE_CHECKING:
    from perfgate.workspace.side import Side

_INSTALLS = re.compile(
    r"\bpip3?\s+install\b|setup\.py\s+(install|develop)|maturin\s+develop|(poetry|flit)\s+install"
)
# Yarn's first version cannot share its cache.
_ONLY_NODE_PACKAGES = re.compile(r"((^| && )(npm|pnpm|bun) [^&;|<>]*[^&;|<> ])+")


def make(side: "Side", checkout: Checkout) -> None:
    checkout.gaps = check_out(side.repo, side.revision.commit, side.revision.tree, side.root)
    checkout.guard_pointers()
    copy_inputs(side.repo.root, side.config.inputs, side.root)
    _install_pins(side, checkout)
    _build(side, checkout)


def prepare_together(first: "Side", second: "Side") -> None:
    """Build both at once, where the build is known to keep to its checkout and to leave cores idle."""
    if not all(_ONLY_NODE_PACKAGES.fullmatch(side.build or "") for side in (first, second)):
        return
    if first.is_like(second) or first.home == second.home:
        return

    with alongside(first, first.prepare), contextlib.suppress(Failure):
        second.prepare()


@contextlib.contextmanager
def alongside(side: "Side", work: Callable[[], object]) -> Iterator[None]:
    """Do some work on a side during the block. If the side fails, whoever needs it is told again."""
    workspace = side.home.parent  # Claims its folder, which only one thread may do at a time.
    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(work)
        try:
            yield
            with contextlib.suppress(Failure):
                future.result()
        except BaseException:
            while not future.done():
                processes.kill_marked(workspace)
            raise


def copy(side: "Side", checkout: Checkout, original: Checkout) -> None:
    checkout.copy(original)
    _write_launchers(side, checkout)


def import_log(side: "Side") -> Path:
    """Where the Pythons of a build note what they import."""
    return side.home / "build-imports"


def imported_modules(side: "Side") -> set[str]:
    """The top-level modules that the build asked for, found or not."""
    log = import_log(side)
    return set(log.read_text(errors="replace").split()) if log.exists() else set()


def installs_dependencies(side: "Side") -> bool:
    steps = re.split(r"[;&|\n]", side.build or "")
    installs = any(_INSTALLS.search(step) and "--no-deps" not in step for step in steps)
    return installs or interpreters.is_built(side.config)


def _install_pins(side: "Side", checkout: Checkout) -> None:
    wanted = side.own_pins()
    if interpreters.is_built(side.config):
        return
    supplied = set()
    if wanted.requirements:
        env = interpreters.clean_environment() | {processes.MARKER: str(side.workspace.path)}
        timeout = seconds(side.config.build_timeout)
        try:
            folder = pins.install(wanted, side.interpreter, side.root, side.revision.tree, env, timeout)
        except Failure as failure:
            cause = (failure.output.splitlines() or [str(failure)])[-1]
            checkout.caveat = f"own dependencies could not be installed ({cause})"
            return
        checkout.import_path.append(str(folder))
        supplied = {interpreters.distribution_name(each.name) for each in folder.glob("*.dist-info")}
    checkout.hidden = wanted.undeclared.hidden
    checkout.undeclared = {
        name: cause for name, cause in wanted.undeclared.visible.items() if name not in supplied
    }


def _build(side: "Side", checkout: Checkout) -> None:
    build = side.build or ""
    if _INSTALLS.search(build) and not interpreters.is_built(side.config):
        _make_own_environment(side, checkout)
    _write_launchers(side, checkout)
    if build:
        with checkout.noting_products():
            side.build_step(["sh", "-c", build], side.root, name=build)
            _put_beside_sources(side)
    if interpreters.is_built(side.config):
        checkout.python = str(side.root / str(side.config.python))
        if not os.path.exists(side.python):
            raise Failure(f"could not be built: `{build}` did not create {side.config.python}")
        _write_launchers(side, checkout)
    # A build that installs a copy also installs what it compiled, which the sources would hide.
    installed = {path.name for path in side.home.glob("**/site-packages/*")} if build else set()
    if not installed & side.own_modules:
        checkout.import_path += [os.path.normpath(side.root / root) for root in side.roots]


def _put_beside_sources(side: "Side") -> None:
    """pytest may import a package from the checkout, which would lack what the install compiled."""
    for site in side.home.glob("venv/lib/*/site-packages"):
        for name in side.own_modules:
            source = next(filter(Path.is_dir, (side.root / root / name for root in side.roots)), None)
            for made in (site / name).rglob("*") if source else ():
                target = side.root / str(source) / made.relative_to(site / name)
                if made.is_file() and made.suffix != ".pyc" and not os.path.lexists(target):
                    target.parent.mkdir(parents=True, exist_ok=True)
                    target.symlink_to(made)


def _make_own_environment(side: "Side", checkout: Checkout) -> None:
    """An install must not go into the environment that the user and the other side share."""
    venv = side.home / "venv"
    command = [side.python, "-m", "venv", "--without-pip", str(venv)]
    side.build_step(command, side.home)
    shared = "".join(f"{folder}\n" for folder in side.interpreter.site_folders)
    (next(venv.glob("lib/*/site-packages")) / "~shared.pth").write_text(shared)
    checkout.python = str(venv / "bin/python")
    if not side.interpreter.has("pip"):
        import pip

        (side.home / "pip").mkdir()
        (side.home / "pip/pip").symlink_to(Path(pip.__file__).parent)
        checkout.import_path.append(str(side.home / "pip"))


def _write_launchers(side: "Side", checkout: Checkout) -> None:
    """Make `python` and `pip` in a command mean this side's. A symlink would lose its environment."""
    for name in ("python", "python3", "pip", "pip3"):
        module = " -m pip" if name.startswith("pip") else ""
        path = side.home / "bin" / name
        path.write_text(f'#!/bin/sh\nexec {shlex.quote(side.python)}{module} "$@"\n')
        path.chmod(0o755)
