"""Group results by the cause that the runner gave each."""

from collections.abc import Iterable

from conformance.results import Result


def by_cause(results: Iterable[Result]) -> dict[str, list[Result]]:
    """The commonest first, then by name. A result with no cause stands alone."""
    groups: dict[str, list[Result]] = {}
    for result in results:
        groups.setdefault(result.cause or result.name, []).append(result)
    return dict(sorted(groups.items(), key=lambda group: (-len(group[1]), group[0])))
