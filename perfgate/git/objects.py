"""Git's objects, read and written without a process for each."""

import contextlib
import hashlib
import io
import struct
import subprocess
import threading
import weakref
import zlib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import IO, NamedTuple

from perfgate.git import process

SUBMODULE, SYMLINK, FOLDER = "160000", "120000", "40000"
_BATCH = ("cat-file", "--batch", "--follow-symlinks")
_FITS_A_PIPE = 4096
_PACK_TYPES = {"commit": 1, "tree": 2, "blob": 3}


class Entry(NamedTuple):
    mode: str
    id: str


class Object(NamedTuple):
    id: str
    kind: str
    data: bytes


class Reader:
    """One `git cat-file` that stays open. It ends with its input, so it cannot outlive perfgate."""

    def __init__(self, folder: Path, env: Mapping[str, str]) -> None:
        self._folder, self._env = folder, env
        self._lock = threading.Lock()
        self._running: list[subprocess.Popen[bytes]] = []
        weakref.finalize(self, _end, self._running)

    def read(self, names: Sequence[bytes]) -> list[Object | None]:
        request = b"".join(name + b"\n" for name in names)
        if 0 < len(request) <= _FITS_A_PIPE:
            with self._lock, contextlib.suppress(EOFError, BrokenPipeError):
                return self._ask(request, len(names))
        # Also where the open one has died: a process of its own says why.
        output = process.run((*_BATCH, "--buffer"), self._folder, self._env, request, None) if names else b""
        return list(_answers(io.BytesIO(output), len(names)))

    def restart(self) -> None:
        """A running git remembers where a shallow clone ended."""
        with self._lock:
            _end(self._running)

    def _ask(self, request: bytes, number: int) -> list[Object | None]:
        if not self._running:
            self._running.append(process.start(_BATCH, self._folder, self._env, subprocess.DEVNULL))
        git = self._running[0]
        assert git.stdin and git.stdout
        try:
            git.stdin.write(request)
            git.stdin.flush()
            return list(_answers(git.stdout, number))
        except BaseException:
            git.terminate()
            _end(self._running)
            raise


def _end(running: "list[subprocess.Popen[bytes]]") -> None:
    # Leaving the block closes the pipes, and waits.
    while running:
        with contextlib.suppress(BrokenPipeError), running.pop():
            pass


def _answers(stream: IO[bytes], number: int) -> Iterator[Object | None]:
    for _ in range(number):
        header = stream.readline()
        if not header.endswith(b"\n"):
            raise EOFError
        *about, size = header.split()
        if not size.isdigit():
            yield None
            continue
        data = stream.read(int(size))
        if stream.read(1) != b"\n":
            raise EOFError
        # A symlink that leads out of the tree, or nowhere, has a size and no id.
        yield Object(about[0].decode(), about[1].decode(), data) if len(about) == 2 else None


def tree_entries(tree: Object) -> dict[bytes, Entry]:
    entries, start, size = {}, 0, len(tree.id) // 2
    while start < len(tree.data):
        end = tree.data.index(b"\0", start)
        mode, name = tree.data[start:end].split(b" ", 1)
        start = end + 1 + size
        entries[name] = Entry(mode.decode().lstrip("0"), tree.data[end + 1 : start].hex())
    return entries


class Draft:
    """New objects, gathered so that one process can write them.

    `git fast-import` cannot write a tree alone, refuses blobs that a partial clone lacks, and leaves a crash
    report in the user's repository when it fails. `hash-object` and `mktree` take a process for each level.
    """

    def __init__(self, object_format: str) -> None:
        self._format = object_format
        self.objects: dict[str, Object] = {}

    def add(self, kind: str, data: bytes) -> str:
        name = hashlib.new(self._format, f"{kind} {len(data)}\0".encode() + data).hexdigest()
        self.objects[name] = Object(name, kind, data)
        return name

    def tree(self, entries: Mapping[bytes, Entry]) -> str:
        # Git sorts a folder as if its name ended in a slash.
        ordered = sorted(
            entries.items(), key=lambda item: item[0] + b"/" if item[1].mode == FOLDER else item[0]
        )
        lines = (b"%s %s\0%s" % (each.mode.encode(), name, bytes.fromhex(each.id)) for name, each in ordered)
        return self.add("tree", b"".join(lines))

    def commit(self, tree: str, message: str, parent: str | None, when: int) -> str:
        """By perfgate and unsigned, so it needs nothing of the user's config."""
        who = f"perfgate <perfgate@localhost> {when} +0000"
        parent_line = f"parent {parent}\n" if parent else ""
        header = f"tree {tree}\n{parent_line}author {who}\ncommitter {who}\n"
        return self.add("commit", f"{header}\n{message}\n".encode())

    def pack(self) -> bytes:
        """In the order of adding, so that no object is ever there without those that it names."""
        parts = [b"PACK" + struct.pack(">II", 2, len(self.objects))]
        for each in self.objects.values():
            header, rest = [_PACK_TYPES[each.kind] << 4 | len(each.data) & 0xF], len(each.data) >> 4
            while rest:
                header[-1] |= 0x80
                header.append(rest & 0x7F)
                rest >>= 7
            parts += [bytes(header), zlib.compress(each.data, 0)]
        body = b"".join(parts)
        return body + hashlib.new(self._format, body).digest()
