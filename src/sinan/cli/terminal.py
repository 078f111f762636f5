"""Output. Stored text stays text: nothing in it is read as markup, or reaches the terminal as a
control sequence."""

import json
import re
import sys
from collections.abc import Iterable, Sequence
from datetime import datetime

# Controls, line separators, halves of surrogate pairs, and what reorders the text around it.
_PAST_ASCII = "\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff"
_ACTIVE = re.compile(f"[\x00-\x1f{_PAST_ASCII}]")
_ACTIVE_IN_JSON = re.compile(f"[{_PAST_ASCII}]")
# Into a pipe or a file nothing is wrapped, so that a row is a line.
_UNLIMITED = 1_000_000
_NARROWEST_TEXT = 20


def inert(text: str) -> str:
    r"""One line, in which whatever a terminal would act on is spelled out, as `\x1b` or `\n`."""
    return _ACTIVE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def say(*lines: str) -> None:
    """The answer, on standard output."""
    _write("\n".join(map(inert, lines)))


def remark(*lines: str) -> None:
    """What only a person needs, on standard error."""
    for line in lines:
        print(inert(line), file=sys.stderr, flush=True)


def print_json(value: object) -> None:
    """One line, which parses back to exactly `value`."""
    text = json.dumps(value, ensure_ascii=not sys.stdout.encoding.lower().startswith("utf"))
    _write(_ACTIVE_IN_JSON.sub(lambda found: f"\\u{ord(found[0]):04x}", text))


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Aligned by width on screen. Only the last column is wrapped, and nothing is cut off."""
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    cells = [[Text("-" if cell is None else inert(str(cell))) for cell in row] for row in rows]
    table = Table(box=None, pad_edge=False, show_header=any(headings))
    for heading in headings:
        table.add_column(heading, no_wrap=len(table.columns) < len(headings) - 1, overflow="fold")
    for row in cells:
        table.add_row(*row)

    console = Console(width=None if sys.stdout.isatty() else _UNLIMITED)
    columns = zip(map(Text, headings[:-1]), *cells, strict=False)
    fixed = sum(max(cell.cell_len for cell in column) + 2 for column in columns)
    console.width = max(console.width, fixed + _NARROWEST_TEXT)
    with console.capture() as drawn:
        console.print(table)
    _write("\n".join(line.rstrip() for line in drawn.get().rstrip("\n").split("\n")))


def minute(time: str | None) -> str | None:
    """One of the API's times, in this machine's zone."""
    return time and f"{datetime.fromisoformat(time).astimezone():%Y-%m-%d %H:%M}"


def _write(text: str) -> None:
    encoding = sys.stdout.encoding
    print(text.encode(encoding, "backslashreplace").decode(encoding), flush=True)
