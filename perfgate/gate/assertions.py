"""Which of a check's assertions are due. Nothing of the language is imported unless there are any."""

from collections.abc import Sequence

from perfgate.errors import PerfgateError
from perfgate.model.assertion import AssertionDecision
from perfgate.model.config import Setup
from perfgate.model.plan import Decision


def decide(setup: Setup, decisions: Sequence[Decision]) -> list[AssertionDecision]:
    """Base's assertions and head's. An invalid one is an error, unless this change takes it out."""
    old, present = setup.policy.assertions, setup.head.assertions
    if not (old or present):
        return []
    from perfgate.assertions.due import due_assertions
    from perfgate.assertions.parsing import parse

    formulas = []
    for text in dict.fromkeys([*old, *present]):
        try:
            parse(text)
            formulas.append(text)
        except PerfgateError as error:
            if text in present:
                raise PerfgateError(f"'assert' in the config: {error}") from None
    return due_assertions(formulas, setup.new_assertions, decisions, set(old) - set(present))
