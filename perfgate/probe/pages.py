"""Gives a forked process its own copy of the memory that it shares with its parent.

Otherwise the first write to each page is a fault, and even reading a Python object writes to it. A warm-up
takes those faults. In a cold call they would be timed, and can cost several times as much as the call.
"""

from __future__ import annotations

import contextlib
import os
import re
import sys

_MADV_POPULATE_WRITE = 23
"""Linux 5.14 and later. An older kernel refuses it."""
_LARGEST_MAPPING = 256 << 20
"""Bytes. A larger one is an array or a reservation, which reading does not write to."""
_PRIVATE_WRITABLE = re.compile(r"^(\w+)-(\w+) rw-p ", re.MULTILINE)


def unshare() -> None:
    loaded = set(sys.modules)
    with contextlib.suppress(OSError, ImportError):
        _copy_resident_pages()
    # The benchmark may be timing one of these imports.
    for name in sys.modules.keys() - loaded:
        del sys.modules[name]


def _copy_resident_pages() -> None:
    """Pages that were never touched stay so, as the benchmark's first touch is its own cost."""
    with open("/proc/self/maps", errors="replace") as file:
        mappings = [(int(start, 16), int(end, 16)) for start, end in _PRIVATE_WRITABLE.findall(file.read())]
    from ctypes import CDLL, c_size_t, c_void_p, create_string_buffer

    libc, page = CDLL(None), os.sysconf("SC_PAGE_SIZE")
    for start, end in mappings:
        if end - start <= _LARGEST_MAPPING:
            is_resident = create_string_buffer((end - start) // page)
            libc.mincore(c_void_p(start), c_size_t(end - start), is_resident)
            for run in re.finditer(b"\x01+", is_resident.raw):
                first, size = start + run.start() * page, len(run[0]) * page
                libc.madvise(c_void_p(first), c_size_t(size), _MADV_POPULATE_WRITE)
