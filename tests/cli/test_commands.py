import pkgutil
import re

from perfgate import cli

SHARED = {"options", "output", "verdicts"}


def test_each_module_is_one_listed_command():
    modules = {each.name.rstrip("_") for each in pkgutil.iter_modules(cli.__path__)} - SHARED
    assert modules == set(cli.COMMANDS)
    assert [cli.perfgate.get_command(None, name).name for name in cli.COMMANDS] == list(cli.COMMANDS)


def test_plan_imports_no_other_command_and_no_later_stage(counted):
    with counted.start("plan", "--base", "HEAD", "--json", env={"PYTHONVERBOSE": "1"}) as process:
        _, log = process.communicate(timeout=60)
    assert process.returncode == 0
    imported = set(re.findall(r"^import '([\w.]+)'", log, re.MULTILINE))
    commands = {name.removeprefix("perfgate.cli.") for name in imported if name.startswith("perfgate.cli.")}
    assert commands - SHARED == {"plan"}
    unwanted = {
        "perfgate.gate.run",
        "perfgate.gate.verdict",
        "perfgate.ci.shared_store",
        "perfgate.ci.github",
    }
    assert not imported & {*unwanted, "numpy", "rich", "jinja2"}
