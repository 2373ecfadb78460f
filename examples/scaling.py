"""Makes a repository of examples/scaling, and catches its function going from linear to quadratic.

Usage: python examples/scaling.py [COMMAND THAT STARTS PERFGATE]
"""

import subprocess
import sys
from pathlib import Path

from demo import repository

LINEAR = "for n in {20, 200}: without_repeats(n=10*n) <= 25 * without_repeats(n=n)"
"""Ten times the input costs a linear function about 10 times the time, and a quadratic one about 100."""


def check(perfgate: list[str], root: Path) -> int:
    print(f'$ perfgate assert "{LINEAR}"', flush=True)
    return subprocess.run([*perfgate, "assert", LINEAR], cwd=root).returncode


def main(perfgate: list[str]) -> int:
    with repository("scaling", "Drop repeated orders") as root:
        linear = check(perfgate, root)
        print("\nNow it looks each order up in the list, not in the set.\n")
        source = root / "orders.py"
        source.write_text(source.read_text().replace("not in seen", "not in kept"))
        quadratic = check(perfgate, root)
    if (linear, quadratic) != (0, 1):
        print(f"Expected the exit codes 0 and 1, not {linear} and {quadratic}.")
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:] or ["perfgate"]))
