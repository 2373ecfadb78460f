"""The web pages of a clone's origin."""

import re
import subprocess

from perfgate.git import Repository

_REMOTE = re.compile(
    r"(?:(https?)://|\w+://)?(?:[^@/]*@)?(\w[\w.-]*)(:\d+(?=/))?[:/]([\w./~-]+?)(?:\.git)?/?"
)


def web_address(remote: str) -> str:
    """A remote's page, without any credential that its address holds. Empty if it has none that is known."""
    found = _REMOTE.fullmatch(remote)
    if not found or ":" not in remote:
        return ""
    scheme, host, port, path = found.groups()
    if scheme:
        return f"{scheme}://{host}{port or ''}/{path}"
    # These hosts serve SSH over the port of HTTPS, and no pages.
    host = re.sub(r"^(alt)?ssh\.(?=github\.com$|gitlab\.com$|bitbucket\.org$)", "", _behind_alias(host))
    return f"https://{host}/{path}" if re.fullmatch(r"([\w-]+\.)+([a-z]+|\d+)", host) else ""


def origin_address(repo: Repository) -> str:
    return web_address(repo.ask("remote", "get-url", "origin") or "")


def _behind_alias(host: str) -> str:
    """By SSH's own reading of its config. It connects to nothing."""
    try:
        settings = subprocess.run(["ssh", "-G", host], capture_output=True, text=True, timeout=5).stdout
    except (OSError, subprocess.TimeoutExpired):
        settings = ""
    real = next(iter(re.findall(r"(?m)^hostname (.+)$", settings)), host)
    # On a machine that lacks the config, the usual alias for a second account still names its host.
    return re.sub(r"^(github\.com|gitlab\.com)[-_]\w[\w-]*$", r"\1", real)
