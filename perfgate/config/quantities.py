"""Percentages and durations as people write them."""

import math
import re

from perfgate.model.config import Duration

_NUMBER = r"\s*(\d+(?:\.\d*)?|\.\d+)\s*"
_SECONDS_IN = {"ms": 0.001, "s": 1, "sec": 1, "m": 60, "min": 60, "h": 3600}


def fraction(text: str) -> float:
    match = re.fullmatch(_NUMBER + r"%\s*", text)
    if not match or not float(match[1]):
        raise ValueError(f'must be a percentage above zero, such as "5%", not "{text}"')
    return float(match[1]) / 100


def seconds(duration: Duration) -> float:
    value = math.nan
    if not isinstance(duration, str):
        value = duration
    elif match := re.fullmatch(_NUMBER + r"([a-z]*)\s*", duration.lower()):
        value = float(match[1]) * _SECONDS_IN.get(match[2] or "s", math.nan)
    if not 0 < value < 1e7:
        raise ValueError(f'must be a duration such as "500ms", "30s" or "10m", not "{duration}"')
    return value
