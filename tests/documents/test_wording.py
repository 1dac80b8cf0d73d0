"""Only a change that cannot alter the meaning is harmless."""

import pytest

from conformance.documents.markup.splitting import split_blocks
from conformance.documents.reviews.wording import Vocabulary, is_harmless
from conformance.documents.sources.pages import parse_page

VOCABULARY = Vocabulary(["relu sinc"])


def verdicts(template, old, new):
    """Forwards and backwards."""
    (a,), (b,) = (
        split_blocks("page", parse_page(template.format(each), ".md"), None) for each in (old, new)
    )
    assert a.hash != b.hash
    return {is_harmless(a, b, VOCABULARY), is_harmless(b, a, VOCABULARY)}


@pytest.mark.parametrize(
    ("template", "old", "new"),
    [
        ("The {} is kept.", "gradeint", "gradient"),
        ("It is a {} pass.", "seperate", "separate"),
        ("It {} four.", "givs", "gives"),
        ("It is {} kept.", "nto", "not"),
        ("It keeps {} graph.", "teh", "the"),
        ("It keeps {} graph.", "the the", "the"),
        ("It keeps {} input.", "a", "an"),
        ("It keeps {}graph.", "", "the "),
        ("{} is kept.", "Graph", "The graph"),
        ("{} is kept.", "it", "It"),
        ("It is {} rule.", "pytorch", "PyTorch"),
        ("It is kept{}", "", "."),
        ("If it is a leaf{} it is kept.", "", ","),
        ("It is done {}.", "in place", "in-place"),
        ("Call {} first.", "`backward`", "{func}`backward`"),
        ("It {} kept.", "isn't", "is not"),
        ("It {} be kept.", "can not", "cannot"),
    ],
)
def test_a_typo_a_mark_an_article_or_markup_is_harmless(template, old, new):
    assert verdicts(template, old, new) == {True}


@pytest.mark.parametrize(
    ("template", "old", "new"),
    [
        *(
            ("It is {} here.", *pair.split("/"))
            for pair in [
                *("now/not", "min/max", "int/uint", "row/rows", "all/some", "may/must", "or/nor"),
                *("noe/not", "tan/tanh", "float/cfloat", "sine/sinc", "rely/relu", "jvp/vjp"),
                *(
                    "enabled/unabled",
                    "symmetric/asymmetric",
                    "a symmetric/asymmetric",
                    "kept/not kept",
                ),
                *(
                    "1/2",
                    "1e-6/1e-5",
                    "1.0/10",
                    "1,000/1.000",
                    "-1/1",
                    "float32/float64",
                    "two/too",
                ),
                *("x < y/x > y", "x - y/y - x", "x-y/x y", "x/X", "none/None", "(3,)/(3)"),
                *("few/a few", "a subgradient/the subgradient", "kept/only kept", "not/not not"),
                *("`weigth`/`weight`", "`input`/`Input`", "`f(a, b)`/`f(a b)`", "`a` b/b"),
                *("$a x$/$x$", "keep_graph/keep_grahp", "is/isn't", "can/can't", "leaf/non-leaf"),
                *("input of output/output of input", "in dependent/independent"),
            ]
        ),
        ("It is {} here.", "unscales", "unscaled"),
        ("{} is kept.", "x", "X"),
        ("If not{} the flag is kept.", " set,", ", set"),
        ("If it is set{} go.", " twice,", ", twice"),
        ("No{} gradients are kept.", "", ","),
        ("Tensors{} which are leaves keep it.", "", ","),
        ("It keeps {} gradeint.", "no", "the"),
        ("It is kept{}", ".", "?"),
    ],
)
def test_any_other_change_may_be_one_of_meaning(template, old, new):
    assert verdicts(template, old, new) == {False}
