"""Recording loses nothing, and takes effect."""

import os
import tomllib

import pytest

from conformance.documents.reviews import Review
from conformance.documents.reviews.storage import load_reviews, save_reviews
from conformance.errors import UsageError

A, B, C = "a" * 12, "b" * 12, "c" * 12
LATER = Review(unchecked="Later.")
HEAD = 'format = 1\nsplitter = 1\ndocument = "lib.f"\n'
COMMENTED = f'''# 1 it's the top
{HEAD}
# 2
[statement.{A}]  # 3
# 4
supports = [  # 5
  "a.b",  # 6
  # 7
]

# 8 "about C
[statement.{C}]
unchecked = """No # comment
# nor this"""  # 9
# 10
'''
INLINE = f'{HEAD}[statement] # 1\n# 2\n{A} = {{ supports = "a.b" }} # 3\n"{C}".unchecked = "#" # 4'


def write(folder, name, text):
    path = folder / "citations" / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def names(folder):
    root = folder / "citations"
    return {each.relative_to(root).as_posix() for each in root.rglob("*") if each.is_file()}


@pytest.mark.parametrize(("text", "comments"), [(COMMENTED, 10), (INLINE, 4)])
@pytest.mark.parametrize("change", [{B: LATER}, {A: LATER}, {A: None}, {A: None, C: None}])
def test_every_comment_outlasts_every_change(tmp_path, text, comments, change):
    path = write(tmp_path, "lib.f.toml", text)
    expected = {k: v for k, v in {**load_reviews([tmp_path])["lib.f"], **change}.items() if v}
    save_reviews(tmp_path, {"lib.f": change})
    words = path.read_text().split()
    assert [words.count(str(n)) for n in range(2, comments + 1)] == [1] * (comments - 1)
    assert "# 1" in path.read_text()
    assert load_reviews([tmp_path])["lib.f"] == expected


def test_a_comment_stays_with_its_review(tmp_path):
    path = write(tmp_path, "lib.f.toml", COMMENTED)
    save_reviews(tmp_path, {"lib.f": {B: LATER}})
    assert f"# 2\n[statement.{A}]  # 3\n# 4\n" in path.read_text()
    assert f'# 8 "about C\n[statement.{C}]\n' in path.read_text()


def test_a_review_goes_to_the_file_that_holds_it(tmp_path):
    write(tmp_path, "first.toml", f'{HEAD}[statement.{A}]\nuntestable = "No."')
    second = write(tmp_path, "deep/second.toml", f'{HEAD}[statement.{B}]\nuntestable = "No."')
    assert save_reviews(tmp_path, {"lib.f": {B: LATER}}) == {second: 1}
    assert tomllib.loads(second.read_text())["statement"] == {B: {"unchecked": "Later."}}


def test_two_reviews_of_one_statement_in_one_folder_are_refused(tmp_path):
    for name in ("first.toml", "second.toml"):
        write(tmp_path, name, f'{HEAD}[statement.{A}]\nuntestable = "No."')
    with pytest.raises(UsageError, match=rf"first\.toml and .*second\.toml both review {A}"):
        load_reviews([tmp_path])


def test_a_write_that_fails_leaves_every_file_as_it_was(tmp_path, monkeypatch):
    path = write(tmp_path, "lib.f.toml", COMMENTED)
    room = [None]

    def fsync(_):
        if not room:
            raise OSError(28, "No space left on device")
        room.pop()

    monkeypatch.setattr(os, "fsync", fsync)
    with pytest.raises(UsageError, match="No space"):
        save_reviews(tmp_path, {"lib.f": {B: LATER}, "lib.g": {C: LATER}})
    assert (names(tmp_path), path.read_text()) == ({"lib.f.toml"}, COMMENTED)


def test_new_files_follow_the_folders_layout_and_never_differ_only_in_case(tmp_path):
    documents = ("lib.op.run", "lib.Op.run", "lib.op", "lib.Op")
    write(tmp_path / "nested", "lib/f.toml", COMMENTED)
    (tmp_path / "flat").mkdir()
    for folder in ("flat", "nested"):
        save_reviews(tmp_path / folder, {name: {B: LATER} for name in documents})
    flat = {"lib.op.run.toml", "lib.Op.run-.toml", "lib.op.toml", "lib.Op-.toml"}
    nested = {"lib/f.toml", "lib/op/run.toml", "lib/Op.run.toml", "lib/op.toml", "lib/Op-.toml"}
    assert (names(tmp_path / "flat"), names(tmp_path / "nested")) == (flat, nested)
