"""Which benchmarks a command is about: those that `-k` names, in files that the config does not exclude."""

import re
from collections.abc import Sequence

from perfgate.config.policy import matches, policy_for
from perfgate.errors import PerfgateError
from perfgate.model.config import Config

_SEPARATORS = ".:/ >"
_ANY_NAME = "\0"
"""Only a wildcard matches it."""


class Narrowing:
    def __init__(self, config: Config, keywords: Sequence[str] = ()) -> None:
        self._config = config
        self.keywords = keywords

    def admits(self, name: str) -> bool:
        """A keyword may match any part of a name, in any letter case."""
        return not self.keywords or any(matches(f"*{each.lower()}*", name.lower()) for each in self.keywords)

    def leaves_out(self, suite: str, prefixes: Sequence[str]) -> list[str]:
        """The files that need not be imported, each given by what the names of its benchmarks begin with."""
        named = [[prefix for prefix in prefixes if _names_file(each, prefix)] for each in self.keywords]
        wanted = {prefix for found in named for prefix in found} if named and all(named) else set(prefixes)
        return [prefix for prefix in prefixes if prefix not in wanted or self.excludes(suite, prefix)]

    def excludes(self, suite: str, prefix: str) -> bool:
        config = self._config
        # An override may take a benchmark back in, and an assertion may name one that is excluded.
        if config.assertions or any(rules.exclude is False for rules in config.overrides.values()):
            return False
        return policy_for(config, suite, f"{suite}/{prefix}{_ANY_NAME}").exclude

    def refuse_if_none_of(self, names: Sequence[str]) -> None:
        if self.keywords and not any(map(self.admits, names)):
            example = f" One is named {names[0]}." if names else ""
            raise PerfgateError(
                f"No benchmark matches -k {', '.join(self.keywords)}. Give a part of a name.{example}"
            )


def _names_file(keyword: str, prefix: str) -> bool:
    """Whether it holds the file's whole name, so that no benchmark of another file is meant."""
    own = prefix.rstrip("/").rpartition("/")[2] + ("/" if prefix.endswith("/") else "")
    without_separator = own.rstrip(_SEPARATORS)
    name = without_separator if without_separator.endswith(".py") or own.endswith(" > ") else own
    return bool(re.search(rf"(?<!\w){re.escape(name)}", keyword))
