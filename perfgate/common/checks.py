"""One line of `perfgate doctor`."""

from typing import Literal

from msgspec import Struct


class Check(Struct):
    name: str
    status: Literal["ok", "limited", "problem"]
    detail: str
