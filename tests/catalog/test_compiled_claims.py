"""A user's own claim about a compiled region."""

from unittest import mock

import pytest

from conformance.catalog.claims import load_claims
from conformance.catalog.reproducer import reproducer
from conformance.catalog.roles import Roles
from conformance.results import Role

SPEC = '''
from conformance import claim, observe
{imported}

@claim("mine.region", cases={{"eager": {{"backend": None}}, "traced": {{"backend": "aot_eager"}}}})
def region(torch, backend):
    """A region."""
    observe("y", {name}(torch, backend)(abs)(-2))
'''


@pytest.mark.parametrize(
    ("imported", "name"),
    [
        ("from conformance import compiled", "compiled"),
        ("from conformance import compiled as traced", "traced"),
        ("import conformance", "conformance.compiled"),
    ],
)
def test_a_reproducer_calls_plain_torch_compile_under_any_spelling(tmp_path, imported, name):
    path = tmp_path / "mine.py"
    path.write_text(SPEC.format(imported=imported, name=name))
    (claim,) = load_claims(path, "mine.py", Roles(Role(is_own=True)))
    torch = mock.Mock(compile=mock.Mock(side_effect=lambda region, **_: region))
    with mock.patch.dict("sys.modules", torch=torch, conformance=None):
        exec(reproducer(claim, None), {})
    torch.compile.assert_called_once_with(abs, backend="aot_eager", fullgraph=True)
