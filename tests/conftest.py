import contextlib
import gc
import os
import sys

import pytest
from support.browser import open_page as open_page
from testbed.fake_github import FakeGitHub
from testbed.hosting import Hosted
from testbed.projects import COUNTED
from testbed.warm import Quick


def pytest_collection_finish():
    """The collector need not walk all the tests and their imports again and again."""
    gc.freeze()


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """Keep tests away from the user's git config, caches and temporary files."""
    (tmp_path / "tmp").mkdir()
    (tmp_path / "gitconfig").write_text(
        '[user]\nname = test\nemail = test@example.invalid\n[protocol "file"]\nallow = always\n'
        "[core]\nfsync = none\n[maintenance]\nauto = false\n"
    )
    for name in list(os.environ):
        if name.startswith(("GITHUB_", "INPUT_", "RUNNER_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "gitconfig"))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    # Compiling perfgate afresh would take a third of a second in each process that a test starts.
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("TMPDIR", str(tmp_path / "tmp"))
    monkeypatch.setenv("PERFGATE_POWERCAP", str(tmp_path / "no-powercap"))
    monkeypatch.setenv("VIRTUAL_ENV", sys.prefix)


@pytest.fixture
def project(tmp_path):
    return Quick(tmp_path / "my projéct")


@pytest.fixture
def counted(project):
    project.commit(COUNTED)
    return project


@pytest.fixture
def github():
    with contextlib.closing(FakeGitHub()) as api:
        yield api


@pytest.fixture
def hosted(tmp_path, github):
    return Hosted(tmp_path, github)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    """`make test` leaves those in slow.txt to `make test-slow`, which keeps it within CI's time."""
    slow = set((config.rootpath / "tests/slow.txt").read_text().splitlines())
    for item in items:
        # xdist adds a test's group to its id.
        if item.nodeid.removesuffix("@act") in slow:
            item.add_marker("slow")
