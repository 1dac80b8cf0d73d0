"""A family: operators that share a description of their valid calls."""

from __future__ import annotations

from functools import partial
from typing import Any, Callable, Iterator, Mapping, NamedTuple, Sequence

from conformance.laws import DRAWN, Input, size_of

from .._table import POINTS
from .._table.points import Point
from .._table.rows import for_operator, public_name
from .choosing import Choose, answers_in, as_in, covering, name_of, simpler
from .drafts import SIGNED, Choice, Draft, Range

Build = Callable[[Draft], str]

_FIRST = {point.operator: point for point in reversed(list(POINTS.values()))}
_COMPLEX = {point.operator for point in POINTS.values() if "complex" in point.traits}
_INHERITED = ("linear", "random")


class Drafted(NamedTuple):
    """One call of a family, for any of its operators."""

    choices: Sequence[Choice]
    point: Point


class Family(NamedTuple):
    operators: tuple[str, ...]
    build: Build
    keywords: Mapping[str, Sequence[Any]]
    large: Sequence[str]
    values: Range
    turns: int
    may_be_complex: bool

    def drafted(self, choose: Choose) -> Drafted:
        draft = Draft(choose, self.values, self.may_be_complex)
        call = self.build(draft)
        for name, options in self.keywords.items():
            draft.keyword(name, *options)
        name, traits = name_of(draft.answers), tuple(sorted(draft.traits))
        point = Point("", name, DRAWN, draft.with_keywords(call), tuple(draft.inputs), traits)
        return Drafted(draft.choices, point)

    def named(self, name: str) -> Drafted:
        return self.drafted(as_in(answers_in(name)))

    def usual(self) -> list[Point]:
        small = (each for turn in range(self.turns) for each in covering(self.drafted, turn))
        every = [*small, *map(self.named, self.large)]
        return list({each.point.name: each.point for each in every}.values())

    def simpler(self, name: str) -> Iterator[Point]:
        """Calls that differ in one answer."""
        answers = answers_in(name)
        for question, label in self.named(name).choices:
            for other in simpler(question, label):
                yield self.drafted(as_in({**answers, question.name: other})).point


def calls(
    names: str,
    build: Build,
    large: str = "",
    *,
    values: Range = SIGNED,
    turns: int = 1,
    **keywords: Sequence[Any],
) -> list[Family]:
    """`large` names the large calls, in which an answer that is left out is the first option.

    Each of `keywords` is passed with one of its values, or left out. Inputs lie within `values`,
    and are complex in some calls if the table says that they may be. More `turns` cover
    the pairs again, for keywords that show only in threes, as a pooling's do.
    """
    operators = list(map(public_name, names.split()))
    family = partial(Family, build=build, keywords=keywords, large=large.split(), values=values)
    groups = {
        may_be: tuple(each for each in operators if (each in _COMPLEX) == may_be)
        for may_be in (False, True)
    }
    return [
        family(own, turns=turns, may_be_complex=may_be) for may_be, own in groups.items() if own
    ]


def point_of(operator: str, call: Point) -> Point:
    """A call that is "curved" is so although its operator's first row is linear."""
    inherited = (each for each in _FIRST[operator].traits if each in _INHERITED)
    traits = {*call.traits, *inherited}
    if "curved" in traits:
        traits -= {"curved", "linear"}
    return for_operator(call._replace(traits=tuple(sorted(traits))), operator)


def elements(inputs: Sequence[Input]) -> int:
    return sum(size_of(each.shape) for each in inputs)
