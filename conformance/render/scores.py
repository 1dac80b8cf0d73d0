"""The end of a run in plain words: each target's score, what is new, and what to try next."""

from collections import Counter
from collections.abc import Iterable

from rich.console import Console

from conformance.passing import Decision, Excuse, Item
from conformance.render.layout import aligned
from conformance.render.matrix import Tally, counted
from conformance.render.terminal import one_line
from conformance.results import Verdict

_NEXT = (
    ("conformance show no_grad", "search, by a PyTorch name or in everyday words"),
    ("conformance show --faults", "list PyTorch's known faults, the worst first"),
    ("conformance docs", "list the sentences of the docs that are false"),
)


def print_score(console: Console, title: str, tally: Tally, items: Iterable[Item]) -> None:
    standings = [item.standing for item in items]
    excuses = Counter(each for each in standings if isinstance(each, Excuse))
    holding, total = tally.counts[Verdict.HOLDS], tally.tried
    score = f"{title}: {holding:,} of {counted(total, 'case')} {'holds' if total == 1 else 'hold'}"
    excused = f", and {excuses.total():,} {'is' if excuses.total() == 1 else 'are'} excused:"
    console.print(one_line(score + excused * bool(excuses)), style="bold")
    for excuse in (each for each in Excuse if excuses[each]):
        console.print(f"{excuses[excuse]:7,} {excuse}")


def print_news(console: Console, decision: Decision) -> None:
    found = counted(decision.failing, "unexpected result") if decision.failing else "nothing new"
    console.print(f"This run found {found}.", style="bold")


def print_next(console: Console) -> None:
    console.print("\nNext, try", style="bold")
    for line in aligned(_NEXT):
        console.print(f"  {line.plain}", soft_wrap=True)
