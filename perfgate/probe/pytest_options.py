"""Makes a project's pytest settings fit for measuring, and leaves the rest of them as they are."""

from __future__ import annotations

import fnmatch
import os
import re
from collections.abc import Iterator
from typing import Any

import pytest

BLOCKED = ("perfgate", "randomly", "random_order", "timeout", "rerunfailures")
"""The plug-ins that would disturb a measurement, and that tests have no need of."""
_OPTIONS_OF_PLUGINS = (
    *("--benchmark-", "--codspeed", "--cov", "--no-cov", "--energy", "--timeout", "--reruns"),
    *("-n", "--numprocesses", "--maxprocesses", "--dist", "--max-worker-restart"),
    *("--randomly-", "--random-order"),
)
"""They are dropped where their plug-in is blocked or not installed."""
_SETTINGS = ("timeout", "timeout_method", "timeout_func_only", "reruns")
_MARKERS = ("timeout", "xdist_group", "no_cover", "flaky", "random_order")
_SWITCHES = ("codspeed", "benchmark_only", "benchmark_enable", "benchmark_disable", "benchmark_skip")
"""A conftest may ask for these even where their plug-in is not installed."""
_OVERRIDDEN: dict[str, Any] = {
    "numprocesses": 0,
    "dist": "no",
    "tx": [],
    "distload": False,
    "looponfail": False,
    "no_cov": True,
    "lf": False,
    "stepwise": False,
    "benchmark_skip": False,
    "benchmark_disable": False,
    "benchmark_enable": True,
    "benchmark_compare": [],
    "benchmark_compare_fail": None,
    "benchmark_storage": f"file://{os.environ['TMPDIR']}",  # Or it would make a folder in the checkout.
}
_ABOUT_BENCHMARKS = re.compile("bench|perf|codspeed", re.IGNORECASE)


class Options:
    def __init__(self, paths: list[str], args: list[str]) -> None:
        """The suite's own `path` and `args`, from perfgate's config."""
        self._paths = paths
        self._own_args = " ".join(args)
        self._dropped: set[str] = set()

    def pytest_addhooks(self, pluginmanager: Any) -> None:
        # A conftest may implement the hooks of a plug-in that is blocked.
        pluginmanager.check_pending = lambda: None

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(
        self, early_config: Any, parser: Any, args: list[str]
    ) -> Iterator[None]:
        early_config.known_args_namespace.no_cov = True  # pytest-cov starts this early.
        for name in _SETTINGS:
            parser.addini(name, "ignored under perfgate")
        yield
        end = args.index("--") if "--" in args else len(args)
        unknown = set(parser.parse_known_and_unknown_args(args)[1])
        kept, dropping = [], False
        for word in args[:end]:
            is_option = word.startswith("-")
            dropping = word in unknown and word.startswith(_OPTIONS_OF_PLUGINS) if is_option else dropping
            if dropping:
                self._dropped.add(_destination(word))
            else:
                kept.append(word)
        args[:end] = kept

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_cmdline_main(self, config: Any) -> Iterator[None]:
        option = config.option
        absent = {name for name in _SWITCHES if not hasattr(option, name)}
        vars(option).update({name: name in self._dropped for name in absent})
        vars(option).update({name: value for name, value in _OVERRIDDEN.items() if hasattr(option, name)})
        plain_getoption = config.getoption

        def getoption(name: str, *args: Any, **kwargs: Any) -> Any:
            return plain_getoption(
                _destination(name) if _destination(name) in absent else name, *args, **kwargs
            )

        config.getoption = getoption
        self._stop_deselecting(option)
        yield

    def _stop_deselecting(self, option: Any) -> None:
        """Many projects keep their benchmarks out of an ordinary run by `addopts`."""
        for name in ("markexpr", "keyword"):
            expression = getattr(option, name)
            if _ABOUT_BENCHMARKS.search(expression) and expression not in self._own_args:
                setattr(option, name, "")
        for name in ("deselect", "ignore", "ignore_glob"):
            patterns = getattr(option, name, None) or []
            setattr(option, name, [each for each in patterns if not self._leaves_out_the_suite(each)])

    def _leaves_out_the_suite(self, pattern: str) -> bool:
        if pattern in self._own_args:
            return False
        whole = os.path.normpath(pattern)
        by_name = "*" in pattern and bool(_ABOUT_BENCHMARKS.search(pattern))
        return by_name or any(fnmatch.fnmatch(f"{path}/", f"{whole}/*") for path in self._paths)

    def pytest_configure(self, config: Any) -> None:
        for name in _MARKERS:
            config.addinivalue_line("markers", f"{name}: accepted under perfgate")


def _destination(option: str) -> str:
    return option.lstrip("-").replace("-", "_")
