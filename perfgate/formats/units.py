"""From a unit as a harness writes it to a metric, a base unit and a direction."""

import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

from perfgate.model.config import BASE_UNITS
from perfgate.model.units import scaled

_METRIC_OF = {"s": "time", "B": "memory", "J": "energy"}
_OPERATION = re.compile(
    r"(ops?|operations?|iters?|iterations?|it|runs?|calls?|items?|elem|elements?|)", re.IGNORECASE
)
_RATES = {
    "hz": "ops/s",
    "ops": "ops/s",
    "fps": "frames/s",
    "rps": "requests/s",
    "qps": "queries/s",
    "tps": "transactions/s",
    "iops": "io/s",
}
_MULTIPLES = {"k": 1e3, "K": 1e3, "M": 1e6, "G": 1e9}
_COUNTED = re.compile(r"([kKMG]) ?(ops?|Hz|elem|items?|req|requests|msgs?|bits?|flops?)")
_HIGHER = re.compile(
    r"throughput|bandwidth|per[_ -]?sec|/s(ec)?$|^(ops|fps|qps|rps|tps|iops)$", re.IGNORECASE
)
METRICS = (*BASE_UNITS, "value", "instructions")
"""Those that a file may name in any letter case."""


class Unit(NamedTuple):
    metric: str
    """The same name whatever the prefix, or "" if the unit does not tell what is measured."""
    base: str
    factor: float = 1.0
    higher_is_better: bool = False

    def convert(self, value: float) -> float:
        # Dividing by 1e9 gives the nearest float, which multiplying by 1e-9 does not.
        return value * self.factor if self.factor >= 1 else value / round(1 / self.factor, 3)


@lru_cache(maxsize=1024)
def understand(written: str, metric: str | None = None) -> Unit:
    """Any text is a unit. One that is not known stands for itself. `metric` is a name that the file gives."""
    unit = _understand(" ".join(unicodedata.normalize("NFKC", written).split()).removesuffix("."))
    if not metric:
        return unit
    if not written.strip():
        unit = unit._replace(base=BASE_UNITS.get(metric, ""))
    is_rate = unit.higher_is_better or (unit.base not in _METRIC_OF and bool(_HIGHER.search(metric)))
    return unit._replace(metric=metric, higher_is_better=is_rate)


def _understand(written: str) -> Unit:
    written = _RATES.get(written.lower(), re.sub(r"^([kMG])Hz$", r"\1ops/s", written))
    top, slash, bottom = (part.strip() for part in written.replace(" per ", "/").partition("/"))
    amount, period = scaled(top), scaled(bottom)
    if period and period.base == "s":
        return _rate(top, 1 / period.factor)
    per_operation = bool(_OPERATION.fullmatch(bottom))
    if top.lower() == "instructions" and per_operation:
        return Unit("instructions", "")
    if amount and per_operation:
        allocated = amount.base == "B" and slash
        return Unit("B/op" if allocated else _METRIC_OF[amount.base], amount.base, amount.factor)
    if amount:
        return Unit(f"{amount.base}/{bottom}", f"{amount.base}/{bottom}", amount.factor)
    # Go's convention: what is measured, a hyphen, and its unit, as in p99-ns or text-bytes.
    label, _, last = top.rpartition("-")
    if label and (amount := scaled(last)):
        word = {"s": "sec", "B": "bytes", "J": "J"}[amount.base]
        return Unit(f"{label}-{word}{slash}{bottom}", amount.base, amount.factor)
    return Unit(written, top if per_operation else written) if slash else Unit("", written)


def _rate(counted: str, factor: float) -> Unit:
    # MS/s counts samples, not milliseconds.
    if (amount := scaled(counted)) and (amount.base != "s" or counted.islower()):
        return Unit(f"{amount.base}/s", f"{amount.base}/s", factor * amount.factor, amount.base == "B")
    if match := _COUNTED.fullmatch(counted):
        factor, counted = factor * _MULTIPLES[match[1]], match[2]
    if counted == "1" or _OPERATION.fullmatch(counted):
        return Unit("throughput", "ops/s", factor, True)
    return Unit(f"{counted}/s", f"{counted}/s", factor, True)
