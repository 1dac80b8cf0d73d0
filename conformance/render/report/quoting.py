"""Show a statement and its place as a reader of the documentation would want to see them."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher
from functools import cache
from pathlib import PurePosixPath

from conformance.documents.markup.blocks import render_role
from conformance.documents.statements import Statement
from conformance.documents.status import Judged

# What is left of a cross-reference or a literal whose markup is broken in the source.
_LEFTOVER = re.compile(r":(?:py:)?(attr|class|func|meth|ref):(?:`([^`]+)`|(\w+))|``([^`]+)``")
_LANDMARKS = ("site-packages", "torch", "docs")


def readable(text: str, formulas: Sequence[str] = ()) -> str:
    if latex := sorted(filter(None, formulas), key=len, reverse=True):
        text = re.sub("|".join(map(re.escape, latex)), lambda found: _as_text(found[0]), text)
    text = _LEFTOVER.sub(lambda m: m[4] or render_role(m[1], m[2] or m[3]).text, text)
    return text.replace("`", "")


def readable_replacement(statement: Judged) -> str:
    """It may have edited a formula, which is then found by the ends of the old one."""
    text = statement.replacement or ""
    edited = (_edited(formula, statement.text, text) for formula in statement.formulas)
    return readable(text, [*statement.formulas, *edited])


def _edited(formula: str, old: str, new: str) -> str:
    start = old.find(formula)
    end = start + len(formula)
    touching = [
        (k + max(start - i, 0), m - max(j - end, 0)) if tag == "equal" else (k, m)
        for tag, i, j, k, m in SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
        if i < end and j > start
    ]
    return new[touching[0][0] : touching[-1][1]] if touching and formula not in new else ""


@cache
def _as_text(latex: str) -> str:
    from pylatexenc.latex2text import LatexNodes2Text

    try:
        shown: str = LatexNodes2Text().latex_to_text(f"${latex}$")
    except Exception:  # It raises all sorts on a malformed formula, which is best shown as it is.
        return latex
    return " ".join(shown.split()) or latex


def short_location(statement: Statement) -> str:
    """A report is passed on, so it gives no path of the machine on which it was made."""
    file = (statement.file or "").replace("\\", "/")
    if not re.match(r"/|\.\./|[A-Za-z]:/", file):
        return statement.location
    parts = PurePosixPath(file).parts
    starts = [n + (part == _LANDMARKS[0]) for n, part in enumerate(parts) if part in _LANDMARKS]
    kept = "/".join(parts[max(starts) :] if starts else parts[1:][-2:])
    return f"{kept}:{statement.line}" if statement.line else kept
