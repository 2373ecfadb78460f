"""The `benchmark` fixture as tests written for pytest-benchmark and pytest-codspeed expect it."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any, Callable

from .target import Target

if TYPE_CHECKING:
    from .target import Driver


class BenchmarkFixture:
    enabled, disabled, stats = True, False, None

    def __init__(self, item: Any, drive: Driver) -> None:
        marker, call = item.get_closest_marker("benchmark"), getattr(item, "callspec", None)
        self.name, self.fullname = item.name, item.nodeid
        self.group = marker.kwargs.get("group") if marker else None
        self.param, self.params = getattr(call, "id", None), getattr(call, "params", None)
        self.extra_info: dict[str, Any] = {}
        self._collects_garbage = not (marker and marker.kwargs.get("disable_gc"))
        self._drive = drive
        self._used = False
        self._rollbacks: list[Callable[[], None]] = []

    def __call__(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        call = partial(function, *args, **kwargs) if args or kwargs else function
        return self._measure(Target(call, collects_garbage=self._collects_garbage))

    def pedantic(
        self,
        target: Callable[..., Any],
        args: tuple[Any, ...] = (),
        kwargs: dict[str, Any] | None = None,
        setup: Callable[[], Any] | None = None,
        teardown: Callable[..., Any] | None = None,
        rounds: int = 1,
        warmup_rounds: int = 0,
        iterations: int = 1,
    ) -> Any:
        """perfgate chooses the rounds. A set-up still precedes every call."""
        arguments: list[Any] = [args, kwargs or {}]

        def prepare() -> None:
            arguments[:] = (setup and setup()) or arguments

        def clean_up() -> None:
            if teardown:
                teardown(*arguments[0], **arguments[1])

        return self._measure(
            Target(
                lambda: target(*arguments[0], **arguments[1]),
                setup=prepare if setup else None,
                teardown=clean_up if teardown else None,
                number=iterations if setup or teardown else 0,
                collects_garbage=self._collects_garbage,
            )
        )

    def weave(self, target: Any, **options: Any) -> None:
        """Measure `target` when the test calls it. Like pytest-benchmark's, this needs aspectlib."""
        import aspectlib

        def aspect(function: Callable[..., Any]) -> Callable[..., Any]:
            return lambda *args, **kwargs: self(function, *args, **kwargs)

        self._rollbacks.append(aspectlib.weave(target, aspect, **options).rollback)

    patch = weave

    def close(self) -> None:
        for rollback in self._rollbacks:
            rollback()

    def _measure(self, target: Target) -> Any:
        if self._used:
            raise RuntimeError("The benchmark fixture can be used only once in a test.")
        self._used = True
        return self._drive(target)
