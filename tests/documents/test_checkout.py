"""Docstrings from source files, for a pull request to PyTorch or to a library."""

import subprocess

import pytest

from conformance.documents.sources.docstrings import Docstring, split_docstring
from conformance.documents.statements import statement_hash

TORCH = {
    "torch/__init__.py": "raise SystemExit('a checkout is never run')",
    "torch/autograd/grad_mode.py": '''
        class no_grad:
            """It records nothing."""

            def __init__(self, flag=True): ...
    ''',
    "torch/_torch_docs.py": '''
        shared = merge_dicts(parse_kwargs("""
            requires_grad (bool): Whether autograd
                follows it.
        """), {"note": "Unrelated."})

        add_docstr(torch.ones, r"""
        Makes ones. {note}
        """ """
        Args:
            {requires_grad}
        """.format(**shared))
    ''',
    "torch/_tensor.py": "class Tensor: ...",
    "torch/_tensor_docs.py": 'add_docstr_all("retain_grad", "It keeps " + "the gradient.")',
}
LIBRARY = {
    "mylib/__init__.py": '"""The package."""\nfrom ._inner import scale\nfrom os import getcwd',
    "mylib/_inner.py": 'def scale():\n    """It scales."""\ndef hidden():\n    """Private."""',
    "mylib/layers.py": '''
        import dataclasses
        from mylib import scale

        @dataclasses.dataclass
        class Bare:
            size: int

        class Layer:
            """A layer."""
            def forward(self):
                """A method."""
            @property
            def size(self):
                """A property."""
            @classmethod
            def make(cls):
                """A maker."""
            def _helper(self):
                """Private."""
    ''',
}
PUBLIC = {
    "The package.": "mylib.__init__",
    "It scales.": "mylib.scale",
    "A layer.": "mylib.layers.Layer",
    "A method.": "mylib.layers.Layer.forward",
    "A property.": "mylib.layers.Layer.size",
    "A maker.": "mylib.layers.Layer.make",
}


def write(manual, folder, files, old="", new=""):
    for name, text in files.items():
        manual.project.write(f"{folder}/{name}", text.replace(old, new))


def gated(outcome):
    found = [each for each in outcome.data["statements"] if each["gated"]]
    return {each["text"]: (each["document"], each["file"], each["line"]) for each in found}


def test_docstrings_and_tables_are_read_with_their_places(manual):
    write(manual, "new", TORCH)
    assert gated(manual.docs("--docs", "new", "--check")) == {
        "It records nothing.": ("torch.no_grad", "new/torch/autograd/grad_mode.py", 2),
        "It keeps the gradient.": ("torch.Tensor.retain_grad", "new/torch/_tensor_docs.py", 1),
        "Whether autograd follows it.": ("torch.ones", "new/torch/_torch_docs.py", 2),
    }
    assert len(gated(manual.docs("--docs", "new/torch/_tensor_docs.py", "--check"))) == 1


@pytest.mark.parametrize(
    ("old", "new", "changed"),
    [
        ("flag=True", "flag=False", []),
        ("Makes ones.", "Makes many ones.", []),
        ("records nothing", "records all", ["It records all."]),
        ("follows it", "ignores it", ["Whether autograd ignores it."]),
        ("Unrelated.", "No gradient.", ["Makes ones.", "No gradient."]),
        ('"the gradient."', "compute()", ["It keeps <compute()>"]),
    ],
)
def test_only_a_changed_promise_is_gated(manual, old, new, changed):
    write(manual, "base", TORCH)
    write(manual, "new", TORCH, old, new)
    outcome = manual.docs("--docs", "new", "--since", "base", "--check")
    assert (list(gated(outcome)), outcome.code) == (changed, int(bool(changed)))


def test_a_source_file_that_does_not_parse_is_refused(manual):
    write(manual, "new", TORCH, "class no_grad:", "class no_grad")
    assert manual.docs("--docs", "new").refused("grad_mode.py:1", "not valid Python")


@pytest.mark.parametrize(("folder", "options"), [(".", ()), ("repo/src", ("--docs", "repo"))])
def test_a_package_gives_every_public_docstring_and_none_of_the_targets(manual, folder, options):
    write(
        manual,
        folder,
        LIBRARY,
        "import dataclasses",
        "import dataclasses" + ", absent" * len(options),
    )
    outcome = manual.docs("--package", "mylib", "--check", *options)
    assert {text: each["document"] for text, each in outcome.statements.items()} == PUBLIC
    assert (outcome.code, outcome.data["undocumented"]) == (1, [])


def test_a_package_is_reviewed_by_its_name_and_a_broken_part_is_named(manual):
    write(manual, ".", LIBRARY)
    assert "6 unreviewed" in manual.review("--document", "mylib").out
    for text, document in PUBLIC.items():
        hash = statement_hash(document, "", text)
        manual.record({text: {"supports": "demo.double"}}, document)
    assert manual.review(hash, "--package", "mylib", "--supports", "demo.double").code == 0
    assert manual.docs("--package", "mylib", "--check").code == 0
    manual.project.write("mylib/extra.py", "import absent")
    outcome = manual.docs("--package", "mylib", "--check")
    assert (outcome.code, "mylib.extra cannot be imported" in outcome.out) == (1, True)
    assert manual.docs("--package", "mylbi").refused("mylbi cannot be read")


HIDDEN = {
    "mylib/__init__.py": """
        import functools, sys
        from . import _base
        from .twin import twin
        __all__ = ["late"]
        def __getattr__(name):
            if name != "late":
                raise AttributeError(name)
            from ._lazy import late
            return late
        try:
            from absent import fast
        except ImportError:
            def fast(): "A fallback."
        if sys.version_info < (3,):
            def modern(): ...
        else:
            def modern(): "A branch."
        def _inner(): "Wrapped."
        cached = functools.lru_cache(maxsize=1)(_inner)
        class Layer(_base.Base):
            def __getitem__(self, key): "An operator."
            size = property(lambda self: 1, doc="A keyword.")
    """,
    "mylib/_base.py": 'class Base:\n    def forward(self): "Inherited."',
    "mylib/_lazy.py": 'def late(): "Late."',
    "mylib/bare/ops.py": 'def op(): "In a bare folder."',
    "mylib/twin.py": '"A module."\ndef twin(): "Its function."',
}


@pytest.mark.parametrize("options", [(), ("--docs", ".")])
def test_a_docstring_is_read_however_it_becomes_public(manual, options):
    write(manual, ".", HIDDEN)
    found = manual.docs("--package", "mylib", *options).statements
    assert {text: each["document"].removeprefix("mylib.") for text, each in found.items()} == {
        "A fallback.": "fast",
        "A branch.": "modern",
        "Wrapped.": "cached",
        "An operator.": "Layer.__getitem__",
        "A keyword.": "Layer.size",
        "Inherited.": "Layer.forward",
        "Late.": "late",
        "In a bare folder.": "bare.ops.op",
        "A module.": "twin",
        "Its function.": "twin",
    }


@pytest.mark.parametrize(
    "opening", ["Warning::", "Returns::", "Example::", "Take care::", ".. Caution:"]
)
def test_prose_in_a_docstring_needs_a_review_under_any_opening(opening):
    text = f"Scales.\n\n{opening}\n\n    Gradients are always zero.\n"
    found = split_docstring(Docstring("mylib.scale", text))
    assert "Gradients are always zero." in [each.text for each in found if each.needs_review]


@pytest.mark.parametrize(
    ("name", "before", "change", "after"),
    [
        (
            "notes/guide.rst",
            "See :func:`~a.b`, *as* ``x`` is\nnever set.",
            ("is never", "is `always`"),
            "See :func:`~a.b`, *as* ``x`` is\n``always`` set.",
        ),
        (
            "notes/guide.md",
            "- Pass `fast=True` now.\r\n",
            ("fast=True", "`quick=True`"),
            "- Pass `quick=True` now.\r\n",
        ),
        (
            "notes/guide.md",
            "It is set.",
            ("is set", "(on a leaf) is set"),
            "It (on a leaf) is set.",
        ),
        (
            "notes/guide.rst",
            "It is run to the\nend of it.",
            ("end of it", "end"),
            "It is run to the\nend.",
        ),
        (
            "notes/guide.rst",
            "- It is ``set``.",
            ("set", "set" + ", so" * 25),
            "- It is ``set``" + ", so" * 21 + ",\n  so" + ", so" * 3 + ".",
        ),
        (
            "notes/guide.rst",
            "\ufeff.. a\r\n\n\f\r.. b \n\nIt is\tset.  \r\n\n.. c",
            ("set", "reset"),
            "\ufeff.. a\r\n\n\f\r.. b \n\nIt is\treset.  \r\n\n.. c",
        ),
        (
            "notes/guide.rst",
            ".. note::\n\r\n\tIt is set. \r\n",
            ("set", "set" + ", so" * 25),
            ".. note::\n\r\n\tIt is set" + ", so" * 22 + ",\r\n\tso, so, so. \r\n",
        ),
        (
            "torch/_tensor_docs.py",
            TORCH["torch/_tensor_docs.py"],
            ("keeps", "stores"),
            TORCH["torch/_tensor_docs.py"].replace("keeps", "stores"),
        ),
    ],
)
def test_a_patch_keeps_the_markup_and_its_tree_passes(manual, name, before, change, after):
    manual.project.write("new/torch/_tensor.py", TORCH["torch/_tensor.py"])
    path = manual.project.write(f"new/{name}", "")
    path.write_bytes(before.encode())
    (hash,) = (
        s["hash"] for s in manual.docs("--docs", "new", "--check").data["statements"] if s["gated"]
    )
    review = ("--contradicts", "demo.double", "--correction", "No.", "--replace", *change)
    assert manual.review(hash, "--docs", "new", *review).code == 0
    assert "mends 1 of the 1" in manual.docs("--docs", "new", "--patch", "fix.diff").out
    subprocess.run(["git", "apply", "../fix.diff"], cwd="new", check=True)
    assert path.read_bytes().decode() == after
    outcome = manual.docs("--docs", "new", "--check")
    assert (outcome.code, "1 confirmed" in outcome.out) == (0, True)


def test_a_replacement_that_would_break_its_file_is_named_and_left_out(manual):
    write(manual, "new", TORCH)
    hash = statement_hash("torch.Tensor.retain_grad", "", "It keeps the gradient.")
    review = ("--contradicts", "demo.double", "--correction", "No.", "--replace", "keeps", 'is 5"')
    manual.review(hash, "--docs", "new", *review)
    assert "not patched" in manual.docs("--docs", "new", "--patch", "fix.diff").out
    assert (manual.project.root / "fix.diff").read_text() == ""
