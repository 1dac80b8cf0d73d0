"""A patch reads as its file's author would have written it, and comes in the parts asked for."""

import subprocess
import textwrap

import pytest

from conformance.documents.patch.edits import Edit, applied
from conformance.documents.statements import statement_hash

WORDS = " ".join(f"and then the {word} is kept for a while" for word in "abcdefghijkl")
MORE = "kept, unless nobody has any use for it at all,"


def edited(source, old="kept", new=MORE, is_python=False):
    start = source.index(old)
    return applied(source, [Edit(start, start + len(old), new, wraps=True)], is_python)


@pytest.mark.parametrize("width", [72, 80, 110])
@pytest.mark.parametrize(
    ("heading", "first", "rest"),
    [
        ("", "", ""),
        ("", "- ", "  "),
        ("", ".. note:: ", "   "),
        ("", "# ", "# "),
        ("    Args:\n", "        flag (bool): ", "            "),
    ],
)
def test_a_paragraph_is_refilled_to_its_own_width_and_margin(width, heading, first, rest):
    def page(words):
        filled = textwrap.fill(words, width, initial_indent=first, subsequent_indent=rest)
        return f"{heading}{filled}\n{first * bool(first.strip('# ')) or chr(10)}Next.\n"

    before = page(WORDS).split("\n")
    after = edited(page(WORDS)).split("\n")
    own = after[bool(heading) : -3 if not after[-3] else -2]
    assert " ".join(each.removeprefix(rest) for each in own[1:]) in WORDS.replace("kept", MORE, 1)
    assert after[-2:] == before[-2:]
    assert all(width - 20 < len(line) <= width for line in own[:-1])


def test_a_line_that_shrinks_draws_up_the_next_words():
    source = textwrap.fill(WORDS, 80)
    after = edited(source, "the a is kept for a while and then ", "")
    assert all(len(line) > 60 for line in after.split("\n")[:-1])


def test_lines_that_can_stay_do_stay():
    source = textwrap.fill(WORDS, 80)
    assert edited(source, new="held").split("\n")[1:] == source.split("\n")[1:]


def test_a_sentence_that_starts_its_own_line_still_does():
    paragraph = textwrap.fill(WORDS, 72)
    after = edited(f"It is kept for as long as you like.\nIt is freed.\n\n{paragraph}")
    assert "\nIt is freed.\n" in after
    assert max(map(len, after.split("\n"))) <= 72


def test_a_paragraph_on_one_line_stays_on_one_and_so_does_a_summary():
    assert "\n" not in edited(WORDS)
    docstring = f'    """It is kept for as long as you like.\n\n{textwrap.fill(WORDS, 60)}\n    """'
    assert edited(docstring, is_python=True).count("\n") == docstring.count("\n")


def test_inline_markup_is_not_broken():
    after = edited(textwrap.fill(WORDS, 60), "while", "long, long while ``a + b + c + d``")
    assert "``a + b + c + d``" in after


def record(manual, text, old, new, document="notes/guide", relation="contradicts"):
    mended = text.replace(old, new).replace("`", "")
    review = {relation: "demo.double", "correction": mended, "replace": {old: new}}
    manual.record({text: {**review, "mended": [statement_hash(document, "", mended)]}}, document)


def test_a_name_is_marked_up_as_the_text_around_does(manual):
    manual.page("Set :attr:`flag` and :func:`~a.b`.\n\nIt is kept.\n")
    record(manual, "It is kept.", "kept", "kept by `b()` if `flag` is `1`")
    manual.docs("--docs", "docs", "--patch", "fix.diff")
    diff = (manual.project.root / "fix.diff").read_text()
    assert "+It is kept by :func:`~a.b` if :attr:`flag` is ``1``." in diff


@pytest.mark.parametrize(
    ("before", "old", "new", "after"),
    [
        ("It is :math:`f(n + n)`.", "n + n", "m + m", "It is :math:`f(m + m)`."),
        ("It is a ``b``.\n\nSee b.", "a b", "gone", "It is gone."),
    ],
)
def test_an_edit_stays_in_its_formula_and_in_its_paragraph(manual, before, old, new, after):
    manual.page(f"{before}\n")
    record(manual, before.partition("\n")[0].replace(":math:", "").replace("`", ""), old, new)
    manual.docs("--docs", "docs", "--patch", "fix.diff")
    assert f"+{after}\n" in (manual.project.root / "fix.diff").read_text()


@pytest.mark.parametrize("new", ["`" + "x" * 120 + "`", "`\\d`"])
def test_an_edit_that_a_linter_would_refuse_is_left_out(manual, new):
    manual.project.write("new/mylib/__init__.py", 'def f():\n    """It is kept."""\n')
    record(manual, "It is kept.", "kept", new, "mylib.f")
    outcome = manual.docs("--docs", "new", "--package", "mylib", "--patch", "fix.diff")
    assert ("mends 0 of the 1" in outcome.out, "not patched" in outcome.out) == (True, True)


@pytest.fixture
def errata(manual):
    """Two pages share one cause. Two other causes stand side by side, and one far away."""
    manual.page(
        "One is bad.\nTwo is bad.\n" + "\n" * 9 + "Six is bad.\n" + "\n" * 9 + "Ten is bad.\n"
    )
    manual.page("Ten is bad.\n", "docs/index.rst")
    for number in ("One", "Two", "Ten"):
        record(manual, f"{number} is bad.", "bad", "good")
    record(manual, "Six is bad.", "bad", "fair", relation="overstates")
    record(manual, "Ten is bad.", "bad", "good", "index")
    return manual


@pytest.mark.parametrize(
    ("options", "added"),
    [
        (("--document", "index"), ["+Ten is good."]),
        (("--status", "imprecise"), ["+Six is fair."]),
        (("--blame", "implementation"), []),
    ],
)
def test_a_patch_obeys_the_filters(errata, options, added):
    errata.docs("--docs", "docs", "--patch", "fix.diff", *options)
    lines = (errata.project.root / "fix.diff").read_text().splitlines()
    assert [line for line in lines if line[0] == "+" and line[1] != "+"] == added


@pytest.mark.parametrize(("split", "parts"), [("cause", 3), ("module", 2)])
def test_each_part_is_a_commit_with_its_evidence_and_they_apply_in_any_order(errata, split, parts):
    def git(*arguments):
        command = ["git", "-c", "user.name=t", "-c", "user.email=t@example.org", *arguments]
        return subprocess.run(
            command, cwd="docs", check=True, capture_output=True, text=True
        ).stdout

    git("init"), git("add", "."), git("commit", "-m", "Base")
    options = ("--docs", "docs", "--patch", "series", "--split", split)
    assert errata.docs(*options).code == 0
    series = sorted((errata.project.root / "series").iterdir(), reverse=True)
    assert len(series) == parts
    assert all("torch.double(x)" in each.read_text() for each in series)
    git("am", *series)
    log = git("log", "--format=%B")
    assert (
        "notes/guide: Six is fair.\n\nObserved on target.py:\n    [two] torch.double(x): 4" in log
    )
    assert "bad" not in git("grep", "is")
    assert errata.docs(*options).refused("new or empty")
