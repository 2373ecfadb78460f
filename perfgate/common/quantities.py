"""Percentages, amounts and durations as people write them."""

import math
import re

from perfgate.errors import PerfgateError
from perfgate.model.config import Amount, Duration
from perfgate.model.units import scaled

_NUMBER = r"\s*+(\d++(?:\.\d*+)?|\.\d++)\s*+"
_LEAST, _MOST = 1e-30, 1e30


class BadQuantity(PerfgateError):
    """Whoever knows the key puts it before `wanted`. Only a plan that was edited gets further than that."""

    def __init__(self, wanted: str) -> None:
        super().__init__(f"A value in the config {wanted}.")
        self.wanted = wanted


def fraction(text: str) -> float:
    match = re.fullmatch(_NUMBER + r"%\s*", text)
    if not match or not _LEAST < float(match[1]) < _MOST:
        raise BadQuantity(f'must be a percentage above zero, such as "5%", not "{text}"')
    return float(match[1]) / 100


def threshold(text: str) -> tuple[float | None, Amount | None]:
    """A percentage, an amount such as "5 ms" or "2", or one of each joined by "and"."""
    parts = re.split(r"(?<=\s)and(?=\s)", text)
    shares = [fraction(part) for part in parts if "%" in part]
    amounts = [_amount(part, alone=not shares) for part in parts if "%" not in part]
    if len(shares) > 1 or len(amounts) > 1:
        raise BadQuantity(f'may join one percentage and one amount, as in "5% and 1 ms", not "{text}"')
    return next(iter(shares), None), next(iter(amounts), None)


def _amount(text: str, *, alone: bool) -> Amount:
    match = re.fullmatch(_NUMBER + r"(\S*)\s*", text)
    scale = scaled(match[2]) if match else None
    if not match or not _LEAST < float(match[1]) < _MOST or (match[2] and not scale):
        raise BadQuantity(
            f'must be a percentage or an amount above zero, such as "5%" or "5 ms", not "{text}"'
        )
    return Amount(float(match[1]) * (scale.factor if scale else 1), scale.base if scale else "", alone)


def seconds(duration: Duration) -> float:
    value = math.nan
    if not isinstance(duration, str):
        value = duration
    elif match := re.fullmatch(_NUMBER + r"(\S*)\s*", duration.lower()):
        scale = scaled(match[2] or "s")
        if scale and scale.base == "s":
            value = float(match[1]) * scale.factor
    if not 0 < value < 1e7:
        raise BadQuantity(f'must be a duration such as "500ms", "30s" or "10m", not "{duration}"')
    return value
