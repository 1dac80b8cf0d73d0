import textwrap

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from conformance.documents.markup.blocks import (
    MAX_LINES,
    MAX_NESTING,
    MAX_PAGE,
    MAX_PARAGRAPH,
    TooComplex,
)
from conformance.documents.markup.google import read_docstring
from conformance.documents.markup.splitting import split_blocks
from conformance.documents.sources.docstrings import Docstring, split_docstring
from conformance.documents.sources.pages import parse_page
from conformance.documents.statements import statement_hash

RST = """\
Guide
=====

Call :meth:`~torch.Tensor.backward` on a *scalar*, e.g. a loss. ``x.grad`` then
holds :math:`2x`. See `the site <https://example.org/a.B>`_ and :ref:`this <label>`.

.. note:: It\u2019s cheap.

#. First comes this.
#. Then comes that.

.. math::
   :label: one

   y = x^2

.. code:: python

   y = x * x

.. list-table::
   :header-rows: 1

   * - Mode
     - Records
   * - ``on``
     - yes
   * - off
     -
"""

MYST = """\
(guide)=
# Guide

% A comment.

Call {meth}`~torch.Tensor.backward` on a *scalar*, e.g. a loss.
`x.grad` then holds $2x$. See [the site](https://example.org/a.B)
and {ref}`this <label>`.

:::{note}
It's cheap.
:::

1. First comes this.
1. Then comes that.

$$y = x^2$$

```python
y = x * x
```

| Mode | Records |
| ---- | ------- |
| `on` | yes     |
| off  |         |
"""


def split(text, suffix=".rst"):
    return checked(split_blocks("guide", parse_page(text, suffix), "guide" + suffix))


def checked(statements):
    return [each for each in statements if each.kind != "excluded"]


def texts(text, suffix=".rst"):
    return [statement.text for statement in split(text, suffix)]


def hashes(text, suffix=".rst"):
    return [statement.hash for statement in split(text, suffix)]


def test_a_page_becomes_rendered_statements_with_their_lines():
    assert [(each.line, each.kind, each.scope, each.text) for each in split(RST)] == [
        (4, "sentence", "", "Call backward() on a scalar, e.g. a loss."),
        (4, "sentence", "", "x.grad then holds 2x."),
        (5, "sentence", "", "See the site and this."),
        (7, "sentence", "", "It\u2019s cheap."),
        (9, "sentence", "item 1", "First comes this."),
        (10, "sentence", "item 2", "Then comes that."),
        (15, "sentence", "", "y = x^2"),
        (19, "example", "", "y = x * x"),
        (24, "cell", "table header", "Mode"),
        (25, "cell", "table header", "Records"),
        (27, "cell", "on / Records", "yes"),
        (28, "cell", "off / Records", ""),
    ]


def test_rst_and_myst_hash_alike():
    assert hashes(MYST, ".md") == hashes(RST)
    assert [each.line for each in split(MYST, ".md")] == [
        6,
        7,
        7,
        11,
        14,
        15,
        17,
        20,
        23,
        23,
        25,
        26,
    ]


def test_no_break_spaces_indent_like_spaces():
    assert hashes(RST.replace(" ", "\xa0")) == hashes(RST)


def test_hashes_stay_as_the_citation_files_have_them():
    assert statement_hash("guide", "", "One  sentence.") == "03f1e493589c"


def test_a_hash_depends_on_document_scope_case_and_every_word():
    variants = [("a", "", "It is."), ("b", "", "It is."), ("a", "x", "It is.")]
    variants += [("a", "", "It is not."), ("a", "", "it is.")]
    assert len({statement_hash(*each) for each in variants}) == len(variants)


def test_swapping_numbered_items_changes_their_hashes():
    assert set(hashes("1. Up.\n2. Down.\n")).isdisjoint(hashes("1. Down.\n2. Up.\n"))


@pytest.mark.parametrize(
    "sentences",
    [
        ["Take it w.r.t. Each input, i.e. All.", "Then stop."],
        ["Use ``a. B`` here.", "``c`` is next."],
        ["Is it 1.5?", "It is!", "nn knows."],
        ["It sums, adds, etc. and ends.", "So do lists, etc.", "Done."],
        ["(It is so.)", "Truly (or not?) it is."],
        ["Do this: 1. Open it.", "2. Close it.", "The answer is 2.", "Good."],
    ],
)
def test_sentences_end_where_a_reader_ends_them(sentences):
    assert texts(" ".join(sentences)) == [each.replace("``", "") for each in sentences]


def test_a_gallery_script_gives_its_text_cells_and_not_its_code():
    script = (
        '"""\nTitle\n=====\nOpening.\n"""\n# A comment.\nx = 1\n\n# %%\n# Second\n# cell.\ny = (\n'
    )
    script += "#" * 30 + "\n# Third.\n\n# Another comment."
    found = [(each.line, each.text) for each in split(script, ".py")]
    assert found == [(4, "Opening."), (10, "Second cell."), (14, "Third.")]


def test_a_google_docstring_is_split_by_parameter():
    text = """scale(x, by=2) -> Tensor

    Scales it.

    Args:
        x (Tensor or tuple(Tensor)): What to scale,
            or :func:`other`: anything.
        by (int, optional): How much. Default: ``2``.
    Returns:
        The product.

    Example::
        >>> scale(1)
        2

    Last words.
    """
    found = checked(split_docstring(Docstring("lib.scale", text, "lib.py", 10)))
    assert [(each.line, each.kind, each.scope, each.text) for each in found] == [
        (10, "signature", "", "scale(x, by=2) -> Tensor"),
        (12, "sentence", "", "Scales it."),
        (15, "signature", "x", "x"),
        (15, "sentence", "x", "What to scale, or other(): anything."),
        (17, "signature", "by", "by=2"),
        (17, "sentence", "by", "How much."),
        (17, "sentence", "by", "Default: 2."),
        (19, "sentence", "returns", "The product."),
        (22, "example", "", ">>> scale(1)\n2"),
        (25, "sentence", "", "Last words."),
    ]


@pytest.mark.parametrize(
    "text",
    ["Hi.\n\n:param int by: How much.", "Hi.\n\nParameters\n----------\nby : int\n  How much."],
)
def test_sphinx_and_numpy_docstrings_name_parameters_too(text):
    found = [
        (each.scope, each.text) for each in checked(split_docstring(Docstring("lib.scale", text)))
    ]
    assert found == [("", "Hi."), ("by", "by"), ("by", "How much.")]


@pytest.mark.parametrize(
    ("suffix", "broken"),
    [
        (".rst", "An ``open literal and *star."),
        (".rst", "+---+\n| a | b |\n+--"),
        (".rst", ".. list-table::\n\n   No list."),
        (".rst", ".. unheard-of:: x\n   :y: z"),
        (".rst", "Title\n==\n    odd\n  indent"),
        (".md", "```python\nnever closed"),
        (".md", "```python\nclosed late\n\nLost?\n\n```python\nx\n```"),
        (".md", ":::{note}\nnever closed"),
        (".md", "<!-- never closed"),
        (".md", "$$ never closed"),
        (".md", "```{list-table}\nNo list.\n```"),
    ],
)
def test_broken_markup_does_not_lose_the_rest(suffix, broken):
    found = texts(f"Before.\n\n{broken}\n\nAfter.\n", suffix)
    assert (found[0], found[-1]) == ("Before.", "After.")
    assert ("Lost?" in found) == ("Lost?" in broken)


def test_a_table_that_cannot_be_parsed_is_still_a_statement():
    assert any("secret" in text for text in texts("+---+\n| secret | b |\n+---+\n"))


@pytest.mark.parametrize(
    ("suffix", "directive"),
    [
        (".rst", ".. include:: {}"),
        (".rst", ".. raw:: html\n   :file: {}"),
        (".rst", ".. csv-table::\n   :file: {}"),
        (".md", "```{{include}} {}\n```"),
        (".md", "```{{eval-rst}}\n.. include:: {}\n```"),
    ],
)
def test_no_directive_opens_a_file(tmp_path, suffix, directive):
    (tmp_path / "other.txt").write_text("Included.\n")
    assert texts(directive.format(tmp_path / "other.txt") + "\n\nOurs.\n", suffix) == ["Ours."]


def test_parsing_leaves_docutils_as_it_was():
    from docutils.core import publish_doctree

    split(RST)
    assert publish_doctree(".. note:: Hi.").children[0].tagname == "note"


@pytest.mark.parametrize("suffix", [".rst", ".md"])
@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a\n\n" * MAX_PAGE, "characters"),
        ("a\n\n" * MAX_LINES, "lines"),
        ("a-" * 2000, "a word of over"),
        ("*a " * MAX_PARAGRAPH, "paragraph at line 1"),
        ("- " * (MAX_NESTING + 1) + "Deep.", "nested"),
        ("- " * 2000 + "Deep.", "nested"),
    ],
    ids=["page", "lines", "word", "paragraph", "nesting", "far-deeper"],
)
def test_text_beyond_a_limit_is_refused(suffix, text, cause):
    with pytest.raises(TooComplex, match=cause):
        split(text, suffix)


@pytest.mark.parametrize("suffix", [".rst", ".md"])
def test_nesting_up_to_the_limit_is_read(suffix):
    assert texts("- " * MAX_NESTING + "Deep.", suffix) == ["Deep."]


WORDS = st.sampled_from(
    [
        "grad",
        "is",
        "not",
        "e.g. this",
        "(so)",
        "``x.y``",
        "``a. B``",
        "*very*",
        "1.5",
        "it's",
        "so,",
    ]
)
SENTENCES = st.builds(
    lambda words, end: " ".join(["The", *words, "leaf"]) + end,
    st.lists(WORDS, max_size=12),
    st.sampled_from(".?!"),
)


@seed(0)
@settings(max_examples=40, deadline=None, database=None)
@given(
    st.lists(SENTENCES, min_size=1, max_size=5), st.integers(12, 90), st.sampled_from(["", "  "])
)
def test_any_wrapping_in_any_markup_gives_the_same_sentences(sentences, width, trailing):
    lines = textwrap.wrap(" ".join(sentences), width)
    page = "".join(f"{line}{trailing}\n" for line in lines)
    gallery = "# %%\n" + textwrap.indent(page, "# ")
    rendered = [each.replace("``", "").replace("*", "") for each in sentences]
    starts = [number for number, line in enumerate(lines, 1) for _ in range(line.count("The"))]
    for text, suffix, offset in ((page, ".rst", 0), (page, ".md", 0), (gallery, ".py", 1)):
        found = [(each.text, each.line - offset) for each in split(text, suffix)]
        assert found == list(zip(rendered, starts, strict=True))


MARKUP = st.sampled_from(
    [
        *(
            "\n",
            "\n\n",
            "   ",
            "- ",
            "1. ",
            "Word. ",
            "`",
            "```",
            ":::",
            "::",
            "*",
            "|",
            "$$",
            "<",
            "\\",
        ),
        *("{note}", "{list-table}", "{eval-rst}", ".. note::", ".. list-table::", ".. math::"),
        *("+--+", "====", "---", ":a:", ">>> ", "Args:", "Example::", "x (y): ", "[1]_", "\t"),
    ]
)


@seed(0)
@settings(max_examples=150, deadline=None, database=None)
@given(st.lists(MARKUP, max_size=25).map("".join))
def test_any_jumble_of_markup_is_read_and_located_within_the_text(text):
    text = f"Opening.\n\n{text}"
    for found in (split(text), split(text, ".md"), split_docstring(Docstring("a.b", text, "f", 1))):
        assert found[0].text == "Opening."
        assert all(1 <= each.line <= text.count("\n") + 2 for each in found)


@pytest.mark.parametrize("piece", ["*a " * 20 + "\n\n", ".. _a: b\n", "- a\n* b\n"])
def test_rst_that_is_broken_throughout_is_refused(piece):
    with pytest.raises(TooComplex, match="mistakes"):
        split(piece * 1000)


def test_a_function_that_an_example_prints_is_no_sentence_but_other_text_there_is():
    example = ">>> print(graph.code)\n\ndef forward(self, a):\n"

    def sentences(body):
        found = split_blocks("f", read_docstring("f", f"\n{example}    {body}\n"), None, False)
        return [each.text for each in found if each.kind == "sentence"]

    assert sentences("return a + 1") == []
    assert "It adds one." in sentences("It adds one.")
