"""Reads JSON of any size one value at a time: the items of a list, or values one after another.

This uses the standard parser. The streaming ones refuse or garble half of a surrogate pair, which
exports hold wherever their product cut a text in the middle of an emoji.
"""

import json
import re
from collections.abc import Iterator
from typing import IO, Any, NamedTuple

from sinan.errors import Invalid

LONGEST_VALUE = 64_000_000
# An empty list takes twenty times the memory of its text.
MOST_BRACKETS = 2_000_000
_AT_ONCE = 250_000
# An error this near to the end of what has been read may be a token that is cut in two.
_LONGEST_TOKEN = 16
# Files that were joined have a byte order mark where each began.
_BLANK = re.compile("[ \t\r\n\ufeff]*")
_DECODER = json.JSONDecoder()


class Value(NamedTuple):
    line: int
    text: str
    parsed: Any


def values(file: IO[str]) -> Iterator[Value]:
    """Raises Invalid, with the line."""
    text = _Window(file)
    while text.peek():
        if not text.take("["):
            yield text.value()
        elif not text.take("]"):
            yield text.value()
            while text.take(","):
                yield text.value()
            if not text.take("]"):
                raise text.fault("a comma or ] is missing" if text.peek() else "it is cut short")


def check_size(text: str, line: int) -> None:
    """Before a value is parsed."""
    if len(text) > LONGEST_VALUE:
        raise Invalid(f"The value on line {line} is longer than {LONGEST_VALUE:,} characters.")
    if text.count("{") + text.count("[") > MOST_BRACKETS:
        raise Invalid(f"The value on line {line} has over {MOST_BRACKETS:,} lists and objects.")


class _Window:
    """The part of a file that has been read and not yet parsed."""

    def __init__(self, file: IO[str]) -> None:
        self._file, self._text, self._at, self._line = file, "", 0, 1

    def peek(self) -> str:
        """The next character that is not blank, or nothing at the end."""
        while True:
            blank = _BLANK.match(self._text, self._at)
            assert blank
            self._advance(blank.end())
            if self._at < len(self._text) or not self._read():
                return self._text[self._at : self._at + 1]

    def take(self, mark: str) -> bool:
        found = self.peek() == mark
        self._at += found
        return found

    def value(self) -> Value:
        self.peek()
        while True:
            try:
                parsed, end = _DECODER.raw_decode(self._text, self._at)
            except json.JSONDecodeError as error:
                near_end = error.pos > len(self._text) - _LONGEST_TOKEN
                in_text = error.msg.startswith("Unterminated")
                if (near_end or in_text) and self._read():
                    continue
                unfinished = in_text or error.pos == len(error.doc)
                self._line += error.doc.count("\n", len(error.doc) - self._left(), error.pos)
                cause = error.msg.removesuffix(" at").removesuffix(" starting")
                raise self.fault(cause + ", as if it were cut short" * unfinished) from None
            except RecursionError:
                raise self.fault("it is nested too deeply") from None
            except ValueError:
                raise self.fault("a number is too long") from None
            found = Value(self._line, self._text[self._at : end], parsed)
            self._advance(end)
            return found

    def fault(self, cause: str) -> Invalid:
        return Invalid(f"It is not valid JSON at line {self._line}: {cause}.")

    def _left(self) -> int:
        return len(self._text) - self._at

    def _advance(self, end: int) -> None:
        self._line += self._text.count("\n", self._at, end)
        self._at = end

    def _read(self) -> bool:
        """Doubles what is left, so that a long value is parsed only a few times."""
        left = self._text[self._at :]
        check_size(left, self._line)
        more = self._file.read(min(max(len(left), _AT_ONCE), LONGEST_VALUE + 1 - len(left)))
        self._text, self._at = left + more, 0
        return bool(more)
