"""Reduce a PyTorch name or everyday words to the terms by which texts are found.

The page's script does the same to a query, from `for_the_page`.
"""

import re
from functools import cache
from itertools import pairwise

_WORD = "[a-z0-9]+"
_SUFFIX = "(?<=[a-z]{3})(?:ing|ed|es|e|(?<!s)s)$"
_NAME = re.compile(r"[a-z0-9]+(?:[-_ ][a-z0-9]+)+")
_IDENTIFIER = "[a-z][a-z0-9]*(?:_[a-z0-9]*)+"
_IGNORED = """
a about after am an and are as at be because been being but by can could did do does doesn don
during for from get gets getting got happen happens has have how i if in into is isn it its me my nn
of on one or our please pytorch s should so some still t that the their then there this to torch use
used using very versus vs was way we what when which while who why will with work works would you
your
"""
# The words of a line mean the same. Two words in a row are written as one.
_ALIKE = """
gradient grad derivative slope
divide division divisor quotient denominator div dividing
zero 0
infinite inf infinity
nan notanumber
backward backprop backpropagate backpropagation backwardpass
freeze frozen froze
raise error exception fail throw runtimeerror
change modify modified modifies modification mutate mutation overwrite overwriting overwritten
thread threading multithreaded multithreading
checkpoint checkpointing
secondderivative secondorder higherorder doublebackward secondgradient
twice secondtime
accumulate accumulation addsup
nonleaf intermediate
kink subgradient
tie tied
maximum max
minimum min
absolute abs
squareroot sqrt
logarithm log
clip clipping clipped
clear reset
stop stopping stopped
disable turnoff switchoff
evaluation eval validation
batchnorm batchnormalisation batchnormalization batchnorm1d batchnorm2d
autocast mixedprecision amp
forwardad forwardmode
customfunction autogradfunction
random rng
module model
detach stopgradient stopgrad
example sample
parameter weight param
numerical numerically finitedifference
compile compiling compilation
"""


def _stem(word: str) -> str:
    return re.sub(_SUFFIX, "", word)


IGNORED = frozenset(_IGNORED.split())
_SAME_AS = {
    _stem(word): _stem(line.split()[0]) for line in _ALIKE.splitlines() for word in line.split()
}


@cache
def _term(word: str) -> str:
    return _SAME_AS.get(_stem(word), _stem(word))


def terms(text: str) -> list[tuple[str, ...]]:
    """For each word that counts: its own term, and those of the pairs that it is in.

    A name such as no_grad counts once more, as it is spelt.
    """
    words = re.findall(_WORD, text.lower())
    pairs = ["", *(_term(a + b) for a, b in pairwise(words)), ""]
    spelt: list[tuple[str, ...]] = [(name,) for name in re.findall(_IDENTIFIER, text.lower())]
    return spelt + [
        (_term(word), *filter(None, pairs[n : n + 2]))
        for n, word in enumerate(words)
        if word not in IGNORED
    ]


def indexed_terms(text: str) -> set[str]:
    """A pair counts if it is a name such as no_grad, or a phrase that has another name."""
    found = {_term(word) for word in re.findall(_WORD, text.lower()) if word not in IGNORED}
    found.update(re.findall(_IDENTIFIER, text.lower()))
    for phrase in _NAME.findall(text.lower()):
        parts = re.split("([-_ ])", phrase)
        for a, joint, b in zip(parts[::2], parts[1::2], parts[2::2], strict=False):
            if joint != " " or _stem(a + b) in _SAME_AS:
                found.add(_term(a + b))
    return found


def for_the_page() -> dict[str, object]:
    return {
        "word": _WORD,
        "identifier": _IDENTIFIER,
        "suffix": _SUFFIX,
        "ignored": sorted(IGNORED),
        "sameAs": _SAME_AS,
    }
