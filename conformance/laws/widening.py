"""Lengthen the rows of a small call, so that they fill a kernel's vectors and leave a tail."""

from __future__ import annotations

from itertools import product
from typing import Container, Iterator

from conformance.laws.subjects import Input, Subject

# Two vectors of sixteen floats and a bit, and a multiple of every small window and stride.
_ADDED = 36
_APART = 0.00137  # Between an element and its next copy, as a share of it, so that none tie.


def widened(subject: Subject) -> Iterator[Subject]:
    """Guesses at which dimensions must grow together. Only trying tells which the call takes."""
    first = next((each for each in subject.inputs if each.varies), None)
    if first is None or not first.shape or 0 in first.shape or subject.is_large:
        return
    length = first.shape[-1]
    if first.shape[-2:] == (length, length):  # Copies of its rows would make a matrix singular.
        return

    def last(each: Input) -> tuple[int, ...]:
        return (len(each.shape) - 1,) if each.shape[-1:] == (length,) else ()

    def alike(each: Input) -> tuple[int, ...]:
        return tuple(place for place, own in enumerate(each.shape) if own == length)

    guesses = (last, alike, lambda each: last(each) if each is first else ())
    for places in dict.fromkeys(tuple(map(guess, subject.inputs)) for guess in guesses):
        if all(len(each) < 2 for each in places):  # Or the tensor would grow a hundredfold.
            yield subject._replace(inputs=tuple(map(_longer, subject.inputs, places)))


def _longer(given: Input, places: Container[int]) -> Input:
    shape = tuple(own + _ADDED * (place in places) for place, own in enumerate(given.shape))
    values = []
    for index in product(*map(range, shape)):
        source = copy = 0
        for position, length in zip(index, given.shape):
            source, copy = source * length + position % length, 2 * copy + position // length
        value = given.values[source]
        if copy and given.varies:
            value *= 1 - _APART * copy
        values.append(round(value, 6) if copy and isinstance(value, float) else value)
    return given._replace(shape=shape, values=tuple(values))
