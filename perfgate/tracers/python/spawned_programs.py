"""Whether the programs that a benchmark started were all Pythons that the probe could trace."""

import os
import re
import shlex
from collections.abc import Iterator

from perfgate.common.text import some

_HARMLESS = re.compile(r"cd|export|set|exec|env|true|:|echo|sleep|uname|ldconfig|nproc|getconf|lscpu|sysctl")
_PYTHON = re.compile(r"(python|pypy)[\d.t]*")
_SHELLS = ("sh", "bash", "dash")


def untraced(spawns: list[list[str]], traced: list[str]) -> set[str]:
    """The names of the programs that ran unseen. `traced` holds argv[0] of each traced Python."""
    scripts = {os.path.basename(program) for program in traced}
    programs = [program for command in spawns for program in _programs(command)]
    pythons = [name for name, _ in programs if _PYTHON.fullmatch(name) or name in scripts]
    unseen = {name for name, _ in programs if name not in pythons and not _HARMLESS.fullmatch(name)}
    isolated = any(name in pythons and _is_isolated(arguments) for name, arguments in programs)
    return unseen | (
        {"a Python that ignores PYTHONPATH"} if isolated or len(pythons) > len(traced) else set()
    )


def gap(unseen: set[str]) -> str:
    return f"it runs {some(sorted(unseen))}, which cannot be traced"


def _is_isolated(arguments: list[str]) -> bool:
    for word in arguments:
        if not word.startswith("-") or word in ("-c", "-m"):
            return False
        if re.fullmatch(r"-[a-zA-Z]*[IES][a-zA-Z]*", word):
            return True
    return False


def _programs(command: list[str]) -> Iterator[tuple[str, list[str]]]:
    while command and (re.match(r"\w+=", command[0]) or command[0] in ("exec", "env")):
        command = command[1:]
    if not command:
        return
    name = os.path.basename(command[0])
    if name not in _SHELLS or len(command) < 3 or command[1] != "-c" or re.search(r"`|\$\(", command[2]):
        yield name, command[1:]
        return
    lexer = shlex.shlex(command[2], posix=True, punctuation_chars=";&|\n()<>")
    lexer.whitespace, lexer.whitespace_split = " \t\r", True
    try:
        words = [*lexer, ";"]
    except ValueError:
        yield name, []
        return
    simple: list[str] = []
    for word in words:
        if word and not word.strip(";&|\n()"):
            yield from _programs(simple)
            simple = []
        else:
            simple.append(word)
