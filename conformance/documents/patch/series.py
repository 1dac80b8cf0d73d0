"""Split a patch into parts, each of which applies alone or after any of the others."""

import re
from collections.abc import Sequence
from enum import StrEnum

from conformance.documents.patch import Mend, Patch

_HUNK = re.compile(r"^@@ -(\d+)(?:,(\d+))? ", re.MULTILINE)


class Split(StrEnum):
    CAUSE = "cause"
    MODULE = "module"


def parts_of(patch: Patch, split: Split) -> list[list[Mend]]:
    """The most worth fixing comes first. Causes whose hunks would overlap share a part."""
    groups: dict[object, list[Mend]] = {}
    for mend in sorted(patch.mends, key=lambda each: each.statement.rank):
        key = mend.file if split is Split.MODULE else mend.statement.correction
        groups.setdefault(key, []).append(mend)
    parts: list[tuple[list[Mend], set[object]]] = []
    for mends in groups.values():
        lines = _lines_of_hunks(patch, mends)
        parts.append((mends, lines))
        (first, covered), *others = [each for each in parts if not lines.isdisjoint(each[1])]
        for other in others:
            parts.remove(other)
            first += other[0]
            covered |= other[1]
    return [mends for mends, _ in parts]


def _lines_of_hunks(patch: Patch, mends: Sequence[Mend]) -> set[object]:
    return {
        (file, line)
        for file in {each.file for each in mends}
        for start, size in _HUNK.findall(patch.diff([m for m in mends if m.file == file]))
        for line in range(int(start), int(start) + int(size or 1))
    }
