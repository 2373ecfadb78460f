"""The units of time, memory and energy, however they are spelled."""

from typing import NamedTuple


class Scale(NamedTuple):
    base: str
    factor: float


_TIMES = {
    1e-12: "ps picosecond",
    1e-9: "ns nsec nanosecond",
    1e-6: "us \u00b5s \u03bcs usec microsecond",
    1e-3: "ms msec millisecond",
    1.0: "s sec second",
    60.0: "min minute",
    3600.0: "h hr hour",
}
_SIZES = {
    1.0: "b byte",
    1e3: "kb kbyte kilobyte",
    1e6: "mb megabyte",
    1e9: "gb gigabyte",
    1e12: "tb terabyte",
    2.0**10: "kib",
    2.0**20: "mib",
    2.0**30: "gib",
    2.0**40: "tib",
}
_ENERGIES = {
    1e-9: "nj",
    1e-6: "uj \u00b5j \u03bcj microjoule",
    1e-3: "mj millijoule",
    1.0: "j joule",
    1e3: "kj kilojoule",
    3600.0: "wh",
    3.6e6: "kwh",
}
_SCALES = {
    spelling: Scale(base, factor)
    for base, table in (("s", _TIMES), ("B", _SIZES), ("J", _ENERGIES))
    for factor, names in table.items()
    for name in names.split()
    for spelling in ((name, name + "s") if len(name) > 2 else (name,))
}
_BY_CASE = {"MJ": Scale("J", 1e6), "m": Scale("s", 60.0), "Mb": None, "Gb": None, "Kb": None}
"""Mb and the like are bits."""


def scaled(unit: str) -> Scale | None:
    return _BY_CASE[unit] if unit in _BY_CASE else _SCALES.get(unit.lower())
