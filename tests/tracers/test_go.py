"""A Go module under the real `go test`."""

import pytest
from support.toolchains import GO_BUILD_CACHE, Profiled, needs

pytestmark = [needs("go"), pytest.mark.xdist_group("go")]

MODULE = {
    "perfgate.toml": '[benchmarks.go]\nharness = "go"\npath = "."\n',
    "go.mod": "module example.test/text\n\ngo 1.21\n",
    "words.txt": "a b c\n",
    "text.go": """
        package text

        import (
            _ "embed"

            "example.test/text/inner"
        )

        const rounds = 2000

        var weights = []int{1, 2}

        //go:embed words.txt
        var words string

        type Counter struct{ total int }

        func (c *Counter) Add(n int) { c.total += n }

        func (c *Counter) Marker() {}

        func Count(n int) int {
            c := Counter{}
            for i := 0; i < rounds*n; i++ {
                c.Add(i % 7)
            }
            if n < 0 {
                c.Add(1)
                return weights[0]
            }
            return c.total
        }

        func Weigh() int {
            return weights[1] * inner.Length(words)
        }

        func Unused() int { return 1 }
    """,
    "inner/inner.go": "package inner\n\nfunc Length(s string) int {\n\treturn len(s)\n}\n",
    "testdata/input.md": "Some input.\n",
    "text_test.go": """
        package text

        import (
            "fmt"
            "os"
            "testing"
        )

        var sink int

        func sizes() []int { return []int{1, 2} }

        func BenchmarkCount(b *testing.B) {
            for _, n := range sizes() {
                b.Run(fmt.Sprintf("n=%d (x)", n), func(b *testing.B) {
                    for i := 0; i < b.N; i++ {
                        sink = Count(n)
                    }
                })
            }
        }

        func BenchmarkWeigh(b *testing.B) {
            os.ReadFile("testdata/input.md")
            if log := os.Getenv("WEIGH_LOG"); log != "" {
                os.WriteFile(log, nil, 0o600)
            }
            for i := 0; i < b.N; i++ {
                sink = Weigh()
            }
        }

        func TestCount(t *testing.T) { Count(3) }
    """,
}
COUNT = "n=1_(x) n=2_(x)"


@pytest.fixture(autouse=True)
def shared_build_cache(monkeypatch):
    monkeypatch.setenv("GOCACHE", GO_BUILD_CACHE)
    monkeypatch.setenv("CGO_ENABLED", "0")


def test_each_kind_of_change_selects_what_it_can_affect(project, tmp_path):
    module = Profiled(project, MODULE)
    cases = {
        ("text.go", "i % 7", "i % 9"): COUNT,
        ("text.go", "rounds = 2000", "rounds = 9000"): COUNT,
        ("text.go", "total int", "total, spare int"): COUNT,
        ("text.go", "", "func (c *Counter) String() string { return words }\n"): COUNT,
        ("text.go", "[]int{1, 2}", "[]int{1, 3}"): "Weigh",
        ("text.go", "func (c *Counter) Marker() {}", ""): COUNT,
        ("inner/inner.go", "len(s)", "len(s) + 1"): "Weigh",
        ("testdata/input.md", "Some", "More"): "Weigh",
        ("text_test.go", "[]int{1, 2}", "[]int{2, 1}"): COUNT,
        ("words.txt", "a b", "b a"): f"{COUNT} Weigh",
        ("inner/start.go", "", "package inner\n\nfunc init() {}\n"): f"{COUNT} Weigh",
        ("go.mod", "1.21", "1.22"): f"{COUNT} Weigh",
        ("text.go", "return 1 }", "return 2 }"): "",
        ("text_test.go", "Count(3)", "Count(4)"): "",
        ("cmd/main.go", "", "package main\n\nfunc init() {}\n"): "",
    }
    assert module.mistakes(cases) == {}
    name = "go/example.test/text.BenchmarkCount/n=1_(x)"
    assert module.answer.rows[name]["functions"][0]["share"] > 0.3
    assert 4000 <= module.answer.rows[name]["work"] < 4100

    module.edit("text.go", "rounds = 2000", "rounds = 20000")
    answer = project.check(env={"WEIGH_LOG": str(tmp_path / "ran")})
    assert sorted(answer.outcomes.values()) == ["regressed", "regressed", "skipped"]
    assert not (tmp_path / "ran").exists()
    metrics = answer.rows[name]["metrics"]
    assert metrics["time"]["base"] < 1e-3
    assert metrics["cpu"]["base"] < 1e-3
    assert metrics["allocs/op"]["head"] == 0


@needs("valgrind")
def test_instructions_are_per_operation(project):
    project.commit(MODULE)
    claim = '10000 <= instructions("BenchmarkCount/n=1_(x)") <= 40000'
    assert project.json("assert", claim, "--runs", 2, "--interpretation", "mean")["verdict"] == "pass"


def test_a_benchmark_that_breaks_is_an_error_and_one_that_skips_is_named(project):
    test = """
        package a
        import "testing"
        func BenchmarkA(b *testing.B) { Run() }
        func BenchmarkS(b *testing.B) { Run(); b.Skip("no GPU") }
    """
    config = '[benchmarks.go]\nharness = "go"\npath = "./..."\nprofiler = "none"\n'
    project.commit(
        {
            "perfgate.toml": config,
            "go.mod": "module a\n",
            "a_test.go": test,
            "a.go": "package a\nfunc Run() {}\n",
        }
    )
    project.commit({"a.go": 'package a\nfunc Run() { panic("broken") }\n'})
    answer = project.check()
    assert (answer.code, answer.outcomes["go/a.BenchmarkA"]) == (2, "error")
    assert "panic: broken" in answer.rows["go/a.BenchmarkA"]["output"]
    project.commit({"a.go": "package a\nfunc Run() { missing() }\n"})
    assert "undefined: missing" in project.check().rows["go/a.BenchmarkA"]["output"]
    project.commit({"a.go": "package a\nfunc Run() {}\n"})
    answer = project.check()
    assert answer.outcomes == {"go/a.BenchmarkA": "new", "go/a.BenchmarkS": "error"}
    assert "no GPU" in answer.rows["go/a.BenchmarkS"]["notes"][0]


def test_init_finds_the_module(project):
    project.commit({name: text for name, text in MODULE.items() if name != "perfgate.toml"})
    project.run("init", "--no-workflow")
    assert '[benchmarks.go]\nharness = "go"\npath = "."' in (project.root / "perfgate.toml").read_text()
