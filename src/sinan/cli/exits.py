"""How a command ends: one plain line for people, and a code for scripts."""

from collections.abc import Iterator
from contextlib import contextmanager
from enum import IntEnum

import typer

from sinan import errors
from sinan.cli.terminal import inert


class Exit(IntEnum):
    DONE = 0
    FAILED = 1
    USAGE = 2
    UNAVAILABLE = 3
    NOT_FOUND = 4
    UNDECIDED = 5
    DENIED = 6
    UNHEALTHY = 7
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
}


@contextmanager
def plain_errors() -> Iterator[None]:
    """Ends the command with the message and the exit code of a SinanError."""
    try:
        yield
    except errors.SinanError as error:
        typer.echo("sinan: " + "\n".join(map(inert, str(error).split("\n"))), err=True)
        raise typer.Exit(_CODES.get(type(error), Exit.FAILED)) from None
