"""The laws of differentiation, for any callable. This is all that `specs/operators` may import.

    for finding in Examination(torch, subject, variant, oracle).findings(LAWS["gradient"]): ...

It runs in the target, on the standard library of Python 3.7, and is handed the target's module.
Nothing here knows a particular operator, or a derivative of one.
"""

from conformance.laws import finite, kinks, magnitudes, smooth, state, transforms, varied
from conformance.laws.calls import Call
from conformance.laws.compiled import COMPILED, Compilation
from conformance.laws.directions import Directions
from conformance.laws.findings import Finding, Miss
from conformance.laws.law import Examination, Law
from conformance.laws.oracles import Oracle, Slopes
from conformance.laws.packed import Packed
from conformance.laws.plain import Plain
from conformance.laws.recording import following_cases, record
from conformance.laws.spreads import Spread
from conformance.laws.subjects import (
    DRAWN,
    EDGE,
    EXTREME,
    FAR,
    KINK,
    OPEN,
    ORDINARY,
    SPECIAL,
    TRAITS,
    Expression,
    Input,
    Subject,
)
from conformance.laws.variants import Layout, Variant
from conformance.laws.vectors import nested, pattern, size_of

LAWS = {
    each.name: each
    for family in (smooth, kinks, transforms, state, varied, magnitudes, finite)
    for each in vars(family).values()
    if isinstance(each, Law)
}

__all__ = [
    "COMPILED",
    "DRAWN",
    "EDGE",
    "EXTREME",
    "FAR",
    "KINK",
    "LAWS",
    "OPEN",
    "ORDINARY",
    "SPECIAL",
    "TRAITS",
    "Call",
    "Compilation",
    "Directions",
    "Examination",
    "Expression",
    "Finding",
    "Input",
    "Law",
    "Layout",
    "Miss",
    "Oracle",
    "Packed",
    "Plain",
    "Slopes",
    "Spread",
    "Subject",
    "Variant",
    "following_cases",
    "nested",
    "pattern",
    "record",
    "size_of",
]
