import io
import tomllib

import pytest

from conformance.documents.statements import statement_hash

PAGE = ("--docs", "docs", "--document", "notes/guide")
ONE, TWO, THREE = (statement_hash("notes/guide", "", text) for text in ("One.", "Two.", "Three."))


@pytest.fixture(autouse=True)
def page(manual):
    manual.page("Top\n===\n\nOne.\n\nOther\n=====\n\nTwo.\n\nInner\n-----\n\nThree.\n")


def stored(manual, folder="specs"):
    path = manual.project.root / folder / "citations/notes-guide.toml"
    return tomllib.loads(path.read_text())["statement"] if path.exists() else {}


def test_a_statement_is_listed_until_it_is_reviewed(manual):
    assert f"## Top\n{ONE} 4 One.\n" in manual.review(*PAGE).out
    manual.review(*PAGE, ONE[:6], "--contradicts", "demo.double[two]", "--correction", "It is 4.")
    entry = {"contradicts": ["demo.double [two]"], "correction": "It is 4.", "where": "Top"}
    assert stored(manual) == {ONE: entry}
    assert "One." not in manual.review(*PAGE).out
    assert "-> correction: It is 4." in manual.review(*PAGE, ONE).out
    manual.review(*PAGE, ONE, "--forget")
    assert stored(manual) == {}


def test_docstrings_are_listed_too(manual):
    assert "Doubling two gives four." in manual.review().out


def test_a_section_is_marked_with_its_subsections_but_keeps_its_reviews(manual):
    manual.review(*PAGE, TWO, "--supports", "demo.double")
    manual.review(*PAGE, "--section", "Other", "--untestable", "Off topic.")
    expected = {TWO: {"supports": ["demo.double"]}, THREE: {"untestable": "Off topic."}}
    assert stored(manual) == expected


def test_a_batch_goes_sorted_into_the_users_folder(manual, monkeypatch):
    batch = "".join(f'{each} = {{ untestable = "No." }}\r\n' for each in (ONE, TWO, THREE))
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(batch.encode("utf-8-sig"))))
    manual.project.spec("", "mine/empty.py")
    manual.review(*PAGE, "--specs", "mine", "--batch", "-")
    assert (list(stored(manual, "mine")), stored(manual)) == (sorted([ONE, TWO, THREE]), {})
    assert manual.review(*PAGE, "--specs", "mine").out == "0 unreviewed\n"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f'{TWO} = {{ supports = "demo.doubel" }}', "did you mean demo.double"),
        (f'{TWO} = {{ supports = "demo.double [ten]" }}', "no case 'ten'"),
        (f'{TWO} = {{ contradicts = "demo.double" }}', "needs a correction"),
        (f'{TWO} = {{ overstates = "demo.double", correction = " " }}', "needs a correction"),
        (f'{TWO} = {{ supports = "demo.double", untestable = "No." }}', "cannot be untestable"),
        (f'{TWO} = {{ supports = "demo.double", fixed = true }}', "only with a correction"),
        (f'{TWO} = {{ correction = "So." }}', "name the claim"),
        (f'{TWO} = {{ suports = "demo.double" }}', "unknown key"),
        (f"{TWO} = {{ supports = 3 }}", "'supports' must be a string or a list"),
        (f"{TWO} = {{}}", "needs supports"),
        ('abcdefabcdef = { untestable = "No." }', "has the hash abcdefabcdef"),
        ('ab = { untestable = "No." }', "at least 6"),
        ("= oops", "batch.toml:2"),
    ],
)
def test_one_bad_review_stops_the_whole_batch(manual, line, message):
    manual.project.write("batch.toml", f'{ONE} = {{ untestable = "No." }}\n{line}\n')
    assert manual.review(*PAGE, "--batch", "batch.toml").refused(message)
    assert stored(manual) == {}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("splitter = 1", "splitter = 2", "splitter 2"),
        ("format = 1", "format = 2", "upgrade"),
        (ONE, "xyz", "not a hash"),
        ("document", "documnet", "did you mean document"),
    ],
)
def test_a_citation_file_that_cannot_be_trusted_is_refused(manual, old, new, message):
    path = manual.record({"One.": {"untestable": "No."}})
    path.write_text(path.read_text().replace(old, new))
    assert manual.review(*PAGE).refused("notes-guide.toml", message)


def test_a_review_is_never_written_into_the_package(manual):
    command = ("review", *PAGE, ONE, "--untestable", "No.")
    assert manual.project.conformance(*command).refused("--specs DIR")
    assert stored(manual) == {}
    manual.project.write("pyproject.toml", '[tool.conformance]\nspecs = "specs"')
    assert (manual.project.conformance(*command).code, list(stored(manual))) == (0, [ONE])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ((ONE, "--untestable", ""), "a review needs"),
        ((ONE, "--forget"), "holds no review"),
        (("--batch", "empty.toml"), "holds no review"),
        (("--batch", ""), "is empty"),
        (("--batch", "twice.toml"), "twice"),
    ],
)
def test_a_command_that_would_record_less_than_it_says_is_refused(manual, options, message):
    manual.project.write("empty.toml", "# Nothing yet.")
    manual.project.write("twice.toml", f'{ONE}.unchecked = "A."\n{ONE[:7]}.unchecked = "B."')
    assert manual.review(*PAGE, *options).refused(message)
    assert stored(manual) == {}


def test_the_review_of_a_deleted_function_fails_the_check_until_it_is_forgotten(manual):
    manual.project.write("mylib/__init__.py", 'def stays():\n    """Stays."""')
    manual.record({"Stays.": {"untestable": "No."}}, "mylib.stays")
    path = manual.record({"Went.": {"untestable": "No."}}, "mylib.went")
    path.write_text(f"# A comment keeps the file.\n{path.read_text()}")
    check = ("--check", "--package", "mylib", "--docs", "mylib")
    hash, outcome = statement_hash("mylib.went", "", "Went."), manual.docs(*check)
    assert (outcome.code, hash in outcome.out, "--forget" in outcome.out) == (1, True, True)
    assert manual.review(hash, "--forget").code == 0
    assert manual.docs(*check).out.endswith("check passed\n")
    assert path.exists()
