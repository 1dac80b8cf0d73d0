import pytest

FAULT = """
format = 1
[[fault]]
claim = "demo.a"
summary = "It is off by one."
observed = { "" = ["torch.value = 2.0"] }
"""


def test_a_failure_tells_the_reader_what_to_do(project):
    project.write("target.py", "__version__ = '1.2'\ngrad = [1.0]")
    project.claims(a="expect(torch.grad, [0.0])", b="expect(1, 1)")
    outcome = project.run()
    assert outcome.code == 1
    for expected in (
        "topic      cases  holds refuted\ndemo           2      1       1",
        "refuted  demo.a  on target.py 1.2",
        "Statement of a.",
        "torch.grad   expected [0.0]   observed [1.0]",
        "conformance show demo.a --repro",
    ):
        assert expected in outcome.out
    assert "\x1b" not in outcome.out + outcome.err
    assert max(map(len, outcome.out.splitlines())) <= 80


@pytest.mark.parametrize(
    ("value", "options", "code"),
    [(2.0, [], 0), (2.000001, [], 0), (2.0, ["--strict"], 1), (3.0, [], 1), (1.0, ["--strict"], 0)],
)
def test_a_known_fault_is_excused_for_its_own_value_only(project, value, options, code):
    project.write("target.py", f"value = {value}")
    project.write("specs/faults/demo.toml", FAULT)
    project.claims(a="expect(torch.value, 1.0)")
    assert project.run(*options).code == code


def test_no_known_fault_excuses_the_reference(project):
    project.write("specs/faults/demo.toml", FAULT.replace("torch.value", "2.0"))
    project.claims(a="expect(2.0, 1.0)")
    assert project.run().code == 0
    assert project.run(target="reference").code == 1


def test_a_shipped_fault_excuses_no_other_framework(project, monkeypatch):
    monkeypatch.setattr("conformance.shipped.BUILT_IN", project.root / "specs")
    project.write("target.py", "value = 2.0")
    project.write("specs/faults/demo.toml", FAULT)
    project.claims(a="expect(torch.value, 1.0)")
    assert project.run().code == 1


def test_strict_fails_on_unsupported_except_what_the_reference_declares(project):
    project.write("target.py", "def compile(x): raise NotImplementedError")
    project.claims(ok="expect(1, 1)", declared="torch.compile(None)", other="torch.absent")
    assert project.run().code == 0
    assert project.run("--strict", "-k", "ok", "-k", "declared").code == 1
    assert project.run("--strict", "-k", "ok", "-k", "declared", target="reference").code == 0
    assert project.run("--strict", "-k", "ok", "-k", "other").code == 1


def test_a_run_that_checks_nothing_never_passes(project):
    project.claims(a="torch.absent")
    assert project.run().refused("nothing was checked")
    assert project.run("--strict").code == 2


def test_verbose_lists_every_case_and_truth_tables_as_grids(project):
    project.spec('''
        @claim("demo.and", cases={f"{a}/{b}": {"a": a, "b": b} for a in (0, 1) for b in (0, 1)})
        def table(torch, a, b):
            """Never both."""
            expect(a & b, 0)
    ''')
    rows = [line.split() for line in project.run("-v").out.splitlines()]
    assert ["holds", "demo.and", "[0/1]"] in rows
    assert ["refuted", "demo.and", "[1/1]"] in rows
    assert ["1", "0", "!", "expected:", "0"] in rows


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["run", "--target", "target.py", "-k", "demo.alpah"], "did you mean demo.alpha"),
        (["show", "demo.alpah"], "did you mean demo.alpha"),
        (["show", "--repro"], "needs the id"),
        (["run", "--timeout", "nan"], "positive number"),
        (["run", "--bogus"], "--bogus"),
        (["run", "--json", "specs"], "is a folder"),
        (["run", "--target", "target.py", "--specs", "absent"], "no such folder"),
        (["frobnicate"], "invalid choice"),
        ([], "COMMAND"),
    ],
)
def test_bad_usage_is_refused_in_one_line(project, arguments, cause):
    project.claims(alpha="expect(1, 1)")
    assert project.conformance(*arguments).refused(cause)


def test_a_targets_text_stays_text_on_the_terminal(project):
    project.write("target.py", r"def fail(): raise ValueError('\x1b[2J[bold]:smile:\ud800')")
    project.claims(a="torch.fail()")
    assert r"\x1b[2J[bold]:smile:\ud800" in project.run().out


def test_github_gets_an_escaped_annotation_and_a_summary(project, monkeypatch):
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", "summary.md")
    project.spec('''
        @claim("demo.a", cases={"x,y:z": {}})
        def a(torch):
            """::stop-commands::now 100% ```"""
            expect(1, 2)
    ''')
    commands = [line for line in project.run().out.splitlines() if line.lstrip().startswith("::")]
    assert commands == [
        "::error file=specs/demo.py,line=3,title=demo.a [x%2Cy%3Az] refuted on target.py"
        "::::stop-commands::now 100%25 ```%0A1: expected 2   observed 1"
    ]
    assert (project.root / "summary.md").read_text().startswith("### conformance run\n\n````text")


def test_cases_that_differ_only_in_letter_case_all_run(project):
    project.spec('''
        @claim("demo.a", cases={"X": {"x": 2}, "x": {"x": 1}})
        def a(torch, x):
            """It is one."""
            expect(x, 1)
    ''')
    assert project.run().verdicts == {"a X": "refuted", "a x": "holds"}


def test_the_reference_may_lack_what_another_target_checks_but_not_the_reverse(project):
    project.write("target.py", "only_here = 1")
    project.claims(here="expect(torch.only_here, 1)", there="expect(torch.ones(1), [1.0])")
    assert project.run("--target", "reference", "-k", "demo.here").code == 0
    assert project.run("--target", "reference", "-k", "demo.there").refused("on target.py")


def test_github_gets_at_most_ten_annotations_and_no_file_outside_the_workspace(
    project, monkeypatch
):
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    monkeypatch.setenv("GITHUB_WORKSPACE", str(project.root / "elsewhere"))
    project.claims(**{f"n{n}": "expect(1, 2)" for n in range(12)})
    commands = [line for line in project.run().out.splitlines() if line.startswith("::")]
    assert (len(commands), commands[-1].startswith("::error title=3 more::")) == (10, True)
    assert not any("file=" in line for line in commands)


@pytest.mark.parametrize("name", ["target.py", "specs/demo.py", "pyproject.toml", "specs/a.toml"])
@pytest.mark.parametrize(
    "command", [["run", "--target", "target.py"], ["diff", "target.py", "reference"]]
)
def test_no_output_replaces_an_input(project, command, name):
    project.claims(a="expect(1, 1)")
    (project.root / name).touch()
    before = (project.root / name).read_text()
    assert project.conformance(*command, "--specs", "specs", "--json", name).refused("inputs")
    assert (project.root / name).read_text() == before
