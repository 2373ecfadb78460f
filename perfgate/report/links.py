"""Addresses that a verdict links to. They come from the provider, and never from a file."""

import hashlib
import re
from typing import NamedTuple

from perfgate.model.plan import Place

_PAGE_LINK = re.compile(r"\n<!-- perfgate-page -->\n\[.*\n")


class Links(NamedTuple):
    diff: str = ""
    """GitHub's page of the files that changed between base and head."""

    def to(self, place: Place, is_gone: bool = False) -> str:
        """Its line on that page, which names a file by the SHA-256 of its path."""
        if not self.diff or place.path.startswith(("/", "<")):
            return ""
        file = hashlib.sha256(place.path.encode(errors="replace")).hexdigest()
        side = "L" if is_gone else "R"
        return f"{self.diff}#diff-{file}{f'{side}{place.line}' if place.line else ''}"


NO_LINKS = Links()


def comparison(site: str, base: str, head: str) -> Links:
    return Links(f"{site}/compare/{base}..{head}")


def with_page(comment: str, address: str) -> str:
    """A comment with the link to the verdict's page under its heading."""
    line = f"\n<!-- perfgate-page -->\n[Open the full report]({address}), with its charts and flame graphs.\n"
    return re.sub(
        r"(?m)^### .*\n", lambda heading: heading[0] + line, _PAGE_LINK.sub("", comment, 1), count=1
    )


def page_in(comment: str) -> str:
    """Only right under the heading, where no text from a user can stand."""
    found = re.match(r"(?:<!--.*\n|\n)*### .*\n\n<!-- perfgate-page -->\n\[.*?\]\((\S+)\), ", comment)
    return found[1] if found else ""
