"""What a side's build was seen to use, as part of the reach of all that runs on that side."""

from perfgate.diff import kinds
from perfgate.languages.table import is_python, is_source
from perfgate.model.profile import ANY, Reach
from perfgate.tracers.coverage import Sources
from perfgate.tracers.python.places import Places
from perfgate.workspace import building
from perfgate.workspace.side import Side


def reach_of_build(side: Side) -> Reach:
    """Empty if the kernel did not report all that the build read. Nobody may change the result."""
    opened, unbuilt = side.read_by_build, side.unbuilt_extension
    if opened is None:
        return Reach(unbuilt_extension=unbuilt)
    if not (side.build or opened):
        return Reach(build="none", unbuilt_extension=unbuilt)
    # A harness may add steps to the build as it goes.
    return side.once((reach_of_build, len(opened)), lambda: _watched(side, opened))


def _watched(side: Side, opened: set[str]) -> Reach:
    sources = Sources.of(side)
    read = {name for path in opened if (name := sources.name(path)) and sources.is_versioned(name)}
    reach = Reach(
        build="watched",
        unbuilt_extension=side.unbuilt_extension,
        # Sources in other languages are judged without this, and there may be thousands.
        read_by_build={
            path for path in read if kinds.is_build_file(path) or is_python(path) or not is_source(path)
        },
        build_distributions=Places(side).distributions(building.imported_modules(side)),
    )
    if building.installs_dependencies(side):
        reach.build_distributions.add(ANY)
    # A committed file that the build wrote over does not show as one of its products.
    if side.build_rewrites_files:
        reach.inputs = {path for path in read if not kinds.is_documentation(path)}
    return reach
