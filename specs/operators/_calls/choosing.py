"""Ways to answer the questions that a family asks while it builds one call.

The answers are the call's name, as in `x=2x3,dim=-1,keepdim=True`, so the name alone rebuilds it.
"""

from __future__ import annotations

import re
from collections import Counter
from typing import Any, Callable, Dict, Iterator, NamedTuple, Sequence, Tuple, TypeVar

LENGTH, SHAPE, SEED = "length", "shape", "seed"

Built = TypeVar("Built")
Answers = Dict[str, str]
Answer = Tuple[str, str]


class Question(NamedTuple):
    name: str
    options: Sequence[Any]
    """The simplest first. None, which leaves an argument out, is in no name."""
    opening: str = ""
    """`LENGTH`, `SHAPE` or `SEED`, where other numbers than the options are valid too."""

    def label(self, value: Any) -> str:
        if value is None:
            return ""
        if self.opening == SHAPE:
            return "x".join(map(str, value)) or "scalar"
        return str(value).replace(" ", "").replace("'", "")

    def read(self, label: str) -> Any:
        """The first option, for what is no answer to this question."""
        if self.opening == SHAPE and re.fullmatch(r"\d+(x\d+)*", label):
            return tuple(map(int, label.split("x")))
        if self.opening in (LENGTH, SEED) and label.isdigit():
            return int(label)
        return next((each for each in self.options if self.label(each) == label), self.options[0])


Choose = Callable[[Question], Any]


def name_of(answers: Answers) -> str:
    return ",".join(f"{name}={label}" for name, label in answers.items() if label)


def answers_in(name: str) -> Answers:
    return dict(re.findall(r"(\w+)=(.*?)(?=,\w+=|$)", name))


def as_in(answers: Answers) -> Choose:
    return lambda question: question.read(answers.get(question.name, ""))


def at_random(below: Callable[[int], int]) -> Choose:
    """`below(n)` gives a number under n. It also reaches lengths that no option has."""

    def length(usual: int) -> int:
        return usual if usual < 2 else usual + (0, 0, 1, 2, 3, 6)[below(6)]

    def choose(question: Question) -> Any:
        if question.opening == SEED:
            return below(1000) or None
        value = question.options[below(len(question.options))]
        if value is None or not question.opening:
            return value
        return tuple(map(length, value)) if question.opening == SHAPE else length(value)

    return choose


def simpler(question: Question, label: str) -> Iterator[str]:
    """The answers to try in place of this one, the boldest first."""
    value, labels = question.read(label), list(map(question.label, question.options))
    if label in labels:
        yield from labels[: labels.index(label)]
    else:
        yield from (question.label(each) for each in question.options if _size(each) < _size(value))
    if question.opening == LENGTH and value:
        yield from map(str, _shorter(value))
    if question.opening == SHAPE and value:
        for place, length in enumerate(value):
            for each in _shorter(length):
                yield question.label((*value[:place], each, *value[place + 1 :]))


def _size(value: Any) -> int:
    return sum(value) if isinstance(value, tuple) else value or 0


def _shorter(length: int) -> Iterator[int]:
    cut = length - 2
    while cut > 0:
        yield length - cut
        cut //= 2


def covering(build: Callable[[Choose], Built], turn: int = 0) -> Iterator[Built]:
    """Calls in which every two answers that can meet do meet. No random number is involved.

    Another `turn` joins the same pairs into other calls, and so reaches other triples.
    """
    cover = _Cover(turn)
    while True:
        built = cover.attempt(build, {})
        if built is None and cover.wanted:  # Then repeat the answers that led to a wanted pair.
            built = cover.attempt(build, next(iter(cover.wanted.values())))
        if built is None:
            return
        yield built


class _Cover:
    """Each answer is the one that meets the most earlier answers for the first time."""

    def __init__(self, turn: int) -> None:
        self._turn = turn
        self.wanted: dict[tuple[Answer, Answer], Answers] = {}
        self._met: set[tuple[Answer, Answer]] = set()
        self._demand: Counter[Answer] = Counter()
        self._uses: Counter[Answer] = Counter()

    def attempt(self, build: Callable[[Choose], Built], forced: Answers) -> Built | None:
        """None if the call has nothing new."""
        given: Answers = {"": ""}  # So that a lone answer makes a pair too.

        def choose(question: Question) -> Any:
            start = self._turn * len(given) % len(question.options)
            options = [*question.options[start:], *question.options[:start]]
            offers = {(question.name, question.label(each)): each for each in options}
            gains = {offer: self._gain(offer, given) for offer in offers}
            best = max(offers, key=lambda o: (gains[o], self._demand[o], -self._uses[o]))
            given[question.name] = forced.get(question.name, best[1])
            return offers[question.name, given[question.name]]

        built = build(choose)
        answers = list(given.items())
        pairs = {(a, b) for place, b in enumerate(answers) for a in answers[:place]} - self._met
        self._met |= pairs
        for pair in pairs:
            del self.wanted[pair]
            self._demand.subtract(pair)
        self._uses.update(answers)
        return built if pairs else None

    def _gain(self, offer: Answer, given: Answers) -> int:
        new = [pair for each in given.items() for pair in [(each, offer)] if pair not in self._met]
        for pair in new:
            if pair not in self.wanted:
                self.wanted[pair] = {**given, offer[0]: offer[1]}
                self._demand.update(pair)
        return len(new)
