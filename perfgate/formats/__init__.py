"""Reading the result files of benchmark harnesses. docs/compare.md lists the formats.

The readers are imported on first use, as most checks need none.
"""

from pathlib import Path

from perfgate.model.samples import ResultSet


def parse(data: bytes, origin: str) -> ResultSet:
    """The results in a harness's output. Errors call it `origin`; output without results is one."""
    from perfgate.formats.detection import interpret
    from perfgate.formats.source import Source

    return interpret(Source(data, origin))


def read(path: Path) -> ResultSet:
    """The results in a file, in Criterion's folder, or in a folder whose files are runs of one version."""
    from perfgate.formats.paths import read_path

    return read_path(path)
