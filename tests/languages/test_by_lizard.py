import pytest
from lizard_languages import languages

from perfgate.languages import by_lizard


@pytest.mark.parametrize("reader", languages(), ids=lambda reader: reader.__name__)
def test_no_language_of_lizard_hides_a_change(reader):
    name = f"a.{reader.ext[0]}"
    before, after = (by_lizard.outline(name, f"        total = {n};\n".encode()) for n in (1, 2))
    assert by_lizard.knows(name)
    assert before is None or before.whole != after.whole


def test_lizard_knows_none_of_the_suffixes_that_it_is_not_asked_about():
    assert not by_lizard.NEVER_CODE & {f".{suffix}" for reader in languages() for suffix in reader.ext}
