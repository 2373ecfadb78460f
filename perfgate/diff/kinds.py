"""What a path's name says about its part in a project."""

import posixpath
import re

_BUILD = re.compile(
    r"""(.*/)?(
        pyproject\.toml | setup\.(py|cfg) | MANIFEST\.in | \.python-version | \.gitmodules | \.gitattributes
      | [^/]*(requirements|constraints)[^/]*\.(txt|in|lock) | requirements/[^/]*\.(txt|in)
      | (poetry|uv|pdm|pixi|Pipfile|Cargo|yarn|Gemfile|flake)\.lock | pylock[^/]*\.toml | Pipfile
      | environment\.ya?ml | conda-lock\.ya?ml | pixi\.toml
      | (GNUm|M|m)akefile(\.am|\.in)? | [^/]*\.(mk|cmake|bzl|gradle) | CMakeLists\.txt | configure(\.ac)?
      | meson(\.build|\.options|_options\.txt) | BUILD(\.bazel)? | SConstruct | hatch(\.toml|_build\.py)
      | Cargo\.toml | build\.rs | rust-toolchain(\.toml)? | go\.(mod|sum|work) | pom\.xml | Gemfile
      | \.cargo/config(\.toml)? | CMakePresets\.json | \.nvmrc | \.npmrc
      | package(-lock)?\.json | npm-shrinkwrap\.json | pnpm-(lock|workspace)\.yaml | \.pnpmfile\.[cm]js
      | bun\.lockb? | bunfig\.toml | \.yarnrc(\.yml)? | \.node-version | patches/[^/]*\.patch
    )""",
    re.VERBOSE,
)
_TOOLCHAINS = {
    "*": re.compile(r"environment\.ya?ml|conda-lock\.ya?ml|pixi\.(toml|lock)|flake\.lock"),
    "javascript": re.compile(
        r"package(-lock)?\.json|npm-shrinkwrap\.json|pnpm-(lock|workspace)\.yaml|\.pnpmfile\.[cm]js|yarn\.lock"
        r"|bun\.lockb?|bunfig\.toml|\.yarnrc(\.yml)?|\.nvmrc|\.node-version|\.npmrc|.*\.patch"
    ),
    "rust": re.compile(r"rust-toolchain(\.toml)?"),
}
_PYTHON_ENVIRONMENT = re.compile(r"environment\.ya?ml|conda-lock\.ya?ml|pixi\.(toml|lock)|\.python-version")
_EXAMPLE = re.compile(r"(.*/)?(examples?|docs?)/")
_DOCS_FOLDER = re.compile(r"(docs?|documentation|\.github)/")
_PROSE = re.compile(
    r"""(.*/)?(
        [^/]*\.(md|markdown|rst|adoc) | \.gitignore | \.mailmap | \.editorconfig | \.pre-commit-config\.yaml
      | (README|LICEN[CS]E|COPYING|NOTICE|AUTHORS|CONTRIBUTORS|CHANGELOG|CHANGES|NEWS|CODEOWNERS)(\.txt)?
    )""",
    re.VERBOSE,
)
_TEST = re.compile(r"(.*/)?(tests?|testing)/.*|(.*/)?test_[^/]*\.py|.*\.(test|spec)\.[cm]?[jt]sx?")


def is_build_file(path: str) -> bool:
    return bool(_BUILD.fullmatch(path)) and not _DOCS_FOLDER.match(path)


def is_manifest(path: str) -> bool:
    return posixpath.basename(path) in ("pyproject.toml", "setup.py", "setup.cfg")


def toolchain_of(path: str) -> str | None:
    """The language whose tools and packages a build file has installed before perfgate runs, or * for all."""
    name = posixpath.basename(path)
    return next((language for language, pattern in _TOOLCHAINS.items() if pattern.fullmatch(name)), None)


def describes_python_environment(path: str) -> bool:
    """In a way that pip cannot follow."""
    return bool(_PYTHON_ENVIRONMENT.fullmatch(posixpath.basename(path)))


def project_of(path: str) -> str:
    """The folder that a build file speaks for."""
    return re.sub(r"(^|/)(requirements|(\.yarn/)?patches)$", "", posixpath.dirname(path))


def is_example(path: str) -> bool:
    """Whether it lies among examples or docs, whose dependencies are not the project's."""
    return bool(_EXAMPLE.match(path))


def is_documentation(path: str) -> bool:
    return bool(_DOCS_FOLDER.match(path) or _PROSE.fullmatch(path))


def is_test(path: str) -> bool:
    return bool(_TEST.fullmatch(path))
