"""What commands share on the terminal: common options, exit codes, output and progress bars.

Stored text stays text: nothing in it is read as markup, or sent as a control sequence.
"""

import json
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from enum import IntEnum
from pathlib import Path
from typing import Annotated, Literal

import typer

from sinan import errors

ConfigFile = Annotated[Path | None, typer.Option(help="A YAML file of settings.")]
DataDir = Annotated[Path | None, typer.Option(help="The folder of the store.")]
Visibility = Literal["private", "session", "workspace"] | None
Json = Annotated[bool, typer.Option("--json", help="Print JSON, for scripts.")]
Yes = Annotated[bool, typer.Option("--yes", help="Do not ask first.")]


class Exit(IntEnum):
    DONE = 0
    FAILED = 1
    USAGE = 2
    UNAVAILABLE = 3
    NOT_FOUND = 4
    UNDECIDED = 5
    DENIED = 6
    UNHEALTHY = 7
    CHANGED = 8
    CONTRADICTED = 10
    OUT_OF_SCOPE = 11
    UNSUBSTANTIATED = 12
    INTERRUPTED = 130


_CODES: dict[type, Exit] = {
    errors.Unavailable: Exit.UNAVAILABLE,
    errors.TooMany: Exit.UNAVAILABLE,
    errors.NotFound: Exit.NOT_FOUND,
    errors.Unauthenticated: Exit.DENIED,
    errors.Forbidden: Exit.DENIED,
    errors.Changed: Exit.CHANGED,
}


@contextmanager
def exit_on_error() -> Iterator[None]:
    """Ends the command with the message and the exit code of a SinanError."""
    try:
        yield
    except errors.SinanError as error:
        typer.echo("sinan: " + "\n".join(map(escape_controls, str(error).split("\n"))), err=True)
        raise typer.Exit(_CODES.get(type(error), Exit.FAILED)) from None


# Controls, line separators, halves of surrogate pairs, and what reorders the text around it.
_PAST_ASCII = "\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff"
_ACTIVE = re.compile(f"[\x00-\x1f{_PAST_ASCII}]")
_ACTIVE_IN_JSON = re.compile(f"[{_PAST_ASCII}]")
# Into a pipe or a file nothing is wrapped, so that a row is a line.
_UNLIMITED = 1_000_000
_NARROWEST_TEXT = 20


def escape_controls(text: str) -> str:
    r"""Makes one line, spelling out whatever a terminal would act on, as `\x1b` or `\n`."""
    return _ACTIVE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def say(*lines: str) -> None:
    """Prints a command's result on standard output."""
    _write("\n".join(map(escape_controls, lines)))


def print_text(text: str) -> None:
    """Prints a text of many lines, with its tabs."""
    lines = text.removesuffix("\n").split("\n")
    _write("\n".join("\t".join(map(escape_controls, line.split("\t"))) for line in lines))


def print_note(*lines: str) -> None:
    """Prints on standard error what a person needs and a script does not."""
    for line in lines:
        print(escape_controls(line), file=sys.stderr, flush=True)


def print_json(value: object) -> None:
    """Prints one line of JSON, which parses back to exactly `value`."""
    text = json.dumps(value, ensure_ascii=not sys.stdout.encoding.lower().startswith("utf"))
    _write(_ACTIVE_IN_JSON.sub(lambda found: f"\\u{ord(found[0]):04x}", text))


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Aligns columns by width on screen. Only the last is wrapped, and nothing is cut off."""
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    cells = [
        [Text("-" if cell is None else escape_controls(str(cell))) for cell in row] for row in rows
    ]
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


def local_time(time: str | None) -> str | None:
    """Formats one of the API's times to the minute, in this machine's zone."""
    return time and f"{datetime.fromisoformat(time).astimezone():%Y-%m-%d %H:%M}"


def _write(text: str) -> None:
    encoding = sys.stdout.encoding
    print(text.encode(encoding, "backslashreplace").decode(encoding), flush=True)


@contextmanager
def progress_bars(*, keep: bool = False) -> Iterator[Callable[[str, int, int], None]]:
    """Yields `show(label, done, total)`, which draws a bar for each label on standard error.

    Nothing is drawn before the first call, so an early error stands alone. Bars appear only on a
    terminal and are then erased, unless `keep` leaves them, with their counts, in any output.
    """
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress, TaskID

    console = Console(stderr=True)
    bars = Progress(
        *Progress.get_default_columns(),
        *([MofNCompleteColumn()] if keep else []),
        console=console,
        transient=not keep,
        redirect_stdout=keep,
        disable=not (keep or console.is_terminal),
    )
    tasks: dict[str, TaskID] = {}

    def show(label: str, done: int, total: int) -> None:
        if label not in tasks:
            tasks[label] = bars.add_task(label)
            bars.start()
        bars.update(tasks[label], completed=done, total=total)

    try:
        yield show
    finally:
        if tasks:
            bars.stop()
