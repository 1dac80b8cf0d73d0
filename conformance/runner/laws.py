"""Generate the inputs of laws with Hypothesis, and shrink one that breaks a law."""

import json
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache
from random import Random
from typing import Any

from hypothesis import Phase, Verbosity, find, settings
from hypothesis import strategies as st
from hypothesis.errors import Flaky, NoSuchExample

EXAMPLES = 25

Inputs = dict[str, Any]

_one_search = threading.Lock()


def _quarters(bits: tuple[bool, ...]) -> float:
    return sum(bit << place for place, bit in enumerate(reversed(bits))) / 4


def _three(element: st.SearchStrategy[Any]) -> st.SearchStrategy[list[Any]]:
    return st.tuples(element, element, element).map(list)


# Numbers are built from booleans. Into any other draw Hypothesis mixes constants from whichever
# modules are loaded, so one seed would give other inputs under pytest than on the command line.
_MAGNITUDE = st.tuples(*[st.booleans()] * 4).map(_quarters)
_NUMBER = st.builds(lambda size, minus: 0.0 - size if minus else size, _MAGNITUDE, st.booleans())
_POSITIVE = _MAGNITUDE.map(lambda size: size + 0.25)
_STRATEGIES: dict[str, st.SearchStrategy[Any]] = {
    "number": _NUMBER,
    "positive": _POSITIVE,
    "vector": _three(_NUMBER),
    "positive-vector": _three(_POSITIVE),
    "mask": _three(st.booleans()),
    "matrix": _three(_three(_NUMBER)),
}


def examples(given: Mapping[str, str], seed: int) -> list[Inputs]:
    """The inputs that `shrink` tries first, so that a worker can take them in one request."""
    with _one_search:
        return _examples(tuple(given.items()), seed)


@cache
def _examples(given: tuple[tuple[str, str], ...], seed: int) -> list[Inputs]:
    tried: list[Inputs] = []

    def note(inputs: Inputs) -> bool:
        tried.append(inputs)
        return False

    _search(dict(given), seed, note)
    return tried


def shrink(given: Mapping[str, str], seed: int, breaks: Callable[[Inputs], bool]) -> Inputs | None:
    remembered = cache(lambda text: breaks(json.loads(text)))
    return _search(given, seed, lambda inputs: remembered(json.dumps(inputs)))


def _search(given: Mapping[str, str], seed: int, wanted: Callable[[Inputs], bool]) -> Inputs | None:
    names = list(given)
    values = st.tuples(*(_STRATEGIES[given[name]] for name in names))
    options = settings(
        max_examples=EXAMPLES,
        database=None,
        deadline=None,
        derandomize=False,
        phases=(Phase.generate, Phase.shrink),
        verbosity=Verbosity.quiet,
    )
    strategy = values.map(lambda drawn: dict(zip(names, drawn, strict=True)))
    with suppress(NoSuchExample, Flaky):
        return find(strategy, wanted, settings=options, random=Random(seed))
    return None
