"""`perfgate dashboard`: writing the site, and nothing but the site."""

import re
from pathlib import Path

from perfgate.common import documents, inputs
from perfgate.common.text import portable
from perfgate.errors import PerfgateError
from perfgate.git.hosting import origin_address
from perfgate.history.analysis import History
from perfgate.history.dashboard import rendering


def publish(history: History, folder: Path, url: str | None) -> Path:
    """Returns the front page."""
    if url and not re.fullmatch(r"https?://[^\s@]+", url):
        raise PerfgateError(f"--url must look like https://github.com/OWNER/REPO, not '{url}'.")
    repo, index = history.ancestry.repo, folder / "index.html"
    if index.exists() and not (index.is_file() and rendering.GENERATOR in inputs.load(index)):
        raise PerfgateError(
            f"{index} is not perfgate's, and was left as it is. Choose another folder with -o."
        )
    site, name = portable(url or "").rstrip("/").removesuffix(".git"), ""
    # A file's history may be another project's than the clone's.
    if repo and any(commit in history.ancestry.keys for commit in history.commits):
        site, name = site or origin_address(repo), repo.root.name
    title = "/".join(site.split("/")[3:]) or portable(name)
    files = rendering.render(history, site, title)
    for name, data in files.items():
        documents.write(folder / name, data)
    for old in folder.glob(rendering.SERIES_FILE.format("*")):
        if str(old.relative_to(folder)) not in files:
            old.unlink()
    return index
