"""Reduce a docstring in PyTorch's Google style to blocks.

sphinx.ext.napoleon does the same rewriting, but it moves lines, so that no statement could be
located, and importing it takes longer than reading every docstring.
"""

import ast
import re
import textwrap
import warnings
from itertools import takewhile

from conformance.documents.markup import blocks
from conformance.documents.markup.directives import ADMONITIONS
from conformance.documents.markup.rst import read_rst
from conformance.documents.markup.rst_parser import PARAMETERS, RETURNS

_SECTIONS = {
    **dict.fromkeys(("args", "arguments", "parameters", "other parameters"), PARAMETERS),
    **dict.fromkeys(("keyword args", "keyword arguments"), PARAMETERS),
    **dict.fromkeys(("return", "returns", "yield", "yields"), RETURNS),
    **dict.fromkeys(("example", "examples", "note", "notes", "warning", "warnings"), "note"),
    **dict.fromkeys(("attributes", "raises", "see also", "shape", "warns"), "note"),
}
_HEADER = re.compile(r"( *)([A-Za-z ]+)(::?)")
# With one colon it is a comment to Sphinx, but help() shows it all the same.
_MISTYPED_ADMONITION = re.compile(
    rf"^( *\.\. (?:{'|'.join(sorted(ADMONITIONS))})):(?!:)", re.IGNORECASE
)
# Three words in a row and the end of a sentence, where no comment, string or prompt has begun.
_SENTENCE = re.compile(
    r"""^[^#"'>\n]{0,100}?\b[A-Za-z]+ [a-z]+ [a-z]+[^#"]{0,400}?[\w`)][.!]$""", re.MULTILINE
)


def read_docstring(name: str, docstring: str) -> list[blocks.Block]:
    first, _, rest = blocks.normalised(docstring).expandtabs().partition("\n")
    lines = [first.strip(), *textwrap.dedent(rest).split("\n")]
    signature = _take_signature(name.rpartition(".")[2], lines)
    examples = _take_examples(lines)
    printed = [each for example in examples for each in _take_printed_function(lines, example)]
    rewritten = _rewritten(lines, examples)
    headers = (
        blocks.Excluded(number, old, "heading")
        for number, (old, new) in enumerate(zip(lines, rewritten, strict=True), 1)
        if old != new and _HEADER.fullmatch(old)
    )
    body = map(_prose_if_worded, read_rst("\n".join(rewritten)))
    return [*signature, *body, *examples, *printed, *headers]


def _prose_if_worded(block: blocks.Block) -> blocks.Block:
    """Any `::` makes code of what follows, and a docstring's code needs no review."""
    if not (isinstance(block, blocks.Code) and _SENTENCE.search(block.text)):
        return block
    return block if _is_python(block.text) else blocks.as_prose(block.line, block.text)


def _is_python(text: str) -> bool:
    try:
        with warnings.catch_warnings(action="ignore"):
            ast.parse(textwrap.dedent(text))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False
    return True


def _take_signature(name: str, lines: list[str]) -> list[blocks.Block]:
    index = next((index for index, line in enumerate(lines) if line), 0)
    line = lines[index]
    if not re.fullmatch(rf"{re.escape(name)}\(.*\)( *->.*)?", line):
        return []
    lines[index] = ""
    return [blocks.SignatureLine(index + 1, line)]


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _take_examples(lines: list[str]) -> list[blocks.Code]:
    """Blank out the doctests, which often lack the empty line that docutils needs before them."""
    examples = []
    start = 0
    while start < len(lines):
        if lines[start].lstrip().startswith(">>>"):
            end = _end_of_example(lines, start)
            examples.append(blocks.Code(start + 1, "\n".join(lines[start:end])))
            lines[start:end] = [""] * (end - start)
            start = end
        else:
            start += 1
    return examples


def _take_printed_function(lines: list[str], example: blocks.Code) -> list[blocks.Excluded]:
    """Printed code may open with an empty line, and so falls outside the example that prints it."""
    after = range(example.line + example.text.count("\n"), len(lines))
    start = next((index for index in after if lines[index]), None)
    if start is None or not lines[start].lstrip().startswith("def "):
        return []
    if (
        _indent(lines[start]) != _indent(example.text)
        or "print(" not in example.text.split(">>>")[-1]
    ):
        return []
    body = takewhile(lambda line: _indent(line) > _indent(lines[start]), lines[start + 1 :])
    code = [lines[start], *body]
    if not _is_python("\n".join(code)):
        return []
    lines[start : start + len(code)] = [""] * len(code)
    return [blocks.Excluded(start + 1, "\n".join(code), "printed function")]


def _end_of_example(lines: list[str], start: int) -> int:
    end = start + 1
    for index in range(end, len(lines)):
        line = lines[index]
        if not line:
            continue
        deeper = _indent(line) - _indent(lines[start])
        is_prose = index > end and not deeper and not line.lstrip().startswith((">>>", "#"))
        if deeper < 0 or is_prose:
            break
        end = index + 1
    return end


def _rewritten(lines: list[str], examples: list[blocks.Code]) -> list[str]:
    example_lines = {example.line - 1 for example in examples}
    rewritten = []
    before_doctest = False
    for index in reversed(range(len(lines))):
        line = _MISTYPED_ADMONITION.sub(r"\1::", lines[index])
        header = _HEADER.fullmatch(line)
        if header and (directive := _SECTIONS.get(header[2].lower())):
            is_example = header[2].lower().startswith("example")
            introduces_literal = is_example and header[3] == "::" and not before_doctest
            line = f"{header[1]}::" if introduces_literal else f"{header[1]}.. {directive}::"
        rewritten.append(line)
        before_doctest = index in example_lines or (before_doctest and not line)
    return rewritten[::-1]
