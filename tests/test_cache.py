import marshal
import os

import pytest

from conformance.cache import remembered
from conformance.catalog import load_catalog
from conformance.probe.bytecode import compiled


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("CONFORMANCE_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def test_the_same_content_is_parsed_once_and_a_damaged_entry_again(cache):
    assert remembered("a", int, lambda: 1) == remembered("a", int, lambda: 2) == 1
    (entry,) = cache.glob("parsed/*/*")
    assert remembered("b", int, lambda: 3) == 3
    entry.write_bytes(b"\xc1")
    assert remembered("a", int, lambda: 4) == 4


def test_a_cache_that_is_off_or_cannot_be_written_changes_no_result(cache, monkeypatch):
    cache.touch()
    assert [remembered("a", int, lambda n=n: n) for n in (1, 2)] == [1, 2]
    monkeypatch.setenv("CONFORMANCE_CACHE", "")
    assert [remembered("a", int, lambda n=n: n) for n in (1, 2)] == [1, 2]


def test_an_edited_spec_and_a_changed_target_show_at_once(project, monkeypatch):
    monkeypatch.setattr("conformance.shipped.BUILT_IN", project.root / "specs")
    project.claims(a="expect(torch.one, 1)")
    project.write("target.py", "one = two = 1")
    first = project.run().results
    assert "parts" not in vars(load_catalog().claims["demo.a"].file)
    assert project.run().results == first
    project.claims(a="expect(torch.two, 1)")
    assert project.run().results["a"]["observations"][0]["label"] == "torch.two"
    project.write("target.py", "two = 2")
    assert project.run().verdicts == {"a": "refuted"}


def test_compiled_code_is_reused_for_the_same_text_alone(tmp_path):
    spec, folder = tmp_path / "spec.py", tmp_path / "cache"
    folder.mkdir()

    def constants(text):
        spec.write_text(text)
        os.utime(spec, (0, 0))
        return compiled(str(spec), str(folder)).co_consts

    assert 11 in constants("x = 11")
    (entry,) = folder.iterdir()
    assert 22 in constants("x = 22")
    entry.write_bytes(marshal.dumps(compile("x = 33", "", "exec")))
    assert 33 in constants("x = 11")
    for damage in (b"", entry.read_bytes()[:20], marshal.dumps(5)):
        entry.write_bytes(damage)
        assert 11 in constants("x = 11")
    assert 11 in compiled(str(spec), str(tmp_path / "absent")).co_consts
