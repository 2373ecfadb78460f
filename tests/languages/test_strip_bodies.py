import ast

import pytest

from perfgate.languages.python.source import analyse
from perfgate.languages.python.strip_bodies import edit_of

KEPT = 'def f(x):\n    """Its doc."""\n    y = x  # It\'s so.\n    return y\n'
LONG = "def g(): pass\nclass A:\n  def f(  # why:\n    x: int,\n  ):  # so\n    g()\n \n# g()\n    g()\n"
INNER = "def f(b='#'):\n  def g():\n    yield\n"
CUT = "def f():\n    x = '''\n"


@pytest.mark.parametrize(
    ("old", "new", "is_stripped"),
    [
        (KEPT, f"A = 1\n\n{KEPT}B = 2", True),
        (KEPT, KEPT.replace("\n", "\r") + "B = 2", True),
        (f"@cache\n{KEPT}", f"@cache\n{KEPT}print()", True),
        (LONG, f"{LONG}B = 2", True),
        (INNER, f"{INNER}B = 2", False),
        (KEPT, f"@cache\n{KEPT}", False),
        (f"@njit\n{KEPT}", f"@njit\n{KEPT}print()", False),
        (KEPT, f"{KEPT}# why\n    yield\n", False),
        (KEPT, f"{KEPT}\f    g()\n", False),
        (KEPT, f"A = '''\n{KEPT}'''\n", False),
        (KEPT, f"async \\\n{KEPT}", False),
        (KEPT, KEPT + KEPT, False),
        (KEPT, f"{KEPT}(", False),
        # Cut at the margin, each would still parse, and the edit would lie in a comment or a bare string.
        (CUT + "#1 '''\n", CUT + "#2 '''\n", False),
        ("def f():\n    x = \\\n'1'\n", "def f():\n    x = \\\n'2'\n", False),
    ],
)
def test_leaving_out_common_bodies_changes_no_answer(old, new, is_stripped):
    edit, whole = edit_of(old.encode(), new.encode()), analyse(new.encode())
    assert (edit is None) == (whole is None)
    if edit:
        assert (ast.dump(edit.new.module) != ast.dump(whole.module)) == is_stripped
        assert [unit.line for unit in edit.new.units] == [unit.line for unit in whole.units]
        for name in whole.functions:
            assert [step.mark for step in edit.new.steps(name)] == [step.mark for step in whole.steps(name)]
            assert edit.new.storage(name) == whole.storage(name)
