"""The default predictor: run when anything that a benchmark touches changed, or when that is unknown."""

from typing import NamedTuple

from perfgate.model.config import Policy
from perfgate.model.profile import Profile
from perfgate.model.text import count, some
from perfgate.predict.touches import Contact

_REASONS_SHOWN = 5


class Prediction(NamedTuple):
    run: bool
    reasons: list[str]


def predict(
    policy: Policy, profile: Profile | None, contact: Contact, *, forced: str | None, why_unknown: str
) -> Prediction:
    if policy.exclude:
        return Prediction(False, ["the config excludes it"])
    reasons = [forced] if forced else []
    if policy.always_run:
        reasons.append("the config says always to run it")
    if profile is None:
        return Prediction(True, reasons or [f"perfgate cannot tell what it touches: {why_unknown}"])
    touches = contact.touches(profile.reach)
    reasons += [touch.reason for touch in touches[:_REASONS_SHOWN]]
    if len(touches) > _REASONS_SHOWN:
        reasons.append(f"and {count(len(touches) - _REASONS_SHOWN, 'more change')}")
    return Prediction(bool(reasons), reasons or [_why_untouched(profile, contact)])


def _why_untouched(profile: Profile, contact: Contact) -> str:
    diff = contact.diff
    if not diff.files:
        return "base and head hold the same files"
    loaded = [file for file in diff.files if file.old_path in profile.reach.functions]
    changed = [(file, function) for file in loaded if file.code for function in file.code.functions]
    passed = [each.name for file, each in changed if profile.reach.ran(file.old_path, each.name)]
    idle = [each.name for file, each in changed if each.before and each.name not in passed]
    others = [file for file in loaded if file.code and (file.code.added_outside or file.code.removed_outside)]
    unused = {
        each.name
        for file in others
        if file.code
        for each in file.code.added_outside + file.code.removed_outside
    }
    unused -= {"", *passed, *idle}
    clauses = [
        *[f"the lines that it runs in {some(passed)} are as they were"] * bool(passed),
        *[f"it never runs the changed {'functions' if len(idle) > 1 else 'function'} {some(idle)}"]
        * bool(idle),
        *[f"it does not use {some(sorted(unused))}"] * bool(unused),
    ]
    if clauses or others:
        return "; ".join(clauses) or f"it uses nothing that changed in {some(file.path for file in others)}"
    if diff.build_files:
        return f"nothing that it loads changed in {some(file.path for file in diff.files)}"
    if loaded:
        return f"only comments, docstrings or formatting changed in {some(file.path for file in loaded)}"
    if all(file.is_cosmetic for file in diff.files):
        return f"only comments or formatting changed in {some(file.path for file in diff.files)}"
    return f"it neither loads nor opens {some(file.path for file in diff.files)}"
