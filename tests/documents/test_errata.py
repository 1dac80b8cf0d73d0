import json
from dataclasses import replace

from markdown_it import MarkdownIt

from conformance.catalog import load_catalog
from conformance.documents.reviews.storage import load_reviews
from conformance.documents.status.errata import list_errata
from conformance.render.errata import errata_outline, kind_of
from conformance.render.report.markdown import markdown_document
from conformance.results.storage import load_results

FAULT = """
format = 1
[[fault]]
claim = "demo.mixed"
summary = "The target's fault."
upstream = 7
observed = { bad = ["torch.double(2) = 4"] }
"""
ODD = "Wrong: <b>__init__</b> *takes* [x](y)."


def test_the_errata_list_what_a_run_bears_out_the_worst_first(manual):
    manual.project.write("specs/faults/demo.toml", FAULT)
    reviews = {
        "A.": {"overstates": "demo.double", "correction": "Imprecise."},
        "B.": {"contradicts": "demo.double", "correction": ODD},
        "B again.": {"contradicts": "demo.double", "correction": ODD},
        "C.": {"overstates": "demo.double [two]", "correction": "Silent.", "silent": True},
        "D.": {"contradicts": "demo.double", "correction": "Mended.", "fixed": True},
        "E.": {"contradicts": "demo.lacking", "correction": "Not shown."},
    }
    manual.record(reviews)
    manual.project.run()
    (run,) = load_results(manual.project.root / "results.json").runs
    catalog = load_catalog()
    errata = list_errata(catalog, load_reviews(catalog.folders), run)
    summaries = ["The target's fault.", "Silent.", ODD, "Imprecise."]
    assert [each.summary for each in errata] == summaries
    assert errata[0].observed == ("[bad] torch.double(2): 4 (documented: 5)",)

    html = MarkdownIt().render(markdown_document(errata_outline(errata, run.target)))
    assert "<p>Wrong: &lt;b&gt;__init__&lt;/b&gt; *takes* [x](y).</p>" in html
    assert "<code>conformance show demo.mixed --repro</code>" in html
    assert "pytorch/pytorch/issues/7" in html


def test_the_count_of_wrong_gradients_says_how_many_are_minor(project):
    project.claims(a="expect(1, 0)", b="expect(1, 0)", c="expect(1, 0)")
    entry = '[[fault]]\nclaim = "demo.{}"\nsummary = "S."\neffect = "wrong-gradient"\nharm = {}\n'
    entry += 'observed = {{ "" = ["1 = 1"] }}\n'
    entries = map(entry.format, "abc", (1, 3, 2))
    project.write("specs/faults/demo.toml", "format = 1\n" + "".join(entries))
    assert ": 3 wrong gradients (2 of them minor)" in " ".join(project.run().out.split())


def test_the_command_lists_a_cause_once_and_a_wrong_gradient_before_a_valid_subgradient(project):
    project.claims(a="expect(1, 0)", b="expect(1, 0)", c="expect(1, 0)")
    entry = '[[fault]]\nclaim = "demo.{}"\nsummary = "S."\ncause = "{}"\neffect = "{}"\n'
    entry += 'observed = {{ "" = ["1 = 1"] }}\n'
    kinds = [("a", "a tie", "non-minimal-subgradient")]
    kinds += [(name, "a sign", "wrong-gradient") for name in "bc"]
    project.write(
        "specs/faults/demo.toml", "format = 1\n" + "".join(entry.format(*k) for k in kinds)
    )
    outcome = project.run()
    assert ": 1 wrong gradient, 1 non-minimal subgradient" in " ".join(outcome.out.split())
    assert project.conformance("report", "results.json", "--errata").refused("--target torch")
    outcome.data["runs"][0]["target"]["pytorch"] = True
    project.write("results.json", json.dumps(outcome.data))
    text = project.conformance("report", "results.json", "--errata", "--format", "markdown").out
    assert [line for line in text.splitlines() if "###" in line] == ["### a sign", "### a tie"]


def test_the_errata_part_the_unreported_from_the_reported_and_the_intended(project):
    facts = {
        "intended": 'silent = true\nupstream = { issue = 1, decision = "intended" }',
        "loud": 'upstream = { decision = "not-found" }',
        "reported": 'silent = true\nupstream = { issue = 2, decision = "fixed", note = "Soon." }',
        "unreported": 'silent = true\nupstream = { decision = "not-found" }',
    }
    project.claims(**dict.fromkeys(facts, "expect(1, 0)"))
    for name, text in facts.items():
        cause = f'format = 1\ntitle = "{name}"\nsummary = "S."\neffect = "wrong-gradient"\n{text}\n'
        symptom = f'[[symptom]]\nclaim = "demo.{name}"\nobserved = {{ "" = ["1 = 1"] }}'
        project.write(f"specs/faults/{name}.toml", cause + symptom)
    project.run()
    (run,) = load_results(project.root / "results.json").runs
    errata = list_errata(load_catalog(), {}, run)
    assert [(each.cause, kind_of(each)) for each in errata] == [
        ("unreported", "PyTorch, not found reported: silent wrong gradients"),
        ("reported", "PyTorch, reported: silent wrong gradients"),
        ("loud", "PyTorch, not found reported: wrong gradients that show themselves"),
        ("intended", "Intended: departures from the docs that are no bug"),
    ]
    assert "It has been fixed. Soon." in markdown_document(errata_outline(errata, run.target))


def test_a_fault_that_a_newer_release_mends_keeps_its_erratum(manual):
    manual.project.write("specs/faults/demo.toml", FAULT)
    manual.project.run()
    (old,) = load_results(manual.project.root / "results.json").runs
    (erratum,) = list_errata(load_catalog(), {}, replace(old, results=()), [old])
    assert (erratum.claims, erratum.last_seen) == (("demo.mixed",), "target.py")
