"""Adding a harness as docs/architecture.md says: one file, and one line in the table."""

import shutil
from pathlib import Path

from testbed.projects import Project

import perfgate

LIBRARY = "def dear():\n    return {}\n\n\ndef cheap():\n    return 1\n"


def test_one_file_and_one_line_serve_init_doctor_profile_and_check(tmp_path):
    package = shutil.copytree(Path(perfgate.__file__).parent, tmp_path / "site/perfgate")
    shutil.copy(Path(__file__).with_name("toy_harness.py"), package / "harnesses/toy.py")
    table = package / "harnesses/__init__.py"
    line = '    "toy": "perfgate.harnesses.toy:Toy",\n'
    table.write_text(table.read_text().replace("HARNESSES = {\n", "HARNESSES = {\n" + line))
    env, project = {"PYTHONPATH": str(package.parent)}, Project(tmp_path / "project")
    scripts = {f"toys/{name}.toy.py": f"import lib\nprint(lib.{name}())\n" for name in ("dear", "cheap")}
    project.commit(scripts | {"lib.py": LIBRARY.format(10)})

    assert project.run("init", env=env).returncode == 0
    assert '[benchmarks.toys]\nharness = "toy"\npath = "toys"' in (project.root / "perfgate.toml").read_text()
    assert "libtoy-dev" in (project.root / ".github/workflows/perfgate.yml").read_text()
    project.commit({})

    profiled = project.json("profile", env=env)
    assert {"dear", "cheap"} & {each["name"] for each in profiled.rows["toys/dear"]["functions"]} == {"dear"}

    checks = {each["name"]: each for each in project.json("doctor", env=env)["checks"]}
    assert (checks["sh"]["status"], checks["toys"]["detail"]) == ("ok", "2 benchmarks profiled")

    project.commit({"lib.py": LIBRARY.format(20)})
    answer = project.check(env=env)
    assert (answer.code, answer.outcomes) == (1, {"toys/dear": "regressed", "toys/cheap": "skipped"})
