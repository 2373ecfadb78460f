"""Bytes as text, and the names of packages."""

import pytest

from perfgate.common.text import canonical, decoded

UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"]
TEXTS = ["", "{}", "é,1", "benchmark,value,unit\na,1,µs\n", "\x1b[32mBenchmarkA\x1b[0m 10 5 µs/op\n"]


@pytest.mark.parametrize("encoding", [*UNICODE, "cp1252"])
@pytest.mark.parametrize("text", TEXTS)
def test_a_short_file_reads_the_same_however_it_was_saved(text, encoding):
    assert decoded(text.encode(encoding)) == text


@pytest.mark.parametrize("encoding", UNICODE)
def test_a_strict_reading_takes_any_unicode(encoding):
    assert decoded("a = '解析'".encode(encoding), strict=True) == "a = '解析'"


def test_a_strict_reading_guesses_no_code_page():
    with pytest.raises(UnicodeError):
        decoded("a = 'é'".encode("cp1252"), strict=True)


def test_a_stray_byte_does_not_garble_the_rest():
    assert decoded("5 µs ".encode() + b"\xe9\x81" + " 解析".encode()) == "5 µs é\ufffd 解析"


def test_half_a_character_is_not_taken_for_a_whole_one():
    assert decoded("a,12".encode("utf-16-be")[:-1]) == "a,1\ufffd"


def test_a_package_has_one_name():
    assert {canonical(name) for name in ("Zope.Interface", "zope_interface", "zope-_interface")} == {
        "zope-interface"
    }
