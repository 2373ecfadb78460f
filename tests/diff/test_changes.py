import pytest

from perfgate.diff.diff import Diff
from perfgate.diff.requirements import dependency_change
from perfgate.languages.python.source import analyse

SHAPES = """
import math

SIDES = 4


class Square:
    def area(self):
        return self.side**2


class Circle:
    @property
    def area(self):
        def squared(x):
            return x * x

        return math.pi * squared(self.radius)
"""


def diff_of(project, before, after):
    return Diff(project.repo, project.commit(before), project.commit(after))


def functions(diff):
    return {function.name: function.kind for _, function in diff.functions}


@pytest.mark.parametrize(
    ("old", "new", "expected", "outside"),
    [
        ("side**2", "side**3", {"Square.area": "changed"}, []),
        ("x * x", "x**2", {"Circle.area.squared": "changed"}, []),
        ("    @property\n", "", {"Circle.area": "changed"}, ["Circle.area"]),
        ("SIDES = 4", "SIDES = 4.0", {}, ["SIDES"]),
        ("class Square:", "class Square:\n    __slots__ = ()", {}, ["Square.__slots__"]),
        ("def area(self):\n        return self", "def size(self):\n        return self",
         {"Square.area": "deleted", "Square.size": "added"}, ["Square.size"]),
        ("return self.side**2", "yield self.side**2", {"Square.area": "changed"}, ["Square.area"]),
    ],
)  # fmt: skip
def test_python_changes_are_placed_exactly(project, old, new, expected, outside):
    diff = diff_of(project, {"a.py": SHAPES}, {"a.py": SHAPES.replace(old, new)})
    assert functions(diff) == expected
    assert [statement.name for statement in diff.files[0].code.added_outside] == outside


def test_comments_docstrings_and_formatting_are_no_change(project):
    edited = SHAPES.replace(
        "return self.side**2", '"""Area."""\n        return (\n  self.side ** 2\n)  # why'
    )
    diff = diff_of(
        project, {"a.py": SHAPES}, {"a.py": ('"""Shapes."""' + edited).replace("\n", "\r\n").encode()}
    )
    assert not functions(diff)
    assert diff.files[0].is_cosmetic


def test_a_docstring_counts_where_the_file_reads_it(project):
    source = '"""a | b"""\nGRAMMAR = __doc__\n'
    diff = diff_of(project, {"a.py": source}, {"a.py": source.replace("b", "c")})
    assert not diff.read(diff.files)[0].is_cosmetic


def test_a_jitted_body_counts_as_loaded_code(project):
    source = "@numba.njit\ndef f():\n    return 1\n"
    diff = diff_of(project, {"a.py": source}, {"a.py": source.replace("1", "2")})
    assert diff.read(diff.files)[0].code.added_outside


def test_reordered_statements_are_a_change(project):
    diff = diff_of(project, {"a.py": "A = 1\nA = 2\n"}, {"a.py": "A = 2\nA = 1\n"})
    assert not diff.read(diff.files)[0].is_cosmetic


def test_a_rename_is_followed(project):
    diff = diff_of(project, {"a.py": SHAPES}, {"a.py": None, "b c.py": SHAPES.replace("**2", "**3")})
    assert functions(diff) == {"Square.area": "changed"}
    assert (diff.files[0].old_path, diff.files[0].path) == ("a.py", "b c.py")


def test_the_line_of_a_change_is_its_statement(project):
    source = "def f():\n    a = 1\n    b = 2\n    return a + b\n"
    diff = diff_of(project, {"a.py": source}, {"a.py": source.replace("2", "3")})
    assert diff.functions[0][1].line == 3


@pytest.mark.parametrize(
    ("name", "source", "comment"),
    [
        ("a.c", "int one(void) {\n  return 111;\n}\nint two(void) {\n  return 2;\n}\n", "/* why */"),
        ("a.cpp", "int one() {\n  return 111;\n}\nint two() {\n  return 2;\n}\n", "// GENERATED CODE"),
        ("a.go", "package a\nfunc one() int {\n  return 111\n}\nfunc two() int {\n  return 2\n}\n", "// why"),
        ("a.rs", "fn one() -> i32 {\n  111\n}\nfn two() -> i32 {\n  2\n}\n", "// why"),
        ("a.js", "function one() {\n  return 111;\n}\nfunction two() {\n  return 2;\n}\n", "// why"),
        ("a.ts", "function one(): number {\n  return 111;\n}\nfunction two() {\n  return 2;\n}\n", "// why"),
        ("a.rb", "def one\n  111\nend\ndef two\n  2\nend\n", "# why"),
        ("a.lua", "function one()\n  return 111\nend\nfunction two()\n  return 2\nend\n", "-- why"),
        ("a.kt", "fun one(): Int {\n  return 111\n}\nfun two(): Int {\n  return 2\n}\n", "// why"),
        ("a.php", "<?php\nfunction one() {\n  return 111;\n}\nfunction two() {\n  return 2;\n}\n", "// why"),
    ],
)
def test_other_languages(project, name, source, comment):
    commented = source.replace("\n  ", f"\n{comment}\n\n      ")
    diff = diff_of(project, {name: source}, {name: commented})
    assert diff.read(diff.files)[0].is_cosmetic
    assert functions(diff_of(project, {}, {name: commented.replace("111", "3")})) == {"one": "changed"}


def test_a_new_encoding_changes_the_same_bytes(project):
    source = "# coding: utf-8\ndef f():\n    return 'é'\n".encode()
    diff = diff_of(project, {"a.py": source}, {"a.py": source.replace(b"utf-8", b"latin-1")})
    assert functions(diff) == {"f": "changed"}


def test_the_positions_in_stored_profiles_keep_their_meaning():
    source = analyse(
        b"def f(x: int):\n    if g(x, *y, k=1.5) or {**z}:\n        return b'1'\n    return [x]\n"
    )
    assert [at for at, _ in source.forks("f")] == ["77080c910c", "0888c13d0d"]


def test_a_compiler_directive_is_no_comment(project):
    source = "package a\n//go:noinline\nfunc one() {}\n"
    diff = diff_of(project, {"a.go": source}, {"a.go": source.replace("//go:noinline\n", "")})
    assert not diff.read(diff.files)[0].is_cosmetic


@pytest.mark.parametrize("broken", [b"def f(:\n", b"x = '\xff\xfe'\n", b"x = 1\0", b"x = " + b"(" * 5000])
def test_a_file_that_does_not_parse_is_simply_changed(project, broken):
    diff = diff_of(project, {"a.py": SHAPES}, {"a.py": broken})
    assert diff.read(diff.files)[0].code is None
    assert not diff.files[0].is_cosmetic


def test_a_declared_encoding_is_honoured(project):
    source = "# coding: latin-1\ndef f():\n    return 'é'\n"
    before, after = source.encode("latin-1"), source.replace("é", "è").encode("latin-1")
    assert functions(diff_of(project, {"a.py": before}, {"a.py": after})) == {"f": "changed"}


def test_requirements_are_read_as_powershell_writes_them(project):
    plain, saved = "attrs==1\nclick==2\n", "# pins\r\nattrs==1\r\nclick==2\r\n".encode("utf-16")
    assert not diff_of(project, {"requirements.txt": plain}, {"requirements.txt": saved}).build_files
    [file] = diff_of(project, {}, {"requirements.txt": plain.replace("2", "3").encode("utf-16")}).build_files
    assert dependency_change(file).differing == {"click": True}


def test_a_missing_blob_is_not_taken_for_no_change(project):
    base, head = project.commit({"a.py": SHAPES}), project.commit({"a.py": SHAPES + "# why"})
    blob = project.git("rev-parse", "HEAD~1:a.py")
    (project.root / ".git/objects" / blob[:2] / blob[2:]).unlink()
    [file] = Diff(project.repo, base, head).sources
    assert (file.is_cosmetic, file.why_unparsed) == (False, "is missing from this clone")


def test_only_changed_blobs_are_read(project):
    base = project.commit({"a.py": SHAPES, "untouched.py": "x = 1\n"})
    head = project.commit({"a.py": SHAPES.replace("**2", "**3")})
    blob = project.git("rev-parse", "HEAD:untouched.py")
    (project.root / ".git/objects" / blob[:2] / blob[2:]).unlink()
    assert functions(Diff(project.repo, base, head)) == {"Square.area": "changed"}
