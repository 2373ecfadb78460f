"""What a pull request's comment remembers, hidden in it: the last result, and what was accepted.

It lives there because a pull request may not write to the store, and its label may be set days later.
"""

import base64
import binascii
import re
import zlib

from msgspec import Struct
from msgspec.structs import replace

from perfgate.common import documents
from perfgate.errors import PerfgateError
from perfgate.model.report import Acceptance, Report

COMMENT_BYTES = 65_000
_MEMORY_BYTES = 30_000
_UNPACKED_BYTES = 20_000_000
_PAYLOAD = re.compile(r"\A[^\n]*\n<!-- perfgate-memory ([A-Za-z0-9+/=]*) -->\n")


class Memory(Struct, kw_only=True):
    version: int = 1
    key: str = ""
    """A digest of the two trees and the config. Empty if the report is not whole enough to stand again."""
    full: bool = False
    report: Report | None = None
    """As measured, before any acceptance."""
    acceptance: Acceptance | None = None


def marker(name: str) -> str:
    return f"<!-- perfgate:{re.sub(r'[^A-Za-z0-9_.]+', '-', name)} -->"


def hidden_line(memory: Memory) -> str:
    """The memory as an HTML comment, slimmed until it leaves room for the verdict."""
    report = memory.report and memory.report.without_charts()
    candidates = [replace(memory, report=report)]
    if report:
        notable = [row for row in report.benchmarks if row.outcome not in ("skipped", "unchanged")]
        left_out = len(report.benchmarks) - len(notable)
        note = [f"{left_out:,} skipped or unchanged benchmarks are listed in the earlier run's summary."]
        slim = replace(report, benchmarks=notable, unreached=[], warnings=report.warnings[:5] + note)
        bare = [
            replace(row, reasons=[], suspects=[], growth=[], explanation=None, output="") for row in notable
        ]
        candidates += [replace(memory, report=slim), replace(memory, report=replace(slim, benchmarks=bare))]
    for candidate in (*candidates, Memory(acceptance=memory.acceptance)):
        packed = base64.b64encode(zlib.compress(documents.encode(candidate), 9)).decode()
        if len(packed) <= _MEMORY_BYTES:
            return f"<!-- perfgate-memory {packed} -->\n"
    return hidden_line(Memory(acceptance=Acceptance()))


def from_comment(comment: str | None) -> Memory | None:
    found = _PAYLOAD.match((comment or "").replace("\r\n", "\n"))
    try:
        data = zlib.decompressobj().decompress(base64.b64decode(found[1]), _UNPACKED_BYTES) if found else None
        return documents.decode(data, Memory, "the comment") if data else None
    except (binascii.Error, zlib.error, PerfgateError):
        return None
