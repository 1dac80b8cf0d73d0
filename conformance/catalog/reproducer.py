"""Turn a claim into a standalone script that prints what it observes."""

import ast
import re

from conformance.catalog.claims import Claim
from conformance.catalog.source import Part, SpecFile
from conformance.results import Basis, ClaimInfo

_HELPERS = {
    "as_lists": '''\
def as_lists(value):
    """Tensors as lists: repr() can change what autograd does next."""
    if isinstance(value, (list, tuple)):
        return [as_lists(item) for item in value]
    return value.tolist() if hasattr(value, "tolist") else value''',
    "observe": """\
def observe(label, value):
    print(f"{{label}}: observed", as_lists(value))""",
    "raises": """\
@contextlib.contextmanager
def raises(expected, like=None):
    observed = "no exception"
    try:
        yield
    except Exception as error:
        observed = repr(error)
    print("observed", observed, "{word}", expected)""",
    "warns": """\
@contextlib.contextmanager
def warns(expected, like=None):
    getattr(torch, "set_warn_always", bool)(True)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        yield
    print("observed", [each.message for each in caught], "{word}", expected)""",
    "compiled": """\
def compiled(torch, backend):
    if backend is None:
        return lambda region: region
    torch._dynamo.reset()
    return lambda region: torch.compile(region, backend=backend, fullgraph=True)""",
}
_EACH_CASE = """\
for case, arguments in cases.items():
    print("case", case)
    {name}(torch, **arguments)"""
_HELPER_IMPORTS = {"raises": ["contextlib"], "warns": ["contextlib", "warnings"]}
_COMPILING = "conformance.probe.compiling"

Position = tuple[int, int]


def describe(claim: Claim, basis: Basis | None, script: str | None = None) -> ClaimInfo:
    script = reproducer(claim, basis) if script is None else script
    place = (claim.file.name, claim.line)
    return ClaimInfo(claim.statement, claim.docs, *place, claim.source, script, basis)


def reproducer(claim: Claim, basis: Basis | None) -> str:
    word = ClaimInfo(basis=basis).expected
    parts = claim.file.dependencies(claim.part)
    imports = [p for p in parts if isinstance(p.node, ast.Import | ast.ImportFrom)]
    code = [part for part in parts if part not in imports] + [claim.part]
    body = [_rewritten(claim.file, part, word) for part in code]
    used = {name for part in code for name, _, _ in part.observers}
    used |= {"compiled" for part in imports if getattr(part.node, "module", None) == _COMPILING}
    used |= {"observe", "expect"} if any("observe" in part.uses for part in code) else set()
    helpers = [name for name in _HELPERS if name.replace("as_lists", "expect") in used]
    header = [
        f"# {claim.id}",
        "from __future__ import annotations\n",
        *sorted(
            {f"import {module}" for name in helpers for module in _HELPER_IMPORTS.get(name, ())}
            | {claim.file.text_of(part) for part in imports if not _is_ours(part)}
        ),
        "import torch",
        *(["import torch.utils.checkpoint"] if "torch.utils" in claim.source else []),
    ]
    if claim.has_helpers:
        header.insert(1, f"# It imports modules beside {claim.file.name}: run it in that package.")
    sections = [
        "\n".join(header),
        *(_HELPERS[name].format(word=word) for name in helpers),
        *body,
        _calls(claim),
    ]
    return "\n\n\n".join(sections) + "\n"


def _is_ours(part: Part) -> bool:
    return getattr(part.node, "module", None) in ("conformance", _COMPILING, "__future__")


def _claim_decorator(part: Part) -> ast.Call | None:
    calls = [d for d in getattr(part.node, "decorator_list", []) if isinstance(d, ast.Call)]
    return next((call for call in calls if ast.unparse(call.func).endswith("claim")), None)


def _calls(claim: Claim) -> str:
    name = getattr(claim.part.node, "name", "check")
    decorator = _claim_decorator(claim.part)
    keywords = decorator.keywords if decorator else []
    cases = next((each.value for each in keywords if each.arg == "cases"), None)
    device = ['torch.set_default_device("cuda")'] if claim.needs == "cuda" else []
    if cases is None:
        return "\n".join([*device, f"{name}(torch)"])
    table = _segment(claim.file, cases).replace("\n    ", "\n")
    loop = _EACH_CASE.format(name=name)
    return "\n".join(
        [*device, f"cases = ({table})" if table[0] != "{" else f"cases = {table}", loop]
    )


def _rewritten(file: SpecFile, part: Part, word: str) -> str:
    """The part's own text, comments included, with each expect turned into print."""
    decorator = _claim_decorator(part)
    position = ((decorator.end_lineno or 0) + 1 if decorator else part.first_line, 0)
    calls = [(call, seen) for name, call, seen in part.observers if name == "expect"]
    pieces = []
    for call, observed in sorted(calls, key=lambda pair: _start(pair[0])):
        if _start(call) < position or not isinstance(observed, ast.expr):
            continue
        documented = [*call.args, *(k.value for k in call.keywords if k.arg == "documented")][-1]
        label = file.label("expect", call.lineno) + ": observed"
        values = [_segment(file, value) for value in (observed, documented)]
        pieces += [
            _between(file, position, _start(call)),
            f'print({label!r}, as_lists({values[0]}), "{word}", {values[1]})',
        ]
        position = _end(call)
    pieces.append(_between(file, position, _end(part.node)))
    return re.sub(r"(?<=\w): Torch\b", "", "".join(pieces))


def _start(node: ast.expr) -> Position:
    return node.lineno, node.col_offset


def _end(node: ast.expr | ast.stmt) -> Position:
    return node.end_lineno or node.lineno, node.end_col_offset or 0


def _segment(file: SpecFile, node: ast.expr) -> str:
    return _between(file, _start(node), _end(node))


def _between(file: SpecFile, start: Position, end: Position) -> str:
    lines = [line.encode() for line in file.lines[start[0] - 1 : end[0]]]  # Columns count bytes.
    lines[-1] = lines[-1][: end[1]]
    lines[0] = lines[0][start[1] :]
    return b"\n".join(lines).decode()
