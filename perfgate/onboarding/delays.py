"""Makes one function slower in C, C++, Rust, Go, JavaScript or TypeScript, for `doctor --prove`.

Each call is busy for as long as has passed since the last, up to a limit. So however often the function is
called, the benchmark takes about twice as long.
"""

import re
from string import Template
from typing import NamedTuple

from perfgate.languages import definitions
from perfgate.languages.definitions import Definition


class _Delay(NamedTuple):
    statement: str
    """It goes first in the body. `$longest` is the limit, in nanoseconds."""
    top: str = ""
    bottom: str = ""


_DELAYS = {
    # It includes no header, as that would come before the file's own feature macros.
    "c": _Delay(
        "perfgate_delay();",
        top="""\
#ifndef PERFGATE_DELAY
#define PERFGATE_DELAY
extern int perfgate_clock(int, long *) __asm__("clock_gettime");
static __inline__ long perfgate_now(void) {
  long now[2];
  perfgate_clock(1, now);
  return now[0] * 1000000000L + now[1];
}
static __inline__ void perfgate_delay(void) {
  static long last;
  long start = perfgate_now(), passed = start - last;
  while ((last = perfgate_now()) - start < (passed < ${longest}L ? passed : ${longest}L)) {}
}
#endif
""",
    ),
    "rust": _Delay(
        "{ extern crate std; use std::sync::atomic::{AtomicU64, Ordering::Relaxed};"
        " static LAST: AtomicU64 = AtomicU64::new(0);"
        " let now = || std::time::UNIX_EPOCH.elapsed().map_or(u64::MAX, |time| time.as_nanos() as u64);"
        " let end = now().saturating_add(now().saturating_sub(LAST.load(Relaxed)).min($longest));"
        " while now() < end {} LAST.store(now(), Relaxed); }"
    ),
    "go": _Delay(
        "perfgateDelay();",
        bottom="""
var perfgateLast perfgatetime.Time

func perfgateDelay() {
	start := perfgatetime.Now()
	for passed := start.Sub(perfgateLast); perfgatetime.Since(start) < passed; {
		if passed > $longest {
			passed = $longest
		}
	}
	perfgateLast = perfgatetime.Now()
}
""",
    ),
    # Through Reflect, so that TypeScript accepts it whichever types the project has.
    "javascript": _Delay(
        '{ const clock = Reflect.get(globalThis, "performance"), start = clock.now();'
        ' const passed = start - (Reflect.get(globalThis, "perfgateLast") || 0);'
        " while (clock.now() - start < Math.min(passed, $longest / 1e6)) {}"
        ' Reflect.set(globalThis, "perfgateLast", clock.now()); }'
    ),
}


def can_be_slowed(path: str, source: bytes, function: str) -> bool:
    """One that the compiler evaluates cannot read a clock."""
    found = _find(path, source, function)
    header = found.code[: found.body_start] if found else ""
    return bool(found) and not re.search(r"\bconst(expr|eval|\s+(unsafe\s+)?fn)\b", header)


def slowed(path: str, source: bytes, function: str, benchmark_seconds: float) -> bytes:
    language, found = definitions.language_of(path), _find(path, source, function)
    assert language and found and found.body_span
    longest = round(max(2 * benchmark_seconds, 1e-5) * 1e9)
    statement, top, bottom = (
        Template(each).substitute(longest=longest).encode() for each in _DELAYS[language]
    )
    lines = source.splitlines(keepends=True)
    start, end = (sum(map(len, lines[:row])) + column for row, column in found.body_span)
    body = source[start:end]
    if not body.startswith(b"{"):
        body = b"{ %s return (%s); }" % (statement, body) if language == "javascript" else body
    elif language == "c":
        body = b"{ %s %s }" % (statement, body)  # Old C allows no declaration after a statement.
    else:
        body = b"{ " + statement + body[1:]
    text = top + source[:start] + body + source[end:] + bottom
    if language == "go":
        return re.sub(rb"(?m)^package \w+", rb'\g<0>; import perfgatetime "time"', text, count=1)
    return text


def _find(path: str, source: bytes, function: str) -> Definition | None:
    parsed = definitions.parse(path, source)
    return next(
        (each for each in (parsed.definitions if parsed else ()) if each.name == function and each.body_span),
        None,
    )
