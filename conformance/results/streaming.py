"""Decode a JSON file piece by piece, so that neither its text nor its long lists are held whole."""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any, NoReturn, TextIO

_CHUNK = 1_000_000
_SPACE = re.compile(r"[ \t\n\r]*")
_NUMBER_GOES_ON = re.compile(r"[-+.eE\d]*\Z")

Plan = dict[str, "Plan"] | list["Plan"] | Callable[[Any, str], Any]
"""The shape of the part to stream. A function is given a value with its text, and replaces it."""


def _refuse(constant: str) -> NoReturn:
    raise ValueError(constant)


def streamed(file: TextIO, plan: Plan, chunk: int = _CHUNK) -> Any:
    """Raises ValueError if the file is not strict JSON."""
    reader = _Reader(file, chunk)
    data = reader.read(plan)
    if reader.peek():
        raise ValueError("text follows the value")
    return data


class _Reader:
    def __init__(self, file: TextIO, chunk: int) -> None:
        self._file, self._chunk, self._text, self._at = file, chunk, "", 0
        self._decode = json.JSONDecoder(parse_constant=_refuse).raw_decode

    def read(self, plan: Plan | None) -> Any:
        if isinstance(plan, dict) and self.peek() == "{":
            keys = (self._key() for _ in self._members("}"))
            return {key: self.read(plan.get(key)) for key in keys}
        if isinstance(plan, list) and self.peek() == "[":
            return [self.read(plan[0]) for _ in self._members("]")]
        value, text = self._value()
        return plan(value, text) if callable(plan) else value

    def peek(self) -> str:
        while True:
            self._at = _SPACE.match(self._text, self._at).end()  # type: ignore[union-attr]
            if self._at < len(self._text) or not self._more():
                return self._text[self._at : self._at + 1]

    def _more(self) -> bool:
        """As much again as is waiting, so that a long value is not decoded anew too often."""
        more = self._file.read(max(self._chunk, len(self._text) - self._at))
        if more:
            self._text, self._at = self._text[self._at :] + more, 0
        return bool(more)

    def _take(self, marks: str) -> str:
        if not (mark := self.peek()) or mark not in marks:
            raise ValueError(f"expected one of {marks}")
        self._at += 1
        return mark

    def _members(self, closing: str) -> Iterator[None]:
        self._take("[{")
        mark = self._take(closing) if self.peek() == closing else ","
        while mark == ",":
            yield
            mark = self._take("," + closing)

    def _key(self) -> str:
        key, _ = self._value()
        if not isinstance(key, str):
            raise ValueError("a key is no string")
        self._take(":")
        return key

    def _value(self) -> tuple[Any, str]:
        self.peek()
        while True:
            try:
                value, end = self._decode(self._text, self._at)
            except json.JSONDecodeError:
                if self._more():
                    continue
                raise
            if not (_NUMBER_GOES_ON.match(self._text, end) and self._more()):
                start, self._at = self._at, end
                return value, self._text[start:end]
