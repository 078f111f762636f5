"""Opens the file that an import is given, and reads a chat log or an export line by line."""

import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Any

from sinan.api import bodies
from sinan.errors import Invalid, NotFound, SinanError
from sinan.transfer.history.files import File
from sinan.transfer.import_support import Line, Progress, Source

_LINES_A_TICK = 100
_OTHER_FORMATS = {
    b"\x1f\x8b": "is compressed. Unpack it first, or pipe it to `sinan import -`",
    b"SQLite format 3": (
        "is a SQLite file. For hippo's, run `sinan import hippo`; "
        "a backup is restored by putting it in the data folder"
    ),
}


@contextmanager
def opened(path: Path) -> Iterator[IO[bytes]]:
    """Gives a temporary copy, so that what is stored is what was checked. `-` is standard input.

    An archive is read in place: most of it may be images, and its checksums show any change.
    """
    with ExitStack() as stack:
        try:
            file = sys.stdin.buffer if str(path) == "-" else stack.enter_context(path.open("rb"))
            if str(path) == "-" or not path.is_file() or not is_archive(file):
                original, file = file, stack.enter_context(tempfile.TemporaryFile())
                shutil.copyfileobj(original, file)
                file.flush()
        except FileNotFoundError:
            raise NotFound(f"There is no file {path}.") from None
        except OSError as error:
            raise SinanError(f"Cannot read {path}: {error.strerror}.") from None
        for mark, advice in _OTHER_FORMATS.items():
            if _start(file).startswith(mark):
                raise Invalid(f"{path} {advice}.")
        yield file


def is_archive(file: IO[bytes]) -> bool:
    return _start(file).startswith((b"PK\x03\x04", b"PK\x05\x06"))


def _start(file: IO[bytes]) -> bytes:
    file.seek(0)
    start = file.read(16)
    file.seek(0)
    return start


def source_of(file: File, progress: Progress) -> Source:
    """Its lines, or else the items of its list, or its indented objects."""

    def lines(what: str) -> Iterator[Line]:
        first = next(file.lines(), (0, ""))[1]
        found = file.lines()
        if first.startswith("[") or first == "{":
            found = ((value.line, value.text) for value in file.values())
        for count, (number, text) in enumerate(found):
            if count % _LINES_A_TICK == 0:
                progress(what, file.position, file.size)
            yield Line(number, text, partial(_parse, text))

    return lines


def _parse(text: str, keep: Callable[[Any], Any] = lambda value: value) -> Any:
    try:
        return bodies.parse(text.encode(), "line", keep)
    except UnicodeEncodeError as error:
        raise Invalid(f"It is not UTF-8, at character {error.start + 1}.") from None
    except Invalid as error:
        raise Invalid(str(error).replace("line 1 column", "column")) from None
