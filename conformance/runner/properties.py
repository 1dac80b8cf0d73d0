"""With Hypothesis, generate the inputs of properties and shrink one, and draw operators' calls."""

import json
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache, partial
from random import Random
from typing import Any, TypeVar

from hypothesis import Phase, Verbosity, find, settings
from hypothesis import strategies as st
from hypothesis.errors import Flaky, NoSuchExample

EXAMPLES = 25

Inputs = dict[str, Any]
Found = TypeVar("Found")

_one_search = threading.Lock()


# Inputs are built from booleans. Into any other draw Hypothesis mixes constants from whichever
# modules are loaded, so one seed would give other inputs under pytest than on the command line.
Bit = Callable[[], bool]


def _magnitude(bit: Bit) -> float:
    return 2 * bit() + 1 * bit() + 0.5 * bit() + 0.25 * bit()


def _number(bit: Bit) -> float:
    size = _magnitude(bit)
    return 0.0 - size if bit() else size


def _three(element: Callable[[Bit], Any]) -> Callable[[Bit], list[Any]]:
    return lambda bit: [element(bit) for _ in range(3)]


_BUILDERS: dict[str, Callable[[Bit], Any]] = {
    "number": _number,
    "positive": lambda bit: _magnitude(bit) + 0.25,
    "vector": _three(_number),
    "positive-vector": _three(lambda bit: _magnitude(bit) + 0.25),
    "mask": _three(lambda bit: bit()),
    "matrix": _three(_three(_number)),
}


@st.composite
def _inputs(draw: st.DrawFn, given: Mapping[str, str]) -> Inputs:
    bit = partial(draw, st.booleans())
    return {name: _BUILDERS[kind](bit) for name, kind in given.items()}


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


def draws(
    draw: Callable[[str, Callable[[int], int]], str], subject: str, seed: int, count: int
) -> list[str]:
    """The distinct calls that `draw` names, of about `count` tries."""
    found: dict[str, None] = {}

    @st.composite
    def call(choose: st.DrawFn) -> str:
        return draw(subject, lambda limit: choose(_below(limit)))

    def note(name: str) -> bool:
        found[name] = None
        return False

    with _one_search:
        _find(call(), note, f"{seed} {subject}", count)
    return list(found)


@cache
def _below(limit: int) -> st.SearchStrategy[int]:
    return st.sampled_from(range(limit))


def _search(given: Mapping[str, str], seed: int, wanted: Callable[[Inputs], bool]) -> Inputs | None:
    return _find(_inputs(given), wanted, seed, EXAMPLES)


def _find(
    strategy: st.SearchStrategy[Found], wanted: Callable[[Found], bool], seed: int | str, count: int
) -> Found | None:
    options = settings(
        max_examples=count,
        database=None,
        deadline=None,
        derandomize=False,
        phases=(Phase.generate, Phase.shrink),
        verbosity=Verbosity.quiet,
    )
    with suppress(NoSuchExample, Flaky):
        return find(strategy, wanted, settings=options, random=Random(seed))
    return None
