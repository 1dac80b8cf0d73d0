from types import SimpleNamespace

import pytest

from conformance.probe.programs import run_program


def plain(x=None):
    return x


@pytest.mark.parametrize(
    ("function", "ending"),
    [
        (lambda: None, "unsupported"),
        (lambda x: plain(private=x), "raised"),
        (lambda **options: plain(x=0, **options), "raised"),
    ],
    ids=["unknown to the target", "never passed", "passed twice by the target"],
)
def test_only_a_keyword_that_the_target_does_not_know_is_a_lack(function, ending):
    program = {"definitions": [], "body": "torch.f(x=1)", "tensors": []}
    assert run_program(SimpleNamespace(f=function), program)[0] == ending
