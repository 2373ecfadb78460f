"""What the templates of the comment and of the page share."""

from typing import Any

import jinja2

from perfgate.report import assertions, causes, energy, wording


def environment(**options: Any) -> jinja2.Environment:
    shared = jinja2.Environment(
        loader=jinja2.PackageLoader("perfgate.report"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        **options,
    )
    shared.globals |= {"say": wording, "why": causes, "claims": assertions, "energy": energy}
    return shared
