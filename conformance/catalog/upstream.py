"""What PyTorch's tracker knows of a cause."""

from enum import StrEnum

from conformance.schema import Record


class Decision(StrEnum):
    NOT_FOUND = "not-found"
    REPORTED = "reported"
    OPEN = "open"
    CLOSED = "closed"
    FIXED = "fixed"
    INTENDED = "intended"


_SAID = {
    Decision.NOT_FOUND: "A search found no report.",
    Decision.REPORTED: "",
    Decision.OPEN: "It was open when it was read.",
    Decision.CLOSED: "It is closed, and we saw no fix.",
    Decision.FIXED: "It has been fixed.",
    Decision.INTENDED: "The maintainers intend it.",
}


class Upstream(Record, frozen=True):
    decision: Decision = Decision.REPORTED
    issue: int | None = None
    """GitHub leads from an issue's address to the pull request of that number."""
    repository: str = "pytorch/pytorch"
    note: str = ""

    def __post_init__(self) -> None:
        if (self.issue is None) != (self.decision is Decision.NOT_FOUND):
            raise ValueError("'upstream' needs either an 'issue' or the decision 'not-found'")

    @property
    def url(self) -> str:
        return f"https://github.com/{self.repository}/issues/{self.issue}" if self.issue else ""

    @property
    def outcome(self) -> str:
        return f"{_SAID[self.decision]} {self.note}".strip()
