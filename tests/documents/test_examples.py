import textwrap

EXAMPLES = {
    "right": (">>> # xdoctest: +SKIP\n>>> torch.double(2)\n4\n# a remark", "confirmed", ""),
    "xdoctest": (">>> def f():\n>>>     return [1, 2]\n>>> f()\n[1,\n 2]", "confirmed", ""),
    "echo": (">>> for n in (1, 2):\n...     n\n1\n2", "confirmed", ""),
    "elided": (">>> list(range(9))\n[0, ..., 8]", "confirmed", ""),
    "imports": (">>> import torch\n>>> torch.double(3)\n6", "confirmed", ""),
    "raises": (">>> 1 / 0\nTraceback:\nZeroDivisionError: x", "confirmed", ""),
    "newer_python": (">>> ['__getstate__', 'a']\n['a']", "confirmed", ""),
    "newer_library": (">>> ['__getstate__', 'a', 'b']\n['a']", "wrong", "stale"),
    "stale": (">>> torch.double(2)\n5", "wrong", "stale"),
    "joined": (">>> print(1, 2)\n12", "wrong", "stale"),
    "no_error": (">>> 1 / 1\nZeroDivisionError: x", "wrong", "stale"),
    "fails": (">>> torch.double()", "wrong", "fails"),
    "asserts": (">>> assert torch.double(2) == 5", "wrong", "fails"),
    "crashes": (">>> import os\n>>> os._exit(3)", "wrong", "fails"),
    "stale_and_random": (">>> import random\n>>> random.random()\n0.5\n>>> 1\n2", "wrong", "stale"),
    "random": (">>> import random\n>>> random.random()\n0.5", "unchecked", "random"),
    "nothing": (">>> x = torch.double(2)", "unchecked", "checks nothing"),
    "placeholder": (">>> torch.double(input)\n4", "unchecked", "placeholder"),
    "gpu": (">>> raise AssertionError('Torch not compiled with CUDA')", "unchecked", "GPU"),
    "announced": (">>> 1 / 0  # ZeroDivisionError", "unchecked", "comment"),
}  # fmt: skip


def write_examples(manual, examples):
    functions = [
        f'def {name}():\n    """\n{textwrap.indent(text, "    ")}\n    """\n'
        for name, text in examples.items()
    ]
    manual.project.write("target.py", "\n".join(["def double(x): return 2 * x", *functions]))
    names = [f"torch.{name}" for name in examples]
    manual.project.spec(f'@claim("demo.x", docs={names})\ndef f(t):\n "S."\n expect(1, 1)')


def test_each_example_is_told_apart_by_what_it_does(manual):
    write_examples(manual, {name: text for name, (text, _, _) in EXAMPLES.items()})
    outcome = manual.docs("--examples", "--check")
    for name, (text, status, reason) in EXAMPLES.items():
        statement = outcome.statements[text]
        assert (name, statement["status"], reason in statement["reason"]) == (name, status, True)
    assert outcome.code == 1


def test_code_from_the_docs_runs_only_on_request(manual):
    mark = manual.project.root / "ran"
    write_examples(manual, {"writes": f">>> open({str(mark)!r}, 'w').close()"})
    assert (list(manual.docs().statuses.values()), mark.exists()) == (["unchecked"], False)
    manual.docs("--examples")
    assert mark.exists()


def test_a_stale_example_with_a_recorded_correction_is_known(manual):
    write_examples(manual, {"stale": ">>> 1\n2"})
    manual.record({">>> 1\n2": {"correction": "It prints 1."}}, "torch.stale")
    outcome = manual.docs("--examples", "--check")
    assert (outcome.statuses, outcome.code) == ({">>> 1\n2": "wrong"}, 0)


def test_the_code_of_a_page_runs_in_order_and_adds_to_its_review(manual):
    blocks = {
        "x = torch.double(2)": "unreviewed",
        ">>> x\n4": "confirmed",
        ">>> x + 1\n4": "wrong",
        "assert x == 5": "wrong",
        "import os; os._exit(1)": "wrong",
        "x / 0": "confirmed",
        "x / 1": "wrong",
        "pip install it": "unreviewed",
        "if x:\n    ...\n    y = x": "unreviewed",
    }
    manual.page("\n\n".join(f"```\n{code}\n```" for code in blocks), "docs/notes/guide.md")
    meant = {"raises": "ZeroDivisionError"}
    manual.record({"assert x == 5": {"supports": "demo.double"}, "x / 0": meant, "x / 1": meant})
    assert manual.docs("--docs", "docs").statuses["assert x == 5"] == "confirmed"
    statuses = manual.docs("--docs", "docs", "--examples").statuses
    assert {code: statuses[code] for code in blocks} == blocks


def test_a_method_shown_alone_replaces_that_of_the_last_class(manual):
    blocks = [
        "class Old:\n    def size(self): return 1",
        "class Box:\n    def size(self): return 1\n    def name(self): return 'box'",
        "def size(self): return 2",
        "def name(thing): return 'no method'",
        "def other(self): return 3",
        ">>> Old().size(), Box().size(), Box().name(), hasattr(Box, 'other')\n(1, 2, 'box', False)",
    ]
    manual.page("\n\n".join(f"```\n{code}\n```" for code in blocks), "docs/notes/guide.md")
    assert manual.docs("--docs", "docs", "--examples").statuses[blocks[-1]] == "confirmed"


def test_a_formula_is_not_blamed_for_the_variables_of_another_section(manual):
    sections = [["x = 0"], ["1 / x", "2 / x"], ["torch.double()"], ["y = 3 / x"]]
    fenced = ("\n\n".join(f"```\n{code}\n```" for code in blocks) for blocks in sections)
    text = "\n\n".join(f"## Part {number}\n\n{each}" for number, each in enumerate(fenced))
    manual.page(text, "docs/notes/guide.md")
    statuses = manual.docs("--docs", "docs", "--examples").statuses
    wrong = {code for code, status in statuses.items() if status == "wrong"}
    assert wrong == {"2 / x", "torch.double()", "y = 3 / x"}


def test_examples_run_inside_the_targets_conformance_case(manual):
    write_examples(manual, {"inside": ">>> torch.entered\n[1]"})
    source = (manual.project.root / "target.py").read_text() + "import contextlib\nentered = []\n"
    hook = "@contextlib.contextmanager\ndef conformance_case():\n    entered[:] = [1]\n    yield\n"
    manual.project.write("target.py", source + hook + "    entered.clear()")
    assert list(manual.docs("--examples").statuses.values()) == ["confirmed"]
    manual.project.write("target.py", source + "def conformance_case(): 1 / 0")
    failed = manual.project.conformance("docs", "--target", "target.py", "--examples")
    assert failed.refused("conformance_case raised ZeroDivisionError")
