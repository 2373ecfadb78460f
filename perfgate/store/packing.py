"""Documents as the store keeps them: gzipped JSON."""

import gzip
import zlib
from typing import TypeVar

from perfgate.common import documents, inputs
from perfgate.errors import PerfgateError

Stored = TypeVar("Stored")


def pack(document: object) -> bytes:
    return gzip.compress(documents.encode(document), compresslevel=6, mtime=0)


def unpack(data: bytes, kind: type[Stored], origin: str) -> Stored:
    """Raises PerfgateError for anything that `pack` did not write whole, and for a newer format."""
    stream = zlib.decompressobj(wbits=31)
    try:
        text = stream.decompress(data, inputs.DATA_BYTES + 1)
    except zlib.error as error:
        raise PerfgateError(f"{origin} is damaged ({error}).") from None
    inputs.check_size(len(text), origin, inputs.DATA_BYTES)
    if not stream.eof:
        raise PerfgateError(f"{origin} is damaged (it is cut off).")
    return documents.decode(text, kind, origin)
