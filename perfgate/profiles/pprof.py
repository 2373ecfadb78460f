"""The stacks in a CPU profile as Go writes it: a gzipped protocol buffer, of which five fields matter."""

import gzip
from collections.abc import Iterator

Fields = dict[int, list[int | bytes]]


def stacks(data: bytes) -> Iterator[tuple[list[tuple[str, int]], int]]:
    """Each stack's files and lines, innermost first, with its number of samples."""
    profile = _fields(gzip.decompress(data))
    strings = [
        each.decode(errors="surrogateescape") for each in profile.get(6, ()) if isinstance(each, bytes)
    ]
    files = {_number(each, 1): strings[_number(each, 4)] for each in _messages(profile, 5)}
    locations = {
        _number(each, 1): [(files[_number(line, 1)], _number(line, 2)) for line in _messages(each, 4)]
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
        is_bytes = tag & 7 == 2
        fields.setdefault(tag >> 3, []).append(data[position : position + number] if is_bytes else number)
        position += number * is_bytes
    return fields


def _varint(data: bytes, position: int) -> tuple[int, int]:
    number = shift = 0
    while data[position] & 0x80:
        number |= (data[position] & 0x7F) << shift
        position, shift = position + 1, shift + 7
    return number | data[position] << shift, position + 1
