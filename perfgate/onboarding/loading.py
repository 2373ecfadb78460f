"""For `doctor`: whether each suite loads, and what it lacks if it does not."""

import re
from functools import partial

from perfgate.common.checks import Check
from perfgate.common.progress import Progress
from perfgate.common.text import count, some
from perfgate.config.narrowing import Narrowing
from perfgate.errors import PerfgateError
from perfgate.harnesses import harness_named
from perfgate.model.plan import clipped
from perfgate.onboarding.needs import distribution_of
from perfgate.selection.profiling import profiler_for
from perfgate.workspace.processes import Failure
from perfgate.workspace.side import Side

_LONGEST_QUOTE = 300
_MISSING_MODULE = re.compile(r"(?:No module named|could not import) '(\w+)")


def check_loading(side: Side, suite: str, narrowing: Narrowing, progress: Progress) -> Check:
    name = f"{suite}: loaded"
    try:
        profiler = profiler_for(side, suite, progress)
        profiler.leave_out(partial(narrowing.leaves_out, suite))
        inventory = profiler.quick_inventory()
    except Failure as failure:
        return Check(name, "problem", f"it {failure}; {advice(side, suite, failure.output)}")
    except PerfgateError as error:
        return Check(name, "problem", str(error))
    if broken := inventory.broken:
        return Check(
            name, "problem", f"{some(broken)} cannot be loaded; {advice(side, suite, *broken.values())}"
        )
    if skipped := inventory.skipped:
        said = "\n".join(skipped.values())
        why = (
            advice(side, suite, said)
            if _MISSING_MODULE.search(said)
            else said.strip().partition("\n")[0] or "it gives no reason"
        )
        return Check(name, "limited", f"its harness skips {some(skipped)}; {why}")
    if not (inventory.modules or inventory.left_out):
        return Check(name, "problem", "it holds no benchmarks; check 'path' and 'harness'")
    return Check(name, "ok", f"it loads, with {count(len(inventory.modules), 'benchmark')}")


def advice(side: Side, suite: str, *outputs: str) -> str:
    """How to get the packages that were missed, or else the last error in the output."""
    modules = dict.fromkeys(name for output in outputs for name in _MISSING_MODULE.findall(output))
    if own := [name for name in modules if name in side.own_modules]:
        return (
            f"a part of {some(own)} is not in a fresh checkout. Set 'build' to the command that makes it, "
            "or list the file under 'inputs'"
        )
    if packages := [distribution_of(name, side.interpreter) for name in modules]:
        python = side.interpreter
        pip = f"{python.executable} -m pip" if python.has("pip") else "uv pip"
        install = f"{pip} install {' '.join(packages)}"
        return f"{some(packages, 10)} must be installed: run `{install}`"
    lines = [line for output in outputs[:1] for line in output.splitlines() if re.search(r"\w", line)]
    errors = [line for line in lines if re.search(r"(Error|Exception)\b|\berror: ", line)] or lines
    if not errors:
        return "it gave no output"
    said = clipped(errors[-1].strip(" |").removeprefix("E ").strip(), _LONGEST_QUOTE)
    hint = harness_named(side.config.benchmarks[suite].harness).hint(outputs[0])
    return f"it says: {said}. {hint}" if hint else f"it says: {said}"
