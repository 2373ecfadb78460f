"""What docs/architecture.md says of the code."""

import re
import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs/architecture.md").read_text()


def test_every_path_that_it_names_is_there():
    paths = re.findall(r"`([\w/]+/(?:\w+\.py)?)`", PAGE)
    assert len(paths) > 30
    assert [
        each for each in paths if not ((ROOT / each).exists() or (ROOT / "perfgate" / each).exists())
    ] == []


def test_its_table_is_the_order_that_import_linter_holds():
    table = PAGE.partition("| Package | Job |")[2].partition("\n\n")[0]
    documented = [re.findall(r"`(\w+)`", row.split("|")[1]) for row in table.splitlines()[2:]]
    [contract, _] = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["importlinter"]["contracts"]
    assert documented == [layer.split(" | ") for layer in contract["layers"][:-1]]
    packages = {path.parent.name for path in ROOT.glob("perfgate/*/__init__.py")}
    assert packages - {name for layer in documented for name in layer} == {"probe"}


def test_no_code_tests_a_harness_s_name():
    comparison = re.compile(r"""\.harness (==|!=|(not )?in) """)
    assert [path for path in ROOT.glob("perfgate/**/*.py") if comparison.search(path.read_text())] == []
