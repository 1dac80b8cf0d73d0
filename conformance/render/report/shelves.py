"""The statements of a documentation check, as the page arranges and links them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from conformance.documents.status import Judged, Status
from conformance.documents.status.errata import Erratum
from conformance.documents.status.report import DocsReport, count_statuses
from conformance.render.documents.statements import grouped, worth_fixing


@dataclass(frozen=True)
class Document:
    name: str
    statements: Sequence[Judged]
    counts: Counter[Status]


@dataclass(frozen=True)
class Shelf:
    report: DocsReport
    suffix: str
    """It keeps the links of a second check apart from those of the first."""

    @cached_property
    def documents(self) -> list[Document]:
        """Those with wrong statements first, and pages before docstrings."""
        by_name = grouped(self.report.statements, lambda each: each.document)
        documents = [Document(name, own, count_statuses(own)) for name, own in by_name.items()]
        return sorted(
            documents, key=lambda d: (not d.counts[Status.WRONG], not d.statements[0].on_page)
        )

    @cached_property
    def corrections(self) -> list[list[Judged]]:
        return worth_fixing(self.report.statements)

    def name_of(self, statement: Judged) -> str:
        return self._names[id(statement)]

    def quoting(self, erratum: Erratum) -> list[Judged]:
        """The statements that make its mistake, or that would be true but for its bug."""
        if erratum.hashes:
            return [each for each in self._faulted if each.hash in erratum.hashes]
        return [
            s for s in self._faulted if s.cause == erratum.cause or s.correction == erratum.summary
        ]

    @cached_property
    def _faulted(self) -> list[Judged]:
        return [each for each in self.report.statements if each.blame]

    @cached_property
    def _names(self) -> dict[int, str]:
        """Each statement's hash, with a number where the same words occur again."""
        seen: Counter[str] = Counter()
        names = {}
        for each in self.report.statements:
            seen[each.hash] += 1
            names[id(each)] = each.hash + f"-{seen[each.hash]}" * (seen[each.hash] > 1)
        return names


def shelves(reports: Sequence[DocsReport]) -> list[Shelf]:
    return [Shelf(report, f"{n}" * (n > 1)) for n, report in enumerate(reports, 1)]
