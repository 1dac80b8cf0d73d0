"""What `check` returns and raises, and its text of at most ten lines."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from conformance.passing import RIGHT, Asked, Excuse, Item, Problem, Standing, decide
from conformance.results import Verdict

_MOST_EXPLAINED = 3
_STANDINGS: dict[Verdict, Standing] = {
    Verdict.HOLDS: RIGHT,
    Verdict.UNSUPPORTED: Excuse.LACKED_FEATURE,
    Verdict.SKIPPED: Excuse.LEFT_OPEN,
}


@dataclass(frozen=True)
class Judgement:
    """Of one law."""

    verdict: Verdict
    reason: str = ""
    """What is wrong, or why nothing was decided."""
    cause: str = ""
    """The likely one."""
    symptom: str = ""
    """The kind of failure, without anything that depends on the inputs' values."""

    @property
    def fails(self) -> bool:
        return self.verdict not in _STANDINGS


@dataclass(frozen=True, repr=False)
class CheckResult:
    """It is true if the check passed."""

    name: str
    judgements: Mapping[str, Judgement]
    """By law. The first is that of the gradient."""
    notes: tuple[str, ...] = ()
    calls: int = 0
    is_surrogate: bool = False
    """Otherwise the other laws decide nothing as long as the gradient is undecided."""

    @property
    def verdicts(self) -> dict[str, str]:
        return {law: each.verdict.value for law, each in self.judgements.items()}

    def __bool__(self) -> bool:
        failing = Problem("failing", "")
        items = [
            Item(
                law, _STANDINGS.get(each.verdict, failing), "", index > 0 and not self.is_surrogate
            )
            for index, (law, each) in enumerate(self.judgements.items())
        ]
        return not decide([Asked("", items)]).code

    def __repr__(self) -> str:
        return "\n  ".join(self._lines())

    def _lines(self) -> Iterator[str]:
        failed = {law: each for law, each in self.judgements.items() if each.fails}
        first, gradient = next(iter(self.judgements.items()))
        if failed:
            yield f"{self.name}: {self._listed(Verdict.REFUTED, Verdict.ERROR)}"
        else:
            yield f"{self.name}: {'passed' if self else 'nothing was decided'}"
        is_open = gradient.verdict in (Verdict.SKIPPED, Verdict.UNSUPPORTED)
        explained = {first: gradient} if is_open and not self.is_surrogate else {}
        for law, each in list((explained | failed).items())[:_MOST_EXPLAINED]:
            yield f"{law}: {each.reason}"
            if each.cause:
                yield f"  Likely cause: {each.cause}"
        rest = self._listed(Verdict.HOLDS, Verdict.SKIPPED), self._listed(Verdict.UNSUPPORTED)
        yield from filter(None, (*rest, " ".join(self.notes)))

    def _listed(self, *verdicts: Verdict) -> str:
        laws = ([law for law, own in self.verdicts.items() if own == each] for each in verdicts)
        pairs = zip(verdicts, laws, strict=True)
        return "; ".join(f"{verdict}: {', '.join(own)}" for verdict, own in pairs if own)


class CheckError(AssertionError):
    def __init__(self, result: CheckResult) -> None:
        super().__init__(result)
        self.result = result


def brief(error: BaseException) -> str:
    """An exception in one short line."""
    text = " ".join(str(error).split())
    return f"{type(error).__name__}: {text[:140]}{'...' * (len(text) > 140)}".removesuffix(": ")
