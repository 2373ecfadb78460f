"""The real Catch2, in version 2 from Debian and version 3 from conda-forge, with only what `init` writes."""

from pathlib import Path

import pytest
from support.toolchains import TOOLS, Profiled, needs

from perfgate.tracers.native import perf

pytestmark = needs("cmake", "g++", "valgrind")

SOURCES = {
    ".gitignore": "build\n",
    "lib.cpp": """
        unsigned mix(unsigned seed) {
          for (unsigned i = 0; i < 5000; i++) seed = seed * seed + i;
          return seed;
        }
        unsigned scan(unsigned seed) {
          for (unsigned i = 0; i < 5000; i++) seed = seed * 3 + (seed >> 7);
          return seed;
        }
    """,
    "broken.cpp": "#error Only the benchmarks are built.\n",
    "BUILD.bazel": 'cc_library(name = "lib")\n',
}
CASES = """
unsigned mix(unsigned), scan(unsigned);
TEST_CASE("speed, [a] b", "[!benchmark]") {
  SECTION("both") {
    BENCHMARK("mix") { return mix(3); };
    BENCHMARK("scan") { return scan(3); };
  }
}
"""
HEADERS = {
    2: "#define CATCH_CONFIG_MAIN\n#define CATCH_CONFIG_ENABLE_BENCHMARKING\n#include <catch2/catch.hpp>",
    3: "#include <catch2/catch_test_macros.hpp>\n#include <catch2/benchmark/catch_benchmark.hpp>",
}
PLACES = {2: Path("/usr/lib/cmake/Catch2"), 3: TOOLS / "catch2/lib/cmake/Catch2"}


@pytest.mark.parametrize("version", [2, 3])
def test_benchmarks_of_one_test_case_are_selected_apart(project, version):
    if not PLACES[version].exists():
        pytest.skip(f"Catch2 {version} is not installed")
    lists = f"""
        cmake_minimum_required(VERSION 3.16)
        project(demo CXX)
        option(DEMO_BUILD_BENCHMARKS "Build them" OFF)
        find_package(Catch2 {version} REQUIRED PATHS {PLACES[version]} NO_DEFAULT_PATH)
        add_executable(broken broken.cpp)
        if(DEMO_BUILD_BENCHMARKS)
          file(GLOB cases speed*.cpp)
          add_executable(speed ${{cases}} lib.cpp)
          set_source_files_properties(speed.cpp PROPERTIES COMPILE_OPTIONS "-O0;-g1")
          target_link_directories(speed PRIVATE {PLACES[version].parents[1]})  # For conda's C++ library.
          target_link_libraries(speed Catch2::Catch2{"WithMain" if version == 3 else ""})
        endif()
    """
    project.commit(SOURCES | {"CMakeLists.txt": lists, "speed.cpp": HEADERS[version] + CASES})
    assert project.run("init", "--no-workflow").returncode == 0
    library = Profiled(project, {})
    assert library.profiles.keys() == {"catch2/speed, [a] b/both/mix", "catch2/speed, [a] b/both/scan"}
    cases = {
        ("lib.cpp", "seed * 3", "seed * 5"): "scan",
        ("lib.cpp", "seed + i", "seed - i"): "mix",
        ("BUILD.bazel", "lib", "other"): "",
        ("CMakeLists.txt", "demo CXX", "other CXX"): "mix scan",
    }
    assert library.mistakes(cases) == {}
    if version == 3:
        library.edit("lib.cpp", "i < 5000; i++) seed = seed * seed", "i < 100000; i++) seed = seed * seed")
        slower, other = project.check()["benchmarks"]
        assert (slower["outcome"], other["outcome"]) == ("regressed", "skipped")
        if not perf.obstacle():
            assert {"mix", "scan"} & {node["name"] for node in slower["explanation"]["tree"]} == {"mix"}
