"""JavaScript under the real Node."""

from support.toolchains import Profiled, needs

pytestmark = needs("node")

PACKAGE = {
    "perfgate.toml": """
        [benchmarks.sum]
        command = "node bench/sum.mjs"
        [benchmarks.join]
        command = "node bench/join.js"
    """,
    "bench/sum.mjs": 'import lib from "../lib.js";\nconsole.log(lib.sum());\n',
    "bench/join.js": """
        const { execFileSync } = require("node:child_process");
        if (process.argv[2]) console.log(require("../lib.js").join());
        else execFileSync(process.execPath, [__filename, "child"]);
    """,
    "words.json": '["a", "b"]\n',
    "lib.js": """
        // Offsets count UTF-16 units: 😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀
        const ROUNDS = 1000000;
        const GLUE = "-";

        class Total {
          value = 0;
          add(n) {
            this.value += n % 7;
          }
        }

        function sum(glued) {
          const total = new Total();
          for (let i = 0; i < ROUNDS; i++) total.add(i);
          if (glued) {
            return GLUE;
          }
          return total.value;
        }

        const join = () => require("./words.json").join(GLUE);

        function unused() {
          return 1;
        }

        module.exports = { sum, join, unused };
    """,
    "other.js": "module.exports = 1;\n",
}


def test_each_kind_of_change_selects_what_it_can_affect(project):
    package = Profiled(project, PACKAGE)
    cases = {
        ("lib.js", "n % 7", "n % 9"): "sum",
        # Any code may get at these without naming them.
        ("lib.js", "ROUNDS = 1000000", "ROUNDS = 5"): "sum join",
        ("lib.js", "value = 0;", "value = 0;\n  toString() {}"): "sum join",
        ("lib.js", '"-"', '" - "'): "sum join",
        ("lib.js", ".join(GLUE)", ".sort().join(GLUE)"): "join",
        ("words.json", '"b"', '"c"'): "join",
        ("lib.js", "", "Array.prototype.join = null;\n"): "sum join",
        ("package.json", "", "{}\n"): "sum join",
        ("lib.js", "return 1;", "return 2;"): "",
        ("lib.js", "// Offsets", "// The offsets"): "",
        ("other.js", "1", "2"): "",
    }
    assert package.mistakes(cases) == {}
    functions = {each["name"]: each for each in package.answer.rows["sum"]["functions"]}
    assert functions["Total.add"]["work"] == 1000000
    assert 0 < functions["sum"]["share"] + functions["Total.add"]["share"] <= 1

    package.edit("lib.js", "i < ROUNDS", "i < ROUNDS * 40")
    answer = project.check()
    assert (answer.code, answer.outcomes) == (1, {"sum": "regressed", "join": "skipped"})
    assert answer.rows["sum"]["suspects"][0]["place"] == {"path": "lib.js", "line": 14, "function": "sum"}
    assert "sum" in [step["place"]["function"] for step in answer.rows["sum"]["explanation"]["path"]]


def test_code_that_was_rewritten_or_left_no_trace_counts_whole(project):
    rewriting = """
        require.extensions[".js"] = (module, path) =>
          module._compile("/* Rewritten. */" + require("node:fs").readFileSync(path, "utf8"), path);
        require("../lib.js").join();
    """
    killed = """
        import { spawn } from "node:child_process";
        const child = spawn(process.execPath, ["-e", "console.log(1); setInterval(() => {}, 1000)"]);
        child.stdout.on("data", () => child.kill("SIGKILL"));
    """
    package = Profiled(project, PACKAGE | {"bench/join.js": rewriting, "bench/sum.mjs": killed})
    assert package.selected_by("lib.js", "return 1;", "return 2;") == {"sum", "join"}
    assert package.selected_by("other.js", "1", "2") == {"sum"}
