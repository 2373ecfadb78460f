"""Namesakes without debug lines, conditionals inside declarations, and builds that are kept."""

import subprocess

import pytest
from support.toolchains import Profiled, needs

from perfgate.languages import definitions

MINE = """
    namespace mine {
    unsigned mix(unsigned seed) {
      for (unsigned i = 0; i < 20000; i++) seed = seed * seed + i;
      return seed;
    }
    }
    void reset(int* cells) {
      for (int i = 0; i < 77; i++) cells[i] = i;
    }
"""
PROGRAM = {
    "main.cpp": """
        namespace vendor { void reset(); }
        namespace mine { unsigned mix(unsigned); }
        int main(int count, char**) { vendor::reset(); return mine::mix(count) == 1; }
    """,
    "mine.cpp": MINE,
    "perfgate.toml": """
        build = '''echo 'namespace vendor { volatile int n; void reset() { n = 0; } }' > $TMPDIR/vendor.cc &&
        g++ -O2 -c $TMPDIR/vendor.cc && g++ -O2 -g -c $PWD/main.cpp $PWD/mine.cpp && g++ *.o -o speed'''
        [benchmarks.mix]
        command = "./speed"
    """,
}


@needs("g++", "valgrind")
def test_a_namesake_without_debug_lines_is_not_the_repositorys(project):
    cases = {("mine.cpp", "77", "78"): "", ("mine.cpp", "20000", "30000"): "mix"}
    assert Profiled(project, PROGRAM).mistakes(cases) == {}


@needs("g++", "valgrind", "ccache")
def test_a_kept_object_is_not_compiled_again_and_is_still_traced(project, tmp_path):
    files = PROGRAM | {
        "perfgate.toml": PROGRAM["perfgate.toml"].replace("$PWD/main.cpp", "$PWD/main.cpp && g++ -O2 -g -c")
    }
    project.commit(files)
    project.json("profile")
    program = Profiled(project, {"main.cpp": PROGRAM["main.cpp"].replace("== 1", "== 2")})
    statistics = ["ccache", "--dir", tmp_path / "cache/perfgate/builds/ccache", "--print-stats"]
    assert "direct_cache_hit\t2\n" in subprocess.run(statistics, capture_output=True, text=True).stdout
    assert program.mistakes({("mine.cpp", "77", "78"): "", ("mine.cpp", "20000", "30000"): "mix"}) == {}


@pytest.mark.parametrize(
    "constructor",
    [
        "Box(int a) : x(a),\n#if DEBUG\n y(a),\n#endif\n z(a) {}",
        "Box(int a)\n#ifdef DEBUG\n : x(a)\n#else\n : y(a)\n#endif\n {}",
        "Box(int a\n#if DEBUG // why\n , int b\n#endif\n ) {}",
        "Box(int a) {\n if (a\n#if DEBUG\n && b\n#endif\n ) x = 1;\n}",
    ],
)
def test_a_conditional_inside_a_declaration_does_not_swallow_the_file(constructor):
    source = (
        f"namespace n {{\nclass Box {{\n public:\n{constructor}\nint get() {{ return x; }}\n}};\n"
        f"int after() {{ return 1; }}\n}}\n"
    )
    before, after = (
        definitions.parse("a.cc", text.encode()) for text in (source, source.replace("DEBUG", "OTHER"))
    )
    functions = {each.name for each in before.definitions if each.kind == "function"}
    assert functions == {"n::Box::Box", "n::Box::get", "n::after"}
    assert before.outline(after).functions.keys() == {"n::Box::Box"}
