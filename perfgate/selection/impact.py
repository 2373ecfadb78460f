"""A place where a change meets a benchmark."""

from typing import NamedTuple

from perfgate.model.plan import Place


class Impact(NamedTuple):
    place: Place
    what: str
    """A predicate of the place, such as "changed, and the benchmark runs it"."""
    is_addition: bool = False
    """Only a new definition or import, which leaves what was there as it was."""
    is_certain: bool = True
    is_in_code: bool = False
    """In code that was traced or sampled, where the indicators can size it up."""
    is_static: bool = False
    """In code without a profile, where only the indicators of the diff alone can."""
    is_screenable: bool = False
    """No changed line is known to run in the timed call, and a trace can tell whether its work changes."""
    is_in_first_call: bool = False
    """The changed line runs in the first call of a process, which is a warm-up, and in no later one."""
    is_unbuilt: bool = False
    """The change is to an extension that was not built, so no measurement can show its effect."""

    @property
    def reason(self) -> str:
        return f"{self.place} {self.what}"
