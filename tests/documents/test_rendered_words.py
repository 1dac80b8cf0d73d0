"""Every word that a reader sees lands in a statement, or in an exclusion that has a name."""

import itertools
import re
import textwrap

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from conformance.documents.markup.splitting import split_blocks
from conformance.documents.sources.docstrings import Docstring, split_docstring
from conformance.documents.sources.pages import parse_page

# W is a word that must land in a statement. X is one that may be excluded.
RST = [
    "W *W* ``W`` `W <https://example.org>`_ :ref:`W <label>`.",
    ".. note:: W\n   W",
    ".. epigraph:: W",
    ".. highlights:: W\n\n   W",
    ".. Unheard-Of:: W\n   :title: W\n   :class: X\n\n   W",
    ".. note::\n\n   :W: W",
    ".. tab:: W\n\n   W",
    ".. |X| replace:: W",
    ".. figure:: X.png\n   :alt: X\n\n   W",
    ".. code-block:: X\n   :caption: W\n\n   W",
    ".. parsed-literal:: W",
    ".. deprecated:: X W",
    ".. raw:: html\n\n   <b>W</b> W < W and W > W",
    ".. toctree::\n   :caption: W\n\n   X <page>",
    ".. table:: W\n\n   === ===\n   a   b\n   === ===",
    ".. list-table:: W\n\n   * - W\n     - W\n   * - W\n     - W",
    '.. csv-table:: W\n   :header: "W", W\n\n   W, "W, W"\n   W',
    ":W: W",
    "W : W\n   W",
    ".. [#] W",
    "| W\n| W",
    "W::\n\n   W",
    "-a W  W",
]
MYST = [
    "W *W* `W` [W](https://example.org) {ref}`W <label>` ![X](a.png).",
    "```{Warning} W\n```",
    ":::{card} W\nW\n:::",
    ":::{tab-item} W\n:sync: X\nW\n:::",
    "```{figure} X.png\n---\nalt: X\n---\nW\n```",
    "```{code-block} X\n:caption: W\nW\n```",
    "```{csv-table} W\n:header: W, W\nW, W\n```",
    "```{list-table} W\n* - W\n  - W\n* - W\n  - W\n```",
    "```{eval-rst}\n.. epigraph:: W\n```",
    "[^X]: W",
    "[^X]: W W.",
    "<div>W < W and W > W</div>",
    "<details><summary>W</summary>\nW\n</details>",
    "| W | W |\n|-|-|\n| W | W |",
    "W\n: W",
    "> W",
    "$$W$$",
]
NESTINGS = {
    ".rst": [lambda text: text, lambda text: ".. tip::\n\n" + textwrap.indent(text, "   ")],
    ".md": [lambda text: text, lambda text: f"::::{{tip}}\n{text}\n::::"],
}


def numbered(template):
    numbers = itertools.count()
    return re.sub(r"\b[WX]\b", lambda mark: f"{mark[0]}{next(numbers)}z", template)


def lost(text, found):
    stated = " ".join(f"{s.scope} {s.text}" for s in found if s.kind != "excluded")
    excluded = " ".join(s.text for s in found if s.kind == "excluded" and s.scope)
    visible = re.sub(r"\[\^X\d+z\]", "", text)
    words = re.findall(r"[WX]\d+z", visible)
    return [w for w in words if w not in stated and not (w[0] == "X" and w in excluded)]


def split(text, suffix):
    return split_blocks("guide", parse_page(text, suffix), None)


@pytest.mark.parametrize(
    ("suffix", "piece"), [*((".rst", each) for each in RST), *((".md", each) for each in MYST)]
)
def test_no_construct_hides_a_word(suffix, piece):
    text = numbered(piece)
    assert lost(text, split(text, suffix)) == []


@seed(0)
@settings(max_examples=60, deadline=None, database=None)
@given(st.data(), st.sampled_from([".rst", ".md", ".py", "docstring"]))
def test_no_combination_of_constructs_hides_a_word(data, form):
    markup = ".md" if form == ".md" else ".rst"
    piece = st.sampled_from(MYST if form == ".md" else RST)
    nested = st.builds(lambda nest, text: nest(text), st.sampled_from(NESTINGS[markup]), piece)
    pieces = data.draw(st.lists(nested, min_size=1, max_size=6))
    text = numbered("\n\n".join(["X\n========", *pieces]))
    if form == "docstring":
        text += "\n\nArgs:\n    x (X900z): W901z\n\n:param X902z y: W903z\n"
        found = split_docstring(Docstring("lib.f", f"Summary.\n\n{text}"))
    elif form == ".py":
        text = "# %%\n" + textwrap.indent(text, "# ", lambda _: True) + "\n\nX900z = 1\n"
        found = split(text, form)
    else:
        found = split(text, form)
    assert lost(text, found) == []


@pytest.mark.parametrize(
    ("suffix", "page"),
    [
        (".rst", "It is |a| so, |b|.\n\n.. |a| replace:: {}\n.. |b| replace:: {}"),
        (".md", "---\nmyst:\n  substitutions:\n    a: {}\n    b: {}\n---\nIt is {{{{ a }}}} so."),
    ],
)
def test_a_changed_or_swapped_substitution_is_a_new_statement(suffix, page):
    pairs = [("always", "never"), ("never", "never"), ("never", "always")]
    found = ([s for s in split(page.format(*pair), suffix) if s.needs_review] for pair in pairs)
    assert len({frozenset(each.hash for each in own) for own in found}) == 3


def cells(text, suffix=".rst"):
    return {s.scope: s.text for s in split(text, suffix) if s.place}


def test_a_cell_that_spans_stands_in_each_of_its_rows_and_columns():
    table = """
        +-----+-----------+
        |     | On        |
        | Row +-----+-----+
        |     | CPU | GPU |
        +=====+=====+=====+
        | a   |     | one |
        +-----+ all +-----+
        | b   |     | two |
        +-----+-----+-----+
        | c   | both      |
        +-----+-----------+
    """
    assert cells(textwrap.dedent(table)) == {
        "a / On, CPU": "all",
        "a / On, GPU": "one",
        "b / On, CPU": "all",
        "b / On, GPU": "two",
        "c / On, CPU": "both",
        "c / On, GPU": "both",
    }


def test_a_csv_table_has_the_cells_of_any_other_table():
    expected = cells("Mode | Records\n-|-\non | yes, all", ".md")
    assert cells('.. csv-table::\n   :header: Mode, Records\n\n   ``on``, "yes, all"') == expected
    assert cells('```{csv-table}\nMode, Records\non, "yes, all"\n```', ".md") == expected
