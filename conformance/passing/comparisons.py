"""The standing of each case that `diff` was asked to compare."""

from conformance.passing import RIGHT, Asked, Excuse, Item, Problem, Standing
from conformance.results import Result, Run, Verdict, case_name, is_selected
from conformance.results.differences import Comparison, Difference, DifferenceKind

_DIFFERENT = {
    DifferenceKind.BEHAVIOUR: Problem("behaving differently", "Both sides are shown above."),
    DifferenceKind.SUPPORT: Problem("supported on one side only", "-v names each case."),
}
_DIED = Problem(
    "ending early on both sides",
    "A difference may hide behind that: mend the claim, or record a known fault.",
    is_decided=False,
)
_OWN_UNSUPPORTED = Problem(
    "of your own unsupported on both sides",
    "Check the claim's spelling, or leave it out with -k.",
    is_decided=False,
)
_OWN_EDITED = Problem(
    "of your own edited, and so not compared", "Run both sides with one text of the claim.", False
)
_NOT_RUN = Problem(
    "run on one side only",
    "Give both sides the same --specs, --suite, --used-by and -k.",
    is_decided=False,
)


def asked_of(comparison: Comparison, titles: list[str]) -> Asked:
    suites = [run.suites for run in comparison.runs]
    items = [
        *(_of_difference(each, comparison.runs, suites) for each in comparison.differences),
        *(Item(b.name, _of_undecided(a, b), b.ending) for a, b in comparison.undecided),
        *(Item(each.name, RIGHT, is_control=each.role.is_control) for each in comparison.alike),
    ]
    return Asked(f"between {titles[0]} and {titles[1]}", items)


def _of_difference(each: Difference, runs: tuple[Run, Run], suites: list[set[str]]) -> Item:
    name = case_name(each.claim, each.case)
    standing: Standing
    if each.counts:
        standing = _DIFFERENT[each.kind]
    elif each.kind is DifferenceKind.CLAIM_CHANGED:
        standing = _OWN_EDITED if each.role.is_own else Excuse.NEWER_CLAIM
    elif each.a and each.b:
        standing = Excuse.OTHER_MACHINE
    else:
        side = 0 if each.a is None else 1
        was_wanted = each.role.suite in suites[side] and is_selected(name, runs[side].filters or ())
        was_wanted = was_wanted and each.role.is_used(each.claim, each.case, runs[side].usage)
        # Two files of the first release were made with the same shipped claims.
        can_be_newer = not each.role.is_own and any(run.filters is not None for run in runs)
        standing = Excuse.NEWER_CLAIM if was_wanted and can_be_newer else _NOT_RUN
    advice = "; run both sides again" * (standing is Excuse.NEWER_CLAIM)
    return Item(name, standing, each.kind + advice)


def _of_undecided(a: Result, b: Result) -> Standing:
    if a.died:
        return Excuse.KNOWN_FAULT if a.known or b.known else _DIED
    if a.verdict is Verdict.SKIPPED:
        return Excuse.OTHER_MACHINE
    return _OWN_UNSUPPORTED if a.role.is_own or b.role.is_own else Excuse.LACKED_FEATURE
