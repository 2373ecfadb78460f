"""A new file selects a benchmark whose shell or programs list its folder, but not for Python's imports."""

import json

import pytest
from support.planning import planned, prepared
from testbed.projects import ASV

COMMANDS = {
    "plain": "python tool.py rules/a.txt",
    "glob": "python tool.py rules/*.txt",
    "package": "python tool.py pkg/*.py",
    "nested": "cd deep && python ../tool.py */a.txt",
    "missing": 'python tool.py "not yet"/*.txt',
    "quoted": "python tool.py 'rules/*.txt'",
    "find": "find docs -name '*.md' | xargs python tool.py",
    "ls": "ls docs | xargs python tool.py",
    "script": "sh run.sh",
}
CONFIG = "".join(f"[benchmarks.{name}]\ncommand = {json.dumps(line)}\n" for name, line in COMMANDS.items())
SPAWNS = "import subprocess\ndef time_shell(): subprocess.run('python tool.py rules/*.txt', shell=True)\n"
UNTRACED = {"find", "ls", "script"}

listing = prepared(
    {
        "perfgate.toml": CONFIG + ASV,
        "benchmarks/b.py": SPAWNS,
        "tool.py": "import pkg.part\n",
        "run.sh": "cat *.rst\n",
        **dict.fromkeys(("pkg/__init__.py", "pkg/part.py", "rules/a.txt", "deep/one/a.txt"), "# a\n"),
        **dict.fromkeys(("docs/a.md", "a.rst"), "a"),
    },
    ("profile",),
)


@pytest.mark.parametrize(
    ("added", "expected"),
    [
        ("rules/b.txt", {"glob", "s/b.time_shell", *UNTRACED}),
        ("pkg/unused.py", {"package", *UNTRACED}),
        ("deep/two/a.txt", {"nested", *UNTRACED}),
        ("not yet/a.txt", {"missing", *UNTRACED}),
        ("docs/b.md", UNTRACED),
        ("b.rst", {"script", "find"}),  # find opens the folder that it starts in.
    ],
)
def test_a_new_file_selects_those_that_list_its_folder(listing, added, expected):
    listing.commit({added: "# new\n"})
    assert set(planned(listing).selected) == expected
