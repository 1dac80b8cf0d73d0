"""Compare documented parameters and defaults with the real signature."""

import ast
import re
from collections.abc import Iterable

from conformance.documents.sources.checkout import parameters_of
from conformance.documents.sources.docstrings import Docstring, Parameters
from conformance.documents.statements import Statement, StatementKind
from conformance.documents.status import Evidence, Status

_IMPLICIT = ("self", "cls", "ctx")
_NOT_LITERAL = object()


def check_signature(statement: Statement, real: Parameters | None) -> Evidence:
    if real is None:
        return Evidence(Status.UNCHECKED, "there is no signature to inspect")
    documented = _documented(statement)
    if documented is None:
        return Evidence(Status.UNCHECKED, "it is not a Python signature")
    checks = [_check(name, default, real) for name, default in documented.items()]
    doubts = (each for s in (Status.WRONG, Status.UNCHECKED) for each in checks if each.status is s)
    return next(doubts, Evidence(Status.CONFIRMED))


def undocumented_parameters(docstring: Docstring, statements: Iterable[Statement]) -> list[str]:
    """Those that its list of parameters lacks or, where it has no list, that it never names."""
    listed = {
        name.lstrip("*")
        for statement in statements
        if statement.kind is StatementKind.SIGNATURE
        for name in _documented(statement) or ()
    }
    named = listed or set(re.findall(r"\w+", docstring.text))
    return [
        name
        for name in docstring.parameters or ()
        if name not in named and name not in _IMPLICIT and not name.startswith(("*", "_"))
    ]


def written(parameters: Parameters) -> list[str]:
    return [name if value is None else f"{name}={value}" for name, value in parameters.items()]


def _documented(statement: Statement) -> Parameters | None:
    if statement.scope:
        name, equals, default = statement.text.partition("=")
        return {name: default if equals else None}
    try:
        (function,) = ast.parse(f"def {statement.text.partition('->')[0]}: pass").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
    if not isinstance(function, ast.FunctionDef):
        return None
    return {
        name: default for name, default in parameters_of(function.args).items() if name[0] != "*"
    }


def _check(name: str, default: str | None, real: Parameters) -> Evidence:
    observed = (f"the signature is ({', '.join(written(real))})",)
    spelling = next((key for key in real if key.lstrip("*") == name.lstrip("*")), None)
    if spelling is None and any(key.startswith("**") for key in real):
        return Evidence(Status.UNCHECKED, f"{name} may be taken from the keyword arguments")
    if spelling is None:
        return Evidence(Status.WRONG, f"there is no parameter {name}", observed=observed)
    actual = real[spelling]
    if default is None or (actual is not None and _is_same(default, actual)):
        return Evidence(Status.CONFIRMED)
    if actual is None:
        return Evidence(Status.WRONG, f"{name} has no default", observed=observed)
    if actual == "None" or _NOT_LITERAL in (_value(actual), _value(default)):
        return Evidence(
            Status.UNCHECKED, f"the default of {name} is {actual}, and may stand for it"
        )
    return Evidence(Status.WRONG, f"the default of {name} is {actual}", observed=observed)


def _is_same(documented: str, actual: str) -> bool:
    ours, theirs = _value(documented), _value(actual)
    if ours is _NOT_LITERAL or isinstance(ours, bool) != isinstance(theirs, bool):
        return documented.casefold() == actual.casefold() or ours == actual
    # Prose sometimes puts quotation marks around a value that is no string.
    return ours in (theirs, actual)


def _value(text: str) -> object:
    try:
        return ast.literal_eval(text.capitalize() if text.isalpha() else text)
    except (SyntaxError, ValueError, TypeError):
        return _NOT_LITERAL
