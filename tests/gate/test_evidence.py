"""A pass needs evidence: something was compared, and it was what users run."""

import sysconfig

import pytest
from support.toolchains import needs
from testbed.projects import ASV, costing

from perfgate.languages.table import change_of
from perfgate.tracers.native import perf

PACKAGE = {
    "perfgate.toml": ASV,
    "pyproject.toml": """
        [build-system]
        requires = []
        backend-path = ["backend"]
        build-backend = "own"
        """,
    "backend/own.py": """
        import subprocess, sysconfig, zipfile
        def build_wheel(folder, *_, **__):
            include, name = sysconfig.get_paths()["include"], "summer-1-py3-none-any.whl"
            subprocess.check_call(["cc", "-shared", "-fPIC", "-I", include, "summer/_fast.c", "-o", "made"])
            with zipfile.ZipFile(f"{folder}/{name}", "w") as wheel:
                wheel.write("made", "summer/_fast.so")
                wheel.write("summer/__init__.py")
                about = "summer-1.dist-info"
                wheel.writestr(f"{about}/METADATA", "Metadata-Version: 2.1\\nName: summer\\nVersion: 1")
                wheel.writestr(f"{about}/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true")
                wheel.writestr(f"{about}/RECORD", "")
            return name
        """,
    "summer/__init__.py": "try: from ._fast import cost\nexcept ImportError: cost = lambda: 1\n",
    "summer/_fast.c": """
        #include <Python.h>
        static PyObject *cost(PyObject *self, PyObject *none) { return PyLong_FromLong(10); }
        static PyMethodDef methods[] = {{"cost", cost, METH_NOARGS, 0}, {0}};
        static struct PyModuleDef module = {PyModuleDef_HEAD_INIT, "_fast", 0, -1, methods};
        PyMODINIT_FUNC PyInit__fast(void) { return PyModule_Create(&module); }
        """,
    "benchmarks/b.py": "import summer\ndef track_cost(): return summer.cost()\n",
}
# As pytest does for a test in a package, this puts the checkout before what the build installed.
FROM_THE_CHECKOUT = {"benchmarks/b.py": "import sys\nsys.path.insert(0, '.')\n" + PACKAGE["benchmarks/b.py"]}
SLOWER = {"summer/_fast.c": PACKAGE["summer/_fast.c"].replace("(10)", "(20)")}


@needs("cc")
@pytest.mark.parametrize("suite", [{}, FROM_THE_CHECKOUT], ids=["installed", "from the checkout"])
def test_an_extension_is_built_by_the_projects_own_backend(project, suite):
    project.commit(PACKAGE | suite)
    project.commit(SLOWER)
    [row] = project.check().rows.values()
    assert (row["outcome"], row["metrics"]["value"]["base"]) == ("regressed", 10)
    assert row["suspects"][0]["place"]["function"] == "cost"


@pytest.mark.parametrize("files", [{"perfgate.toml": 'build = ""' + ASV}, {"pyproject.toml": ""}])
def test_a_change_to_an_extension_that_was_not_built_does_not_pass(project, files):
    project.commit(PACKAGE | files)
    project.commit(SLOWER)
    answer = project.check()
    assert answer["verdict"] == "inconclusive"
    assert (
        "no extension was built from summer/_fast.c; set 'build'" in answer.rows["s/b.track_cost"]["notes"][0]
    )


CYTHON = b"""
# cython: boundscheck=False
cdef extern from "a.h":
    int outside(int n)

cdef inline (int, int) pair(int n) noexcept:
    return n, 1

cdef class Quoter:
    cdef int size
    def __call__(self, text):
        # Why.
        return 2
    cpdef str quote(
        self, str text
    ):
        return 3
"""


@pytest.mark.parametrize(
    ("old", "new", "functions", "is_outside"),
    [
        (b"n, 1", b"n, 9", ["pair"], False),
        (b"return 2", b"return 9", ["Quoter.__call__"], False),
        (b"return 3", b"return 9", ["Quoter.quote"], False),
        (b"# Why.", b"# Because.", [], False),
        (b"boundscheck=False", b"boundscheck=True", [], True),
        (b"int size", b"long size", [], True),
    ],
)
def test_a_change_to_cython_is_known_by_its_function(old, new, functions, is_outside):
    code = change_of("a.pyx", CYTHON, CYTHON.replace(old, new)).code
    assert ([each.name for each in code.functions], bool(code.added_outside)) == (functions, is_outside)


LOOPS = """
def idle(long n):
    return n + 10

cdef class Summer:
    cdef long add(self, long n):
        return sum(range(n * 10))

    def run(self):
        return self.add(100)
"""


@needs("cc", "perf", "addr2line")
@pytest.mark.parametrize("directives", ["", "--line-directives"])
def test_blame_names_the_cython_function_that_the_time_is_in(project, directives):
    if why := perf.obstacle():
        pytest.skip(why)
    include = sysconfig.get_paths()["include"]
    build = f"python -m cython {directives} fast.pyx && cc -g -O1 -shared -fPIC -I{include} fast.c -o fast.so"
    suite = "import fast\ndef time_run(): fast.Summer().run()\n"
    project.commit({"perfgate.toml": f'build = "{build}"' + ASV, "fast.pyx": LOOPS, "benchmarks/b.py": suite})
    project.commit({"fast.pyx": LOOPS.replace("10", "90").replace("900", "100")})
    first, second = project.check().rows["s/b.time_run"]["suspects"]
    assert first["place"]["function"] == "Summer.add" and "% of its time" in first["what"]
    assert (second["place"]["function"], second["what"]) == ("idle", "changed; not traced")


def test_a_suite_that_its_harness_skips_whole_does_not_pass_a_change_of_code(counted):
    counted.commit({"benchmarks/b.py": "def setup(): raise NotImplementedError\ndef track_it(): return 1"})
    counted.run("profile")
    counted.commit({"README.md": "words"})
    assert counted.check()["verdict"] == "pass"
    counted.commit(costing(20))
    assert counted.plan().selected and counted.check()["verdict"] == "inconclusive"


@pytest.mark.parametrize("others", ["", "1, "], ids=["alone", "beside one that pairs"])
def test_names_that_do_not_pair_do_not_pass(counted, others):
    suite = "import lib\ndef track_other(): return 1\ndef track_it(_): return lib.cost() and 1\n"
    suite += f"track_it.params = [{others}lib.cost()]"
    counted.commit({"benchmarks/b.py": suite})
    counted.commit(costing(20))
    answer = counted.check()
    assert (answer["verdict"], answer.outcomes["s/b.track_it(20)"]) == ("inconclusive", "new")
    assert "nothing was compared" in answer.rows["s/b.track_it(20)"]["notes"][0]


def test_a_row_gives_the_times_of_a_first_call_that_alone_runs_the_change(project):
    lib = "import time\nKNOWN = []\ndef load():\n    if not KNOWN:\n        KNOWN.append(time.sleep(0))\n"
    suite = "import lib\ndef time_it(): lib.load()\n"
    project.commit({"perfgate.toml": 'metrics = ["memory"]' + ASV, "lib.py": lib, "benchmarks/b.py": suite})
    project.commit({"lib.py": lib.replace("sleep(0)", "sleep(0.2)")})
    [row] = project.check().rows.values()
    assert "first call runs it, but no later one" in row["reasons"][0]
    assert row["notes"][0].startswith("only its first call runs load (lib.py:5)")
    assert row["notes"][0].endswith((" ms at head", " s at head"))
