"""Run a behaviour inside features, or write the script that does."""

from __future__ import annotations
import __future__

import ast
import copy
from pathlib import Path
from typing import Any, Sequence

from conformance import Torch, expect
from conformance.probe.borrowing import borrowed

from . import _features
from ._behaviours import Behaviour, SpecFile
from ._features import Feature
from ._table import FEATURES


def run_inside(torch: Torch, behaviour: Behaviour, names: Sequence[str]) -> None:
    source, features = behaviour.source, [Feature(torch)]
    for name in reversed(names):
        features.insert(0, FEATURES[name].kind(torch, features[0]))
    module = ast.parse("")
    module.body = [source.rewritten.function]
    flags = __future__.annotations.compiler_flag
    namespace = {**source.declaration.check.__globals__, "together": features[0]}
    exec(compile(module, str(source.file.path), "exec", flags), namespace)
    check = namespace[source.rewritten.function.name]
    with borrowed(str(source.file.path)):
        features[0].run(lambda: check(torch, **copy.deepcopy(dict(behaviour.arguments))))
    for name, feature in zip(names, features):
        expect(feature.took_part, True, label=f"{name} took part")


def script(behaviour: Behaviour, names: Sequence[str]) -> str:
    """It lacks only the stand-ins for `expect` and the like, which the host adds."""
    source = behaviour.source
    function = source.rewritten.function
    needed = [each for each in source.file.needed_by(function.name) if each is not function]
    kinds = [FEATURES[name].kind.__name__ for name in names]
    inside = "Feature(torch)"
    for kind in reversed(kinds):
        inside = f"{kind}(torch, {inside})"
    features = SpecFile(Path(_features.__file__))
    used = {each for kind in ("Feature", *kinds) for each in features.needed_by(kind)}
    parts = [
        *(features.texts[each] for each in features.statements if each in used),
        *(source.file.texts[each] for each in needed),
        _unparsed(function),
        f"together = {inside}\ntogether.run(lambda: {function.name}(torch{_arguments(behaviour)}))",
    ]
    return "\n\n\n".join(each for each in parts if not each.startswith("from conformance")) + "\n"


def _arguments(behaviour: Behaviour) -> str:
    table = behaviour.source.rewritten.cases
    case = behaviour.name.partition(":")[2]
    return f", **copy.deepcopy(({_unparsed(table)})[{case!r}])" if table and case else ""


def _unparsed(node: Any) -> str:
    if not hasattr(ast, "unparse"):
        raise NotImplementedError("this script can be written only by Python 3.9 or later")
    return ast.unparse(node)
