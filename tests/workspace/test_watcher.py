"""What the kernel says was opened."""

import contextlib
import os
import sys

import pytest

from perfgate.workspace.watcher import Tripwire, Watcher

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="inotify needs Linux")


def test_opened_files_and_listed_folders_are_told_once(tmp_path):
    (tmp_path / "data").mkdir()
    file = tmp_path / "data" / os.fsdecode(b"caf\xe9")
    file.touch()
    with contextlib.closing(Watcher(tmp_path)) as watcher:
        file.read_bytes()
        os.listdir(file.parent)
        assert (watcher.take(), watcher.listed) == ({str(file)}, {str(file.parent)})
        assert watcher.take() == set()


def test_a_write_is_no_read(tmp_path):
    (tmp_path / "in").touch()
    with contextlib.closing(Watcher(tmp_path, only_reads=True)) as watcher:
        (tmp_path / "out").write_bytes((tmp_path / "in").read_bytes())
        assert watcher.take() == {str(tmp_path / "in")}


def test_a_tripwire_keeps_the_files_that_were_opened(tmp_path):
    files = [tmp_path / "a", tmp_path / "b"]
    for file in files:
        file.touch()
    with contextlib.closing(Tripwire(files)) as tripwire:
        files[1].read_bytes()
        files[1].read_bytes()
        assert (tripwire.is_set, tripwire.opened()) == (True, [files[1]])
    assert tripwire.opened() == [files[1]]


def test_a_file_that_cannot_be_watched_leaves_the_tripwire_unset(tmp_path):
    with contextlib.closing(Tripwire([tmp_path / "missing"])) as tripwire:
        assert (tripwire.is_set, tripwire.opened()) == (False, [])
