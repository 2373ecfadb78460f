"""Reading snapshots so that what their profiles have in common is in memory once.

Thousands of benchmarks run much the same code. Equal sets are stored as equal text, which is decoded once.
"""

import hashlib
import sys
from functools import cache
from typing import Any, get_args, get_origin

import msgspec
from msgspec import Raw

from perfgate.errors import PerfgateError
from perfgate.model.profile import Profile, Reach, Snapshot
from perfgate.store.packing import unpack


class _Stored(Snapshot, kw_only=True):
    profiles: dict[str, Raw] = msgspec.field(default_factory=dict)  # type: ignore[assignment]


class SnapshotReader:
    """The snapshots that it returns share parts, which nobody may change."""

    def __init__(self, unshared_bytes: int = 2_000_000) -> None:
        """Sharing takes time, and the first profiles take little memory without it."""
        self._room = unshared_bytes
        self._seen: dict[tuple[object, bytes], Any] = {}

    def read(self, data: bytes, origin: str) -> Snapshot:
        stored = unpack(data, _Stored, origin)
        self._room -= sum(map(len, stored.profiles.values()))
        decode = self._shared if self._room < 0 else lambda text, kind: msgspec.json.decode(text, type=kind)
        try:
            profiles = {name: decode(text, Profile) for name, text in stored.profiles.items()}
        except (msgspec.DecodeError, TypeError) as error:
            raise PerfgateError(f"{origin} is damaged ({error}).") from None
        fields = msgspec.structs.asdict(stored)
        fields["profiles"] = profiles
        return Snapshot(**fields)

    def _shared(self, text: Raw, kind: Any) -> Any:
        key = kind, hashlib.sha1(text, usedforsecurity=False).digest()
        if (found := self._seen.get(key)) is None:
            found = self._seen[key] = self._decoded(text, kind)
        return found

    def _decoded(self, text: Raw, kind: Any) -> Any:
        decoder, inner = _layout(kind)
        value = decoder.decode(text)
        if isinstance(inner, dict):
            return kind(
                **{key: self._shared(part, inner[key]) for key, part in value.items() if key in inner}
            )
        if inner:
            return {sys.intern(key): self._shared(part, inner) for key, part in value.items()}
        if isinstance(value, dict):
            return {sys.intern(key): part for key, part in value.items()}
        # A copy of a set has a smaller table than one that grew.
        return set(map(sys.intern, value)).copy() if isinstance(value, set) else value


@cache
def _layout(kind: Any) -> tuple[msgspec.json.Decoder[Any], Any]:
    """How to decode a type, and the type or types of the parts that are left as text to be shared."""
    inner = None
    if kind in (Profile, Reach):
        inner = kind.__annotations__
    elif get_origin(kind) is dict and get_origin(get_args(kind)[1]):
        inner = get_args(kind)[1]
    return msgspec.json.Decoder(dict[str, Raw] if inner else kind), inner
