import pytest

from conformance.documents.sources.shelf import Shelf
from conformance.documents.statements import statement_hash
from conformance.errors import UsageError

KNOWN = {
    "autograd": (),
    "notes/autograd": {statement_hash("notes/autograd", "", "The note.")},
    "beginner/lesson": (),
}


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(text if isinstance(text, bytes) else text.encode())


def read(*paths):
    found = Shelf(paths, KNOWN, list(KNOWN), [], []).pages
    return sorted((each.document, each.text) for each in found if each.kind != "excluded")


@pytest.mark.parametrize("start", [".", "docs", "docs/source"])
def test_only_known_pages_of_a_checkout_are_read(tmp_path, start):
    files = {
        "docs/source/autograd.md": "The page.",
        "docs/source/notes/autograd.rst": "The note.",
        "docs/source/other.rst": b"\xff",
        "docs/source/rpc/autograd.rst": "Another page.",
        "docs/cpp/source/autograd.md": "The C++ manual.",
        "torch/distributed/autograd.py": '"""A module."""',
    }
    write(tmp_path, files)
    assert read(tmp_path / start) == [("autograd", "The page."), ("notes/autograd", "The note.")]


@pytest.mark.parametrize(
    ("name", "text", "document"),
    [
        ("notes/autograd.md", "Anything.", "notes/autograd"),
        ("autograd.md", "Anything.", "autograd"),
        ("autograd.md", "The note.", "notes/autograd"),
        ("old copy.rst", "The note.", "notes/autograd"),
        ("lesson.py", '"""\nAnything.\n"""', "beginner/lesson"),
    ],
)
def test_a_lone_file_is_known_by_its_path_its_name_or_its_text(tmp_path, name, text, document):
    write(tmp_path, {name: text})
    assert [found for found, _ in read(tmp_path / name)] == [document]


def test_a_file_that_is_named_twice_is_read_once(tmp_path):
    write(tmp_path, {"autograd.md": "Once."})
    assert read(tmp_path, tmp_path / "autograd.md") == [("autograd", "Once.")]


@pytest.mark.parametrize("suffix", [".rst", ".md", ".py"])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_byte_order_mark_crlf_and_trailing_spaces_change_nothing(tmp_path, suffix, encoding):
    text = "Title\n=====\n\nIt is\nso. Truly.\n"
    text = f'"""\n{text}"""\n' if suffix == ".py" else text
    write(tmp_path, {f"autograd{suffix}": text.replace("\n", " \t \r\n").encode(encoding)})
    assert read(tmp_path) == [("autograd", "It is so."), ("autograd", "Truly.")]


@pytest.mark.parametrize(
    ("files", "path", "message"),
    [
        ({}, "absent", "absent: no such file"),
        ({"a/other.md": "Text."}, "a", "a holds no known page"),
        ({"other.md": "Text."}, "other.md", "other.md is no known page"),
        ({"autograd.txt": "Text."}, "autograd.txt", "autograd.txt is not a page"),
        ({"autograd.md": b"caf\xe9"}, ".", "autograd.md:1: not UTF-8"),
        ({"autograd.md": "\n"}, ".", "autograd.md holds no statement"),
        ({"autograd.md": "> " * 500 + "Deep."}, ".", "autograd.md: its markup is nested"),
    ],
)
def test_bad_input_is_refused_by_name(tmp_path, files, path, message):
    write(tmp_path, files)
    with pytest.raises(UsageError, match=message):
        read(tmp_path / path)
