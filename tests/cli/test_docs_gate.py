import json

import pytest

from conformance.documents.markup.splitting import split_blocks
from conformance.documents.sources.pages import parse_page


def test_a_crash_never_opens_the_gate(project):
    project.spec('''
        @claim("demo.a", docs="guide")
        def a(torch):
            """It is one."""
            expect(torch.value(), 1)
    ''')
    project.write("guide.md", "It is two.")
    project.write("target.py", "def value(): return 1")
    where = ("--target", "target.py", "--docs", "guide.md")
    hash = project.conformance("review", *where).out.splitlines()[1].split()[0]
    review = ("--contradicts", "demo.a", "--correction", "One.", "--fixed", "--specs", "specs")
    assert project.conformance("review", hash, *where, *review).code == 0
    project.write("target.py", "import os\ndef value(): os._exit(0)")
    outcome = project.conformance("docs", "--check", *where)
    assert outcome.code == 1
    assert "demo.a ends in an error: crashed" in outcome.out


def hashes(text, suffix=".md"):
    return [
        each.hash
        for each in split_blocks("guide", parse_page(text, suffix), None)
        if each.kind != "excluded"
    ]


def test_a_line_moved_out_of_its_block_is_a_new_example_and_a_wider_indent_is_not():
    inside = "```python\nwith mode():\n  a()\n  b()\n```"
    assert (
        hashes(inside) == hashes(inside.replace("  ", "\t")) != hashes(inside.replace("  b", "b"))
    )


@pytest.mark.parametrize(
    ("text", "suffix"),
    [("```{admonition} It is so.\n```", ".md"), (".. rubric:: It is so.", ".rst")],
)
def test_a_box_title_is_a_statement(text, suffix):
    assert hashes(text, suffix) == hashes("It is so.")


@pytest.mark.slow
@pytest.mark.parametrize(
    "adapter",
    [
        "from torch import *\nfrom torch import autograd",
        "import torch\n__getattr__ = lambda n: getattr(torch, n)",
    ],
)
def test_an_adapter_around_pytorch_has_its_docstrings(project, adapter):
    project.claims(a="expect(1, 1)")
    project.write("target.py", adapter)
    project.conformance("docs", "--target", "target.py", "--json", "docs.json")
    statements = json.loads((project.root / "docs.json").read_text())["statements"]
    assert {"torch.no_grad", "torch.autograd.grad"} <= {each["document"] for each in statements}
