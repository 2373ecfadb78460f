"""Poetry's way to write a dependency, as a requirement that pip takes."""

import re

from perfgate.common.text import dig
from perfgate.diff import direct_references


def requirement(name: str, wanted: object) -> str:
    version = wanted if isinstance(wanted, str) else dig(wanted, "version")
    if extras := dig(wanted, "extras"):
        name += f"[{','.join(extras)}]"
    python, platform = dig(wanted, "python"), dig(wanted, "platform")
    markers = (
        python and _pythons(python),
        platform and f'sys_platform == "{platform}"',
        dig(wanted, "markers"),
    )
    marker = " and ".join(f"({each})" for each in markers if each)
    if location := direct_references.url_of(wanted) or dig(wanted, "path"):
        return direct_references.requirement(name, location, marker)
    return name + _specifier(version or "*") + (f"; {marker}" if marker else "")


def _specifier(version: str) -> str:
    match = re.fullmatch(r"([\^~])\s*(\d+(?:\.\d+)*)(.*)", version)
    if not match or match[3].startswith("="):
        if version == "*":
            return ""
        return f"=={version}" if version[:1].isdigit() else version
    parts = match[2].split(".")
    fixed = 2 if match[1] == "~" else next((i for i, part in enumerate(parts) if int(part)), len(parts)) + 1
    return f">={match[2]}{match[3]},=={'.'.join(parts[:fixed])}.*"


def _pythons(constraint: str) -> str:
    """The marker for a constraint such as `~2.7 || >=3.6,<3.8`, or nothing if any Python will do."""
    choices = [
        " and ".join(
            _python_marker(operator, version)
            for operator, version in re.findall(r"([<>]=?|[!=~]=)\s*([\w.*]+)", _specifier(choice.strip()))
        )
        for choice in re.split(r"\|\|?", constraint)
    ]
    return " or ".join(choices) if all(choices) else ""


def _python_marker(operator: str, version: str) -> str:
    variable = "python_full_version" if version.count(".") > 1 else "python_version"
    return f'{variable} {operator} "{version}"'
