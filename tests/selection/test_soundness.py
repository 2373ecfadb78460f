"""Mutate a program: whenever it then runs other instructions or reads other data, it must be selected."""

import ast
import copy
import dis
import random
import sys
import types

import pytest
from testbed.projects import ASV

from perfgate.diff.diff import Diff
from perfgate.git import Entry
from perfgate.selection.impact_analysis import ImpactAnalysis
from perfgate.store.cache import Cache

ENTRIES = ("f3", "f4", "f5")
_DATA = (int, str, tuple, list, dict)


class Author:
    """Writes random modules of constants, classes, decorators and functions that use each other."""

    def __init__(self, seed):
        self.random = random.Random(seed)

    def value(self, names, calls=(), depth=0):
        pick = self.random.choice
        options = [str(self.random.randrange(5)), *self.random.sample(names, min(2, len(names)))]
        if depth < 2:
            inner = self.value(names, calls, depth + 1)
            options += [f"({inner} {pick('+-')} {self.value(names, calls, depth + 1)})", f"abs({inner})"]
            options += [f"{pick(calls)}({inner})"] * 2 if calls else []
        return pick(options)

    def block(self, names, calls, indent, depth=0):
        lines = []
        for _ in range(self.random.randint(1, 3)):
            kind, value = self.random.random(), self.value(names, calls)
            if kind < 0.4 and depth < 2:
                lines += [
                    f"if {value} > {self.random.randrange(6)}:",
                    *self.block(names, calls, 4, depth + 1),
                ]
                lines += ["else:", *self.block(names, calls, 4, depth + 1)] if kind < 0.2 else []
            elif kind < 0.5 and depth < 2:
                lines += [f"for _ in range({value} % 2):", *self.block(names, calls, 4, depth + 1)]
            elif kind < 0.6 and depth < 2:
                lines += [
                    "try:",
                    f"    x = 4 // {value}",
                    "except ZeroDivisionError:",
                    *self.block(names, calls, 4, 2),
                ]
            else:
                lines.append(f"return {value}" if kind > 0.85 and depth else f"x = {value}")
        return [" " * indent + line for line in lines]

    def function(self, name, names, calls, indent=0, parameters="x"):
        inside = [*names, "x", "y"] + ["self.a", "self.b"] * ("self" in parameters)
        head = f"def {name}({parameters}, y={self.value(names)}):"
        return [" " * indent + line for line in (head, *self.block(inside, calls, 4), "    return x")]

    def module(self):
        lines, names, calls = ["TABLE = {}"], [], []
        lines += ["def keep(f):", "    TABLE[len(TABLE)] = 1", "    return f"]
        lines += ["def wrap(f):", "    def inner(x):", "        return f(x) + 1", "    return inner"]
        for number in range(6):
            lines += [f"C{number} = {self.value(names, calls)}"]
            names.append(f"C{number}")
            if number in (1, 2):
                lines += ["class A:" if number == 1 else "class B(A):"]
                lines += [f"    {each} = {self.value(names)}" for each in ("ab" if number == 1 else "b")]
                lines += self.function("m" if number == 1 else "n", names, calls, 4, "self, x")
                calls += ["A().m"] if number == 1 else ["B().m", "B().n"]
                names += ["A.a"] if number == 1 else ["len(TABLE)"]
            lines += self.random.choice([[], [], ["@wrap"], ["@keep"]])
            lines += self.function(f"f{number}", names, calls)
            calls.append(f"f{number}")
        return "\n".join(lines) + "\n"

    def mutant(self, source):
        tree = ast.parse(source)
        nodes = list(ast.walk(tree))
        pick, kind = self.random.choice, self.random.randrange(7)
        owner = pick([node for node in nodes if isinstance(getattr(node, "body", None), list)])
        block = pick([each for each in (owner.body, getattr(owner, "orelse", None)) if each is not None])
        at = self.random.randrange(len(block) + 1)
        if kind < 2:
            pick([node for node in nodes if isinstance(node, ast.Constant)]).value += pick((1, -1, 3))
        elif kind == 2:
            pick([node for node in nodes if isinstance(node, ast.Name)]).id = pick(
                ["C0", "C1", "C3", "f0", "wrap"]
            )
        elif kind == 3 and len(block) > 1:
            del block[at - 1]
        elif kind == 4 and len(block) > 1:
            block.insert(self.random.randrange(len(block)), block.pop(at - 1))
        elif kind == 5:
            block.insert(at, copy.deepcopy(pick([node for node in nodes if isinstance(node, ast.stmt)])))
        else:
            new = ["C0 = 7", "a = 9", "def abs(x): return 1", "def m(self, x): return 2", "TABLE[9] = 1"]
            new += ["global C1", "def __init__(self): self.a = 8", "A.a = 5", "U = keep(abs)", "U = 1"]
            block.insert(at, ast.parse(pick(new)).body[0])
        return ast.unparse(tree) + "\n"


def behaviour(source, entry):
    """Each instruction that a call executes, with the data in view. None if the module cannot be imported."""
    module, seen = types.ModuleType("lib"), []

    def tracer(frame, event, _):
        if frame.f_code.co_filename != "lib":
            return None  # Such as the finaliser of another test's garbage.
        frame.f_trace_opcodes = True
        if event == "opcode":
            step = next(each for each in instructions(frame.f_code) if each.offset == frame.f_lasti)
            # Jump distances and the size of tables follow from code that is not run.
            if not any(word in step.opname for word in ("JUMP", "NOP", "EXTENDED", "FOR_ITER")):
                read = frame.f_globals.get(step.argval) if step.opname == "LOAD_GLOBAL" else None
                data = [read, *(frame.f_locals.get(name) for name in "xy")]
                shown = step.argval if isinstance(step.argval, _DATA) else None
                seen.append(
                    (
                        step.opname.replace("_CHECK", ""),
                        shown,
                        [repr(v) for v in data if isinstance(v, _DATA)],
                    )
                )
        return tracer

    try:
        exec(compile(source, "lib", "exec"), module.__dict__)
    except Exception:
        return None
    previous = sys.gettrace()
    sys._getframe().f_trace_opcodes = True  # Python 3.12 traces no opcodes otherwise.
    sys.settrace(tracer)
    try:
        seen.append(getattr(module, entry)(1))
    except Exception as error:
        seen.append(type(error))
    finally:
        sys.settrace(previous)
    return seen


_INSTRUCTIONS = {}


def instructions(code):
    if code not in _INSTRUCTIONS:
        _INSTRUCTIONS[code] = list(dis.get_instructions(code))
    return _INSTRUCTIONS[code]


@pytest.mark.parametrize("seed", range(4))
def test_a_mutant_that_behaves_differently_is_selected(project, seed):
    author = Author(seed)
    source = author.module()
    suite = "import lib\n" + "".join(f"def time_{entry}(): lib.{entry}(1)\n" for entry in ENTRIES)
    commit = project.commit({"perfgate.toml": ASV, "lib.py": source, "benchmarks/b.py": suite})
    assert project.run("profile").returncode == 0
    repo = project.repo
    [snapshot] = Cache(repo, "refs/perfgate").snapshots("s")
    original = {entry: behaviour(source, entry) for entry in ENTRIES}
    differing = skipped = 0
    for _ in range(120):
        mutant = author.mutant(source)
        if behaviour(mutant, ENTRIES[0]) is None:
            continue  # `run` imports head, and so finds these.
        tree = repo.edit_tree(commit, {"lib.py": Entry("100644", repo.write_blob(mutant.encode()))})
        analysis = ImpactAnalysis(Diff(repo, commit, tree))
        for entry in ENTRIES:
            is_selected = bool(analysis.impacts(snapshot.whole(f"s/b.time_{entry}").reach))
            differs = behaviour(mutant, entry) != original[entry]
            assert is_selected or not differs, f"{entry} was skipped.\n{source}\nbecame\n{mutant}"
            differing, skipped = differing + differs, skipped + (not is_selected)
    # Selecting everything, or mutants that change nothing, would prove nothing.
    assert differing > 10 and skipped > 30
