import pytest

from conformance.documents.sources.docstrings import Docstring, split_docstring
from conformance.documents.status.signatures import check_signature, undocumented_parameters

REAL = {"x": None, "flag": "False", "eps": "1e-06", "mode": "'all'", "late": "None", "*rest": None}


def status(text, real=REAL):
    found = split_docstring(Docstring("lib.f", text))
    (statement,) = [each for each in found if each.kind == "signature"]
    return check_signature(statement, real).status


@pytest.mark.parametrize(
    ("entry", "expected"),
    [
        ("x (Tensor): It.", "confirmed"),
        ("*rest: More.", "confirmed"),
        ("flag: Defaults to ``False``.", "confirmed"),
        ("flag: Defaults to false.", "confirmed"),
        ("flag: Defaults to the value of x.", "confirmed"),
        ("eps: Step (default: 0.000001)", "confirmed"),
        ('mode: Default is ``"all"``.', "confirmed"),
        ("late: Default: 'None'.", "confirmed"),
        ("late: Default: True.", "unchecked"),
        ("flags: Misspelt.", "wrong"),
        ("flag: Defaults to ``True``.", "wrong"),
        ("flag: Default: 0.", "wrong"),
        ("flag: Default: None.", "wrong"),
        ("eps: Default: 1e-5.", "wrong"),
        ("mode: Default: 'any'.", "wrong"),
        ("x: Default: None.", "wrong"),
    ],
)
def test_a_documented_parameter_is_compared_with_the_real_one(entry, expected):
    assert status(f"Does it.\n\nArgs:\n    {entry}\n") == expected


@pytest.mark.parametrize(
    ("line", "real", "expected"),
    [
        ("f(x, *, flag=False) -> Tensor", REAL, "confirmed"),
        ("f(x, flag=True) -> Tensor", REAL, "wrong"),
        ("f(y)", REAL, "wrong"),
        ("f(y)", {"**options": None}, "unchecked"),
        ("f(x)", None, "unchecked"),
        ("f(x[, y])", REAL, "unchecked"),
    ],
)
def test_an_opening_signature_line_is_compared_too(line, real, expected):
    assert status(line, real) == expected


def test_a_parameter_that_the_list_leaves_out_is_reported():
    docstring = Docstring("lib.f", "See b.\n\nArgs:\n    a: It.", parameters=dict.fromkeys("ab"))
    assert undocumented_parameters(docstring, split_docstring(docstring)) == ["b"]
