"""The stacks in a CPU profile as Go writes it: a gzipped protocol buffer, of which few fields matter."""

from collections.abc import Iterator

from perfgate.common import inputs
from perfgate.errors import PerfgateError
from perfgate.tracers.tracer import Frame

Fields = dict[int, list[int | bytes]]
Sample = tuple[list[Frame], int]
"""A stack, innermost first, and how often it was seen."""
_ORIGIN = "Go's CPU profile"
_BYTES = 2
"""The wire type of a field that starts with its length."""


def stacks(data: bytes) -> list[Sample]:
    try:
        return [stack for stack in _stacks(_fields(inputs.gunzip(data, _ORIGIN))) if stack[1]]
    except LookupError:
        raise PerfgateError(f"{_ORIGIN} is damaged. Check that the disk has room, and run again.") from None


def _stacks(profile: Fields) -> Iterator[Sample]:
    strings = [
        each.decode(errors="surrogateescape") for each in profile.get(6, ()) if isinstance(each, bytes)
    ]
    functions = {
        _number(each, 1): (strings[_number(each, 4)], strings[_number(each, 2)])
        for each in _messages(profile, 5)
    }
    locations = {
        _number(each, 1): [
            Frame(*functions[_number(line, 1)], _number(line, 2)) for line in _messages(each, 4)
        ]
        for each in _messages(profile, 4)
    }
    for sample in _messages(profile, 2):
        yield [frame for place in _numbers(sample, 1) for frame in locations[place]], _number(sample, 2)


def _messages(fields: Fields, key: int) -> list[Fields]:
    return [_fields(each) for each in fields.get(key, ()) if isinstance(each, bytes)]


def _number(fields: Fields, key: int) -> int:
    return next(_numbers(fields, key), 0)


def _numbers(fields: Fields, key: int) -> Iterator[int]:
    for each in fields.get(key, ()):
        if isinstance(each, int):
            yield each
            continue
        position = 0
        while position < len(each):
            number, position = _varint(each, position)
            yield number


def _fields(data: bytes) -> Fields:
    """A profile has only integers and byte strings."""
    fields: Fields = {}
    position = 0
    while position < len(data):
        tag, position = _varint(data, position)
        number, position = _varint(data, position)
        if tag & 7 == _BYTES:
            fields.setdefault(tag >> 3, []).append(data[position : position + number])
            position += number
        else:
            fields.setdefault(tag >> 3, []).append(number)
    return fields


def _varint(data: bytes, position: int) -> tuple[int, int]:
    number = 0
    for at, byte in enumerate(data[position : position + 10]):
        number |= (byte & 0x7F) << 7 * at
        if byte < 0x80:
            return number, position + at + 1
    raise IndexError
