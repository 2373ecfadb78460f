"""Which changed functions of a Python extension a benchmark spends its time in, by perf's samples."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

from perfgate.model.plan import Place
from perfgate.tracers.native.binary import Binary
from perfgate.tracers.native.perf import Samples


class ChangedFunction(NamedTuple):
    place: Place
    lines: range

    def holds(self, path: str, line: int) -> bool:
        """A backend may build in a copy of the project, so only the file's name is compared."""
        return line in self.lines and PurePosixPath(path).name == PurePosixPath(self.place.path).name

    def is_compiled_as(self, symbol: str) -> bool:
        """Without line directives, Cython's names for its C functions still end in their own."""
        *classes, name = self.place.function.partition("#")[0].split(".")
        owner = classes[-1] if classes else PurePosixPath(self.place.path).stem
        return bool(re.match(rf"__pyx_\w*\d{re.escape(owner)}_\d*{re.escape(name)}(\.|$)", symbol))


def shares(samples: Samples, home: str, changed: Sequence[ChangedFunction]) -> dict[Place, float]:
    """The part of the samples in each function or in what it calls. Only libraries under `home` count."""
    locations = {each for stack in samples for each in stack if each.binary.startswith(home)}
    found: dict[tuple[str, int], set[Place]] = {}
    for binary in map(Binary, {each.binary for each in locations}):
        addresses = {
            each.offset: binary.address_of(each.offset) for each in locations if each.binary == binary.path
        }
        frames, symbols = binary.frames(addresses.values()), binary.functions(addresses.values())
        for offset, address in addresses.items():
            found[binary.path, offset] = {
                each.place
                for each in changed
                if any(each.holds(*frame) for frame in frames[address])
                or any(map(each.is_compiled_as, symbols[address]))
            }
    counts = Counter[Place]()
    for stack, number in samples.items():
        places = (place for each in stack for place in found.get((each.binary, each.offset), ()))
        counts.update(dict.fromkeys(places, number))
    return {place: number / samples.total() for place, number in counts.items()}
