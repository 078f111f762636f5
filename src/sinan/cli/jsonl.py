"""Reads a JSON Lines file for the importers."""

import io
import json
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from itertools import count
from pathlib import Path
from typing import IO, Any

from sinan.api import bodies
from sinan.errors import Invalid, NotFound, SinanError
from sinan.transfer.import_support import Line, Progress, Source

LONGEST_LINE = 64_000_000
_LINES_A_TICK = 100
_OTHER_FORMATS = {
    b"\x1f\x8b": "is compressed. Unpack it first, or pipe it to `sinan import -`",
    b"PK\x03\x04": "is a ZIP archive. Unpack it first",
    b"SQLite format 3": (
        "is a SQLite file. For hippo's, run `sinan import hippo`; "
        "a backup is restored by putting it in the data folder"
    ),
}


@contextmanager
def opened(path: Path, progress: Progress) -> Iterator[Source]:
    """Reads a temporary copy, so that what is stored is what was checked. `-` is standard input."""
    with tempfile.TemporaryFile() as copy:
        try:
            with nullcontext(sys.stdin.buffer) if str(path) == "-" else path.open("rb") as file:
                shutil.copyfileobj(file, copy)
            copy.flush()
        except FileNotFoundError:
            raise NotFound(f"There is no file {path}.") from None
        except OSError as error:
            raise SinanError(f"Cannot read {path}: {error.strerror}.") from None
        size = copy.tell()
        copy.seek(0)
        start = copy.read(16)
        for mark, advice in _OTHER_FORMATS.items():
            if start.startswith(mark):
                raise Invalid(f"{path} {advice}.")
        text = io.TextIOWrapper(copy, json.detect_encoding(start), errors="surrogateescape")
        yield lambda what: _lines(text, lambda: progress(what, copy.tell(), size))


def _lines(file: IO[str], tick: Callable[[], None]) -> Iterator[Line]:
    file.seek(0)
    for number in count(1):
        try:
            text = file.readline(LONGEST_LINE + 1)
        except UnicodeDecodeError as error:
            raise Invalid(f"The file is not valid {error.encoding}: {error.reason}.") from None
        if not text:
            return
        if len(text) > LONGEST_LINE:
            raise Invalid(f"Line {number} is longer than {LONGEST_LINE} characters.")
        if number % _LINES_A_TICK == 0:
            tick()
        # Files that were joined have a byte order mark where each began.
        if text := text.lstrip("\ufeff").strip():
            yield Line(number, text, partial(_parse, text))


def _parse(text: str, keep: Callable[[Any], Any] = lambda value: value) -> Any:
    if text[0] == "[" or text == "{":
        raise Invalid(
            "This is not JSON Lines, which has one object to a line. "
            "`jq -c '.[]'` turns a list into that, and `jq -c .` an indented object."
        )
    try:
        return bodies.parse(text.encode(), "line", keep)
    except UnicodeEncodeError as error:
        raise Invalid(f"It is not UTF-8, at character {error.start + 1}.") from None
    except Invalid as error:
        raise Invalid(str(error).replace("line 1 column", "column")) from None
