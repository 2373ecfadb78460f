"""For `init`: how to configure a CMake project so that it has its benchmarks."""

import re
import shlex

from perfgate.harnesses.detection import ProjectFiles

SOURCES = ("*.cc", "*.cpp", "*.cxx", "*.C")
_OPTION = re.compile(
    r"^\s*(?:cmake_dependent_)?option\s*\(\s*(\w+)\s+\"[^\"]*\"\s*([^\s)]*)", re.IGNORECASE | re.MULTILINE
)


def configure_command(project: ProjectFiles, wanted: str) -> str:
    """It switches on each option whose name ends in what this pattern matches."""
    options = _OPTION.findall(project.text("CMakeLists.txt").decode(errors="replace"))
    names = [
        name
        for name, default in options
        if re.search(rf"(^|_)({wanted})$", name, re.IGNORECASE) and default.upper() != "ON"
    ]
    words = ["cmake", "-S", project.folder, "-B", "build", "-DCMAKE_BUILD_TYPE=RelWithDebInfo"]
    return shlex.join([*words, *(f"-D{name}=ON" for name in dict.fromkeys(names))])
