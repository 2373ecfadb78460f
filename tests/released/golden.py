"""The files that the release made, and what it means to keep all that they hold."""

import gzip
import json
import math
from pathlib import Path

import msgspec

V1 = Path(__file__).parent / "v1"
ROOT = Path(__file__).parents[2]


def read(name):
    data = (V1 / name).read_bytes()
    return gzip.decompress(data) if name.endswith(".gz") else data


def load(name):
    return json.loads(read(name))


def unpacked(name, folder):
    path = folder / name.removesuffix(".gz")
    path.write_bytes(read(name))
    return path


def losses(released, now, where="$"):
    """Where `now` lacks or changes something of `released`. It may have more keys."""
    if isinstance(released, dict) and isinstance(now, dict):
        for key, value in released.items():
            if key in now:
                yield from losses(value, now[key], f"{where}.{key}")
            else:
                yield f"{where}.{key} is gone"
    elif isinstance(released, list) and isinstance(now, list) and len(released) == len(now):
        for index, (old, new) in enumerate(zip(released, now, strict=True)):
            yield from losses(old, new, f"{where}[{index}]")
    elif not _is_same(released, now):
        yield f"{where} was {released!r}, and is {now!r}"


def _is_same(released, now):
    # The last digits of a statistic vary with the processor and with NumPy's version.
    if {type(released), type(now)} <= {int, float}:
        return math.isclose(released, now, rel_tol=1e-12, abs_tol=1e-12)
    return type(released) is type(now) and released == now


def assert_kept(released, now):
    __tracebackhide__ = True
    lost = list(losses(released, now))
    assert not lost, "\n".join(lost)


def assert_round_trips(document, kind):
    __tracebackhide__ = True
    decoded = msgspec.json.decode(json.dumps(document), type=kind)
    assert_kept(document, json.loads(msgspec.json.encode(decoded, order="deterministic")))
