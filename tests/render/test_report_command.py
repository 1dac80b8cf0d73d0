"""`conformance report`, driven as a user would."""

import json
import os
import threading

import pytest

FILES = {
    "text": ("report.txt", "Autograd conformance\n====================\n\n10 claims"),
    "markdown": ("report.md", "# Autograd conformance"),
    "rst": ("report.rst", "Autograd conformance\n====================\n\n10 claims"),
    "csv": ("report.csv", "target,version,"),
    "junit": ("report.xml", "<?xml"),
    "html": ("index.html", "<!doctype html>"),
}


@pytest.mark.parametrize("format", FILES)
def test_a_format_is_the_same_on_standard_output_by_suffix_and_in_a_folder(saved, format):
    name, opening = FILES[format]
    (saved.root / "site").mkdir()
    report = ("report", "old.json", "new.json")
    printed = saved.conformance(*report, "--format", format)
    by_suffix = saved.conformance(*report, "--out", f"new/folder/{name}")
    in_folder = saved.conformance(*report, "--format", format, "--out", "site")
    assert (printed.code, by_suffix.code, in_folder.code) == (0, 0, 0)
    assert printed.out.startswith(opening)
    assert (saved.root / "new/folder" / name).read_text("utf-8") == printed.out
    assert (saved.root / "site" / name).read_text("utf-8") == printed.out


def test_a_path_that_ends_in_a_slash_is_a_folder_to_make(saved):
    saved.conformance("report", "old.json", "--format", "html", "--out", "site/")
    assert (saved.root / "site/index.html").is_file()


def test_an_unknown_suffix_needs_a_format(saved):
    assert saved.conformance("report", "old.json", "--out", "a.pdf").refused("a.pdf", "--format")
    assert saved.conformance("report", "old.json", "--out", "a.pdf", "--format", "csv").code == 0


@pytest.mark.parametrize("out", ["old.json", "specs/../old.json", "link", "docs.json"])
def test_an_input_is_never_overwritten(saved, out):
    (saved.root / "link").symlink_to("old.json")
    before = (saved.root / out).read_bytes()
    outcome = saved.conformance("report", "old.json", "docs.json", "--format", "html", "--out", out)
    assert outcome.refused("one of the inputs")
    assert (saved.root / out).read_bytes() == before


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"format": 1, "runs": [', "cut short"),
        ("[]", "no format number"),
        ('{"format": 99, "runs": []}', "upgrade"),
        ('{"format": 1, "runs": []}', "no run"),
        ('{"format": 1, "differences": []}', "not a results file"),
        ('{"format": 1, "statements": [3]}', "conformance docs"),
    ],
)
def test_a_bad_input_is_named_and_the_old_report_is_kept(saved, text, cause):
    saved.write("bad.json", text)
    old = saved.write("report.html", "old")
    outcome = saved.conformance("report", "old.json", "bad.json", "--out", old)
    assert outcome.refused("bad.json", cause)
    assert old.read_text() == "old"


def test_a_missing_input_is_named(saved):
    assert saved.conformance("report", "absent.json").refused("absent.json", "cannot be read")


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_an_input_may_be_a_pipe(saved):
    pipe = saved.root / "pipe"
    os.mkfifo(pipe)
    data = (saved.root / "old.json").read_bytes()
    threading.Thread(target=pipe.write_bytes, args=[data], daemon=True).start()
    assert saved.conformance("report", pipe).out == saved.conformance("report", "old.json").out


@pytest.mark.parametrize("format", FILES)
@pytest.mark.parametrize("cases", [0, 1])
def test_a_file_with_only_the_promised_keys_is_enough(saved, format, cases):
    target = {"name": "torch", "version": "2.0", "python": "3.11", "device": "cpu"}
    observation = {"label": "x", "observed": 1, "documented": 2}
    result = {"claim": "a.b", "case": "", "verdict": "refuted", "observations": [observation]}
    runs = [{"target": target, "results": [result] * cases}]
    saved.write("bare.json", json.dumps({"format": 1, "runs": runs}))
    outcome = saved.conformance("report", "bare.json", "--format", format)
    assert (outcome.code, "a.b" in outcome.out) == (0, bool(cases))


def test_versions_of_a_target_stand_in_the_order_of_their_release(saved):
    out = saved.conformance("report", "new.json", "old.json", "--format", "markdown").out
    assert "| Topic | torch 1.6.0 | torch 1.10.2 |" in out


def test_only_html_quotes_the_documents(saved):
    page = saved.conformance("report", "docs.json", "new.json", "--format", "html")
    markdown = saved.conformance("report", "docs.json", "new.json", "--format", "markdown")
    assert "Sentence number 1." in page.out
    assert (markdown.code, "Sentence number" in markdown.out) == (0, False)
    assert "only --format html" in markdown.err


def test_documents_alone_make_a_page_but_no_table(saved):
    assert "Sentence number 1." in saved.conformance("report", "docs.json", "--format", "html").out
    assert saved.conformance("report", "docs.json", "--format", "csv").refused("conformance run")


def test_the_errata_are_those_of_the_newest_pytorch_and_include_the_users_own(saved):
    for name, observed in (("hypot", 7.25), ("clamp", 1.5)):
        saved.spec(
            f'''
            @claim("kink.{name}", cases={{"at-bound": {{}}}} if {name == "clamp"} else None)
            def check(torch):
                """A statement."""
                expect(0.0, 0.0)
            ''',
            f"mine/{name}.py",
        )
        saved.write(
            f"mine/faults/{name}.toml",
            f"""
            format = 1
            [[fault]]
            claim = "kink.{name}"
            summary = "The <b>{name}</b> fault."
            upstream = 12
            observed = {{ "{"at-bound" if name == "clamp" else ""}" = ["x.grad = {observed}"] }}
            """,
        )
    options = ("--format", "html", "--specs", "mine")
    both = saved.conformance("report", "new.json", "old.json", *options).out
    assert "The &lt;b&gt;hypot&lt;/b&gt; fault." in both
    assert 'href="https://github.com/pytorch/pytorch/issues/12"' in both
    assert ("clamp&lt;/b&gt; fault" in both, both.count("<dt>Last seen</dt>")) == (True, 1)
    assert "Last seen" not in saved.conformance("report", "old.json", *options).out


def test_a_real_run_becomes_a_page_with_its_source_and_values(project):
    project.claims(sum="expect(20 + 22, 43)")
    project.run()
    page = project.conformance("report", "results.json", "--format", "html").out
    for text in ("Statement of sum.", "expect(20 + 22, 43)", "<td>43</td>", "<mark>42 "):
        assert text in page
    assert "these results hold none" in page


def test_text_in_a_job_log_is_no_workflow_command(saved, monkeypatch):
    path = saved.root / "old.json"
    path.write_text(path.read_text().replace("torch@old", "::error::boom"))
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    out = saved.conformance("report", path).out
    assert "boom" in out
    assert not any(line.lstrip().startswith("::") for line in out.splitlines())


def test_two_versions_of_a_claim_are_reported_apart(project):
    for value in (1, 2):
        project.spec(
            f'@claim("demo.a")\ndef a(torch):\n    "It is {value}."\n    expect(1, {value})'
        )
        project.conformance("run", "--target=target.py", f"--json={value}.json")
    outcome = project.conformance("report", "2.json", "1.json", "--format", "csv")
    (refuted,) = (line for line in outcome.out.splitlines() if "refuted" in line)
    assert ("It is 2." in refuted, "several versions" in outcome.err) == (True, True)
