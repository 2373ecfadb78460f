import pytest

import perfgate
from perfgate.selection import analysis_cache
from perfgate.selection.analysis_cache import AnalysisCache


@pytest.mark.parametrize(("edited", "kept"), [("any/folder/rule.py", None), ("any/folder/rule.log", 1)])
def test_entries_do_not_outlive_an_edit_to_any_module(tmp_path, monkeypatch, edited, kept):
    package = tmp_path / "package"
    (package / "any/folder").mkdir(parents=True)
    (package / edited).write_text("LIMIT = 1")
    monkeypatch.setattr(perfgate, "__file__", str(package / "__init__.py"))
    monkeypatch.setattr(analysis_cache, "_code_version", analysis_cache._code_version.__wrapped__)
    cache = AnalysisCache(tmp_path / "cache.json")
    cache.write("key", 1)
    cache.save()
    assert AnalysisCache(tmp_path / "cache.json").read("key", int) == 1

    (package / edited).write_text("LIMIT = 2")
    assert AnalysisCache(tmp_path / "cache.json").read("key", int) == kept
