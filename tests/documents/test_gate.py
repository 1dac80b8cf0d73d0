"""The check passes only on what it has checked, and names the rest."""

import pytest

CHECK = ("--docs", "docs", "--check")
LONG = " ".join(f"The gradient number {n} is fine." for n in range(6))


@pytest.fixture
def holds(manual):
    manual.record({"Holds.": {"supports": "demo.double"}})
    return manual


@pytest.mark.parametrize("claim", ["demo.lacking", "demo.broken", "demo.gone"])
def test_a_cited_claim_that_cannot_run_fails_even_beside_one_that_holds(holds, claim):
    holds.record({"Both.": {"supports": ["demo.double", claim]}})
    holds.page("Holds. Both.")
    outcome = holds.docs(*CHECK)
    assert (outcome.code, claim in outcome.out.partition("not run")[2]) == (1, True)


def test_what_is_skipped_or_left_unchecked_passes_and_is_named(holds):
    holds.record({"GPU.": {"supports": "demo.gpu"}, "Later.": {"unchecked": "No claim yet."}})
    holds.page("Title\n=====\n\nHolds. GPU. Later.")
    outcome = holds.docs(*CHECK)
    assert (outcome.code, outcome.statuses["Later."]) == (0, "unchecked")
    assert all(
        text in outcome.out for text in ("needs the cuda", "No claim yet.", "heading: Title")
    )


def test_a_check_in_which_no_cited_statement_is_decided_is_refused(holds):
    holds.record({"GPU.": {"supports": "demo.gpu"}})
    holds.page("Holds.", "old/notes/guide.rst")
    holds.page("Holds. GPU.")
    assert holds.docs(*CHECK, "--since", "old").refused("nothing was checked", "cuda")


@pytest.mark.parametrize("since", [(), ("--since", "old")])
def test_a_reviewed_page_that_is_gone_fails(holds, since):
    holds.record({"Stays.": {"untestable": "A title."}}, "index")
    for folder in ("old", "docs"):
        holds.page("Stays.", f"{folder}/index.rst")
    holds.page("Holds.", "old/notes/guide.rst")
    holds.page("Something false.", "docs/notes/renamed.rst")
    outcome = holds.docs(*CHECK, *since)
    assert (outcome.code, "notes/guide is gone" in outcome.out) == (1, True)


def test_a_renamed_page_is_followed_by_its_text(manual):
    manual.record({f"{each}.": {"supports": "demo.double"} for each in LONG[:-1].split(". ")})
    manual.page(LONG, "docs/notes/renamed.rst")
    assert manual.docs(*CHECK).code == 0
    manual.page(f"{LONG} Something false.", "docs/notes/renamed.rst")
    assert manual.docs(*CHECK).statuses["Something false."] == "unreviewed"


def test_a_library_that_does_not_import_fails_with_its_error(manual, monkeypatch):
    manual.project.write("lib/mine.py", "raise OSError('no driver')")
    monkeypatch.setenv("PYTHONPATH", str(manual.project.root / "lib"))
    manual.project.spec(
        '@claim("demo.x", docs=["mine.op", "torch.f"])\ndef f(t):\n "S."\n expect(1, 1)'
    )
    manual.project.write("target.py", 'def f():\n    """Words."""')
    manual.record({"Words.": {"supports": "demo.x"}}, "torch.f")
    outcome = manual.docs("--check")
    assert (outcome.code, "OSError: no driver" in outcome.out) == (1, True)


def test_a_reworded_sentence_is_a_word_diff_beside_its_claim(manual):
    wrong = {"contradicts": "demo.double", "correction": "It gives four."}
    manual.record(
        {"Doubling always works.": {"supports": "demo.double"}, "Two gives five here.": wrong}
    )
    manual.page("Doubling always works. Two gives five here.", "old/notes/guide.rst")
    manual.page("Doubling never works. Two gives four here.")
    outcome = manual.docs(*CHECK, "--since", "old")
    assert (
        "Doubling [-always-]{+never+} works.\n  cited       demo.double: double() doubles."
        in outcome.out
    )
    assert (outcome.code, outcome.out.count("likely a fix")) == (1, 1)
    assert outcome.statements["Two gives four here."]["likely_fix"]


def test_a_page_may_have_a_dot_in_its_name(manual):
    manual.record({"Holds.": {"supports": "demo.double"}}, "func.api")
    manual.page("Holds.\n\n```\nx = 1\n```", "docs/func.api.md")
    for path in ("docs", "docs/func.api.md"):
        outcome = manual.docs("--docs", path, "--check")
        assert (outcome.statuses["Holds."], outcome.statuses["x = 1"]) == (
            "confirmed",
            "unreviewed",
        )
        assert (outcome.code, outcome.data["missing"]) == (1, [])


def test_each_side_gets_its_blame_and_the_worst_sentence_comes_first(manual):
    fix = {"contradicts": "demo.double"}
    manual.record(
        {
            "Misleads.": {"overstates": "demo.double", "correction": "A.", "harm": 5},
            "Is false.": {**fix, "correction": "B.", "replace": {"false": "`true`"}},
            "Is its twin.": {**fix, "correction": "B."},
            "Is silent.": {"overstates": "demo.double", "correction": "C.", "silent": True},
            "Meets a bug.": {"supports": "demo.mixed"},
        }
    )
    manual.page("Misleads.\nIs false.\nIs its twin.\nIs silent.\nMeets a bug.")
    outcome = manual.docs("--docs", "docs")
    said = [line.split(None, 1)[1] for line in outcome.out.splitlines() if "  says " in line]
    assert said == ["Meets a bug.", "Is silent.", "Is false.", "Misleads."]
    blames = [outcome.statements[text]["blame"] for text in ("Is false.", "Meets a bug.")]
    assert (blames, outcome.statements["Is false."]["replacement"]) == (
        ["docs", "implementation"],
        "Is true.",
    )
    assert "Is false." not in manual.docs("--docs", "docs", "--blame", "implementation").out


def test_a_claim_is_documented_only_where_a_statement_supports_it(manual):
    manual.record(
        {
            "A.": {"supports": "demo.mixed [good]"},
            "B.": {"contradicts": "demo.double", "correction": "No."},
        }
    )
    manual.project.write("specs/calculus.toml", 'format = 1\nclaims = ["demo.gpu"]')
    outcome = manual.project.run()
    bases = [outcome.data["claims"][f"demo.{name}"]["basis"] for name in ("mixed", "gpu", "double")]
    assert bases == ["documented", "calculus", "observed"]
    assert "documented 5   observed 4" in outcome.out
    assert ["compatibility", "4", "2"] in [line.split()[:3] for line in outcome.out.splitlines()]


@pytest.mark.parametrize(
    ("review", "code"),
    [
        ({"supports": "demo.mixed"}, 1),
        ({"supports": "demo.broken"}, 1),
        ({"supports": ["demo.double", "demo.lacking"]}, 1),
        ({"supports": ["demo.double", "operator.gradient"]}, 1),
        ({"contradicts": "demo.mixed", "correction": "No."}, 1),
        ({"contradicts": "demo.double", "correction": "No."}, 0),
        ({"supports": "demo.gpu"}, 0),
    ],
)
def test_since_fails_on_an_untouched_sentence_that_the_target_lets_down(manual, review, code):
    manual.record({"Untouched.": review})
    for folder in ("old", "docs"):
        manual.page("Untouched. Never reviewed.", f"{folder}/notes/guide.rst")
    outcome = manual.docs(*CHECK, "--since", "old")
    last = outcome.out.splitlines()[-1]
    assert (outcome.code, last) == (code, "check failed" if code else "check passed")


def test_an_imprecise_sentence_that_upstream_had_mended_fails(manual):
    manual.record({"Back.": {"overstates": "demo.double", "correction": "No.", "fixed": True}})
    manual.page("Back.")
    assert "failed: 1 imprecise" in manual.docs(*CHECK).out


def test_an_own_claim_is_not_excused_by_what_the_reference_leaves_out(holds):
    claim = '@claim("my.{}")\ndef f(torch):\n "S."\n expect({}, 1)'
    holds.project.spec(claim.format("fft", "torch.fft.fft(torch.ones(1))"), "specs/a.py")
    holds.project.spec(claim.format("one", "1"), "specs/b.py")
    holds.record({"Both.": {"supports": ["my.fft", "my.one"]}})
    holds.page("Both.")
    outcome = holds.project.conformance("docs", "--target", "reference", *CHECK)
    assert (outcome.code, "my.fft is unsupported" in outcome.out) == (1, True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--since", "docs"), "overlap"),
        (("--since", "link"), "overlap"),
        (("--since", "docs/notes"), "overlap"),
        (("--since", "."), "overlap"),
        (("--since", "absent"), "no such file"),
        (("--patch", "docs/notes/guide.rst"), "one of the inputs"),
        (("--patch", "docs.json"), "two outputs"),
    ],
)
def test_inputs_that_collide_are_refused(holds, options, message):
    page = holds.page("Holds.")
    (holds.project.root / "link").symlink_to("docs")
    assert holds.docs(*CHECK, *options).refused(message)
    assert page.read_text() == "Holds."


def test_a_checkout_without_a_statement_does_not_pass(holds):
    holds.project.write("new/torch/autograd/__init__.py", "")
    assert holds.docs("--docs", "new", "--check").refused("nothing was checked")
