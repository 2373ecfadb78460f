"""The output of `profile`."""

from msgspec import Struct

from perfgate.model.plan import Revision


class FunctionSummary(Struct):
    path: str
    name: str
    share: float
    work: int


class ProfileSummary(Struct, kw_only=True):
    name: str
    seconds: float = 0.0
    work: int = 0
    functions: list[FunctionSummary] = []
    opened: list[str] = []
    gaps: list[str] = []
    skip: str | None = None
    error: str | None = None


class Profiled(Struct, kw_only=True):
    version: int = 1
    revision: Revision
    interpreter: str
    benchmarks: list[ProfileSummary]
    warnings: list[str]
