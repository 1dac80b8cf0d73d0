"""Recognise a kink or a step at the user's point, and make other points from it."""

import math
from collections.abc import Iterator
from operator import add, ne

from conformance.laws import KINK, Call, Miss, Oracle, Subject
from conformance.laws.packed import (
    between,
    count,
    finite_size,
    is_not_finite,
    largest_of,
    mapped,
    replaced,
    total,
)
from conformance.laws.slopes import Estimate
from conformance.laws.vectors import Slot, Vector, a_few, size_of

_MOST_DWARFED = 9
_MOST_AT_A_KINK = 6  # Elements. The one-sided slopes take a dozen calls for each pair of them.


def span_of(slots: list[Slot], index: int) -> tuple[int, int]:
    start = sum(slot.size for slot in slots[:index])
    return start, start + slots[index].size


def place_of(miss: Miss, call: Call) -> int:
    index = call.names.index(miss.tensor)
    slot = call.inputs[index]
    own = sum(n * size_of(slot.shape[axis + 1 :]) for axis, n in enumerate(miss.element))
    return span_of(call.inputs, index)[0] + own * (1 + slot.is_complex) + miss.is_imaginary


def one_hot(like: Vector, place: int, size: float = 1.0) -> Vector:
    return between(mapped(lambda each: 0 * finite_size(each) + size, like), place, place + 1)


def is_linear(oracle: Oracle, miss: Miss) -> bool:
    """In the wrong element. Equal slopes on both sides are not enough: a tied median has them."""
    call = oracle.call
    own = one_hot(call.x, place_of(miss, call), 3.0)
    rest, alone = oracle.tangent(call.u), oracle.tangent(own)
    if rest is None or alone is None:
        return True  # The miss has had its second opinion, and nothing speaks against it.
    for sign in (1.0, -1.0):
        due = Estimate(
            moved(rest.values, alone.values, sign), mapped(add, rest.bounds, alone.bounds)
        )
        both = oracle.tangent(moved(call.u, own, sign))
        if both is not None and not due.agrees_with(both):
            return False
    return True


def nearby(call: Call) -> Subject:
    """Without ties and zeros. If that leaves the domain, as of a probability, it moves inwards."""
    sizes = mapped(lambda x: replaced(finite_size(x), x == 0, 1.0), call.x)
    moves = mapped(lambda size, u, v: 0.03 * size * (u + v / math.pi), sizes, call.u, call.v)
    inwards = mapped(
        lambda move, x: abs(move) - 2 * replaced(abs(move), x < 0.5, 0.0), moves, call.x
    )
    for move in (moves, inwards):
        x = mapped(add, call.x, move)
        values = values_at(call, x)
        if values is not None and count(is_not_finite, values) <= count(is_not_finite, call.y):
            return call.subject_at(x)
    return call.subject


def values_at(call: Call, x: Vector) -> Vector | None:
    """None outside the domain."""
    try:
        found = call.values(x)
    except Exception:
        return None
    return found if len(found) == len(call.y) else None


def as_a_kink(call: Call) -> Subject | None:
    """For the law of subgradients, if it is small enough."""
    subject = call.subject
    sizes = (size_of(each.shape) for each in subject.inputs)
    is_small = max(len(call.x), len(call.y)) <= _MOST_AT_A_KINK and sum(sizes) <= 1000
    if not (is_small and call.is_double) or subject.is_complex or count(is_not_finite, call.y):
        return None
    inputs = tuple(each._replace(values=tuple(each.values)) for each in subject.inputs)
    return subject._replace(inputs=inputs, kind=KINK)


def is_taken_as_symmetric(oracle: Oracle, miss: Miss) -> bool:
    """The matrix is, and either its gradient is too or the call reads only one side of the miss."""
    call = oracle.call
    index = call.names.index(miss.tensor)
    shape = call.inputs[index].shape

    def is_symmetric(values: Vector) -> bool:
        matrix = call.tensors(values, call.inputs)[index]
        return bool((matrix - matrix.mH).abs().max() < 1e-5 * matrix.abs().max())

    if len(shape) < 2 or not 1 < shape[-1] == shape[-2] or not is_symmetric(call.x):
        return False
    *batch, row, column = miss.element
    sides = (miss, miss._replace(element=(*batch, column, row)))
    values = (
        values_at(call, moved(call.x, one_hot(call.x, place_of(s, call)), 1e-4)) for s in sides
    )
    is_unread = [each is not None and not count(ne, each, call.y) for each in values]
    return is_unread[0] != is_unread[1] or is_symmetric(call.gradient())


def dwarfed(call: Call) -> Iterator[Subject]:
    """For each input whose gradient the others would drown, the subject in which only it varies."""
    own = call.gradient()
    sizes = [largest_of(own[slice(*span_of(call.inputs, n))]) for n in range(len(call.inputs))]
    small = [name for name, size in zip(call.names, sizes, strict=True) if size < 1e-3 * max(sizes)]
    for name in a_few(small, _MOST_DWARFED):
        inputs = tuple(each._replace(varies=each.name == name) for each in call.subject.inputs)
        yield call.subject._replace(inputs=inputs)


def is_step_in(call: Call, index: int) -> bool:
    """Some output is flat in that input wherever one looks, jumps, and still has a gradient."""
    start, end = span_of(call.inputs, index)
    along = call.within(call.u, index)
    size = max(1.0, total(mapped(finite_size, call.x[start:end])) / max(1, end - start))
    step, pairs = 1e-8 if call.is_double else 1e-5, []
    for far in (0.013, 1.1, -1.1, 8.3, -8.3):
        points = (moved(call.x, along, size * (far + more)) for more in (0.0, step))
        here, beside = (values_at(call, x) for x in points)
        if here is not None and beside is not None and not count(is_not_finite, here):
            pairs.append((here, beside))
    for output in range(len(call.outputs)):
        own = slice(*span_of(call.outputs, output))
        is_flat = all(50 * count(ne, a[own], b[own]) <= own.stop - own.start for a, b in pairs)
        if is_flat and any(count(ne, here[own], call.y[own]) for here, _ in pairs):
            gradient = call.gradient(weights=between(call.weights, own.start, own.stop))
            if count(lambda each: each != 0, gradient[start:end]):
                return True
    return False


def moved(x: Vector, direction: Vector, step: float) -> Vector:
    return mapped(lambda each, d: each + step * d, x, direction)
