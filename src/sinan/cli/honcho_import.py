"""`sinan import honcho`."""

import asyncio
import re
from collections.abc import Collection
from contextlib import closing

import typer

from sinan.cli.terminal import Exit, progress_bars
from sinan.config import Settings
from sinan.errors import Conflict, NotFound, SetupError
from sinan.honcho.client import HonchoClient, WorkspaceReader
from sinan.honcho.connection import Connection, HonchoError, Refused
from sinan.repository.metadata import MAX_NAME_LENGTH, NAME_PATTERN
from sinan.repository.upstream_clones import Clones
from sinan.store.database import Database
from sinan.store.opening import open_database
from sinan.transfer import honcho_staging
from sinan.transfer.honcho_import import Adoption, Choices, Outcome, sessions_written_past_sinan

_NAMES_SHOWN = 10
_RESUME = "Run the same command again to resume."


def import_honcho(settings: Settings, source: str, choices: Choices) -> Exit:
    for name in (source, choices.name):
        if len(name) > MAX_NAME_LENGTH or not re.fullmatch(NAME_PATTERN, name):
            raise typer.BadParameter(
                f"a workspace's id is 1 to {MAX_NAME_LENGTH} of a-z, A-Z, 0-9, _ and -."
            )
    if settings.honcho.url is None:
        raise SetupError("Set honcho.url (SINAN_HONCHO__URL) to the Honcho to import from.")
    with closing(open_database(settings)) as database:
        try:
            return asyncio.run(_import(settings, database, source, choices))
        except NotFound as error:
            return _stop(Exit.NOT_FOUND, str(error))
        except Refused as error:
            return _stop(Exit.UNAVAILABLE, f"Honcho refuses a request ({error}); see its log.")
        except HonchoError as error:
            return _stop(Exit.UNAVAILABLE, f"{error} {_RESUME}")
        except KeyboardInterrupt:
            return _stop(Exit.INTERRUPTED, f"Interrupted. {_RESUME}")


def discard(settings: Settings, source: str) -> Exit:
    with closing(open_database(settings)) as database:
        try:
            database.write(lambda db: honcho_staging.discard(db, source))
        except NotFound as error:
            return _stop(Exit.NOT_FOUND, str(error))
    print(f"Discarded the unfinished import of {source}. Honcho was not changed.")
    return Exit.DONE


async def _import(settings: Settings, database: Database, source: str, choices: Choices) -> Exit:
    with database.read() as db:
        earlier = honcho_staging.adopted_as(db, source)
    connection = Connection(settings.honcho)
    try:
        await HonchoClient(connection).check()
        honcho = WorkspaceReader(connection, source)
        if earlier:
            print(f"Workspace {source} is already adopted, as {earlier}. Nothing was added.")
            survey = await Adoption(database, honcho, lambda *_: None).complete(earlier)
            print(*_copies(survey.clones), sep="\n")
            if strays := await sessions_written_past_sinan(database, honcho):
                raise Conflict(
                    f"Something has written to Honcho past Sinan, in: {_list_names(strays)}. "
                    "Sinan has no copy of that, and a purge would lose it. "
                    "Point every writer at Sinan."
                )
            return Exit.DONE
        with progress_bars(keep=True) as show:
            outcome = await Adoption(database, honcho, show).run(choices)
    finally:
        await connection.close()
    if not outcome.adopted:
        return _stop(Exit.UNDECIDED, _questions(outcome))
    print(f"Adopted {source} as workspace {choices.name} of {database.where}.\n{_summary(outcome)}")
    return Exit.DONE


def _questions(outcome: Outcome) -> str:
    lines = ["Everything is copied, but the workspace is not adopted until you choose."]
    if private := outcome.undecided_private:
        lines += [
            "",
            f"{sum(outcome.survey.private.values())} message(s) say that they are private, or have "
            f"a rule that Sinan cannot read, in: {_list_names(private)}.",
            "Honcho has read them, and what it derived could repeat them to others.",
            "  --purge-private    has Honcho forget those sessions, and read the rest again",
            "If a word such as `public` in metadata.visibility meant no limit, run with --discard,",
            "and import again with --open-visibility public.",
        ]
    if departed := outcome.undecided_departed:
        lines += [
            "",
            f"A member has left: {_list_names(departed)}.",
            "Its chat and dreams in Honcho still reach what was written there after it left.",
            "  --departed keep    accepts that for the old messages; new ones are out of its reach",
            "  --departed purge   has Honcho forget those sessions, and read them again without it",
        ]
    lines += ["", "A purge costs LLM calls, and the members' cards and dream conclusions."]
    return "\n".join(lines)


def _summary(outcome: Outcome) -> str:
    survey = outcome.survey
    lines = [f"{survey.peers} peer(s), {survey.sessions} session(s), {survey.messages} message(s)."]
    if outcome.purged:
        lines.append(f"The server will purge and replay: {_list_names(outcome.purged)}.")
    if outcome.renumbered:
        lines.append(f"{outcome.renumbered} message(s) got a new id, since the store had theirs.")
    if survey.closed:
        lines.append(
            "Sinan takes `closed: true` to mean that only a session's members hear what is said "
            f"there. Check that this holds for: {_list_names(survey.closed)}."
        )
    lines += _copies(survey.clones)
    lines.append("From now on, write to it only through Sinan.")
    return "\n".join(lines)


def _copies(clones: Clones) -> list[str]:
    lines = []
    if clones.linked:
        lines.append(
            "Honcho cloned these sessions. Their copied messages will be deleted or narrowed with "
            f"the originals: {_list_names(clones.linked)}."
        )
    if clones.unclear:
        lines.append(
            "Honcho cloned these sessions, but it is not clear from which. Deleting a message "
            f"elsewhere will not reach its copy in: {_list_names(clones.unclear)}."
        )
    lines.append(
        "A purge will not reach text that your application itself copied into another session, "
        "or into a conclusion or card of a peer outside the session."
    )
    return lines


def _list_names(names: Collection[str]) -> str:
    more = len(names) - _NAMES_SHOWN
    return ", ".join(sorted(names)[:_NAMES_SHOWN]) + (f" and {more} more" if more > 0 else "")


def _stop(code: Exit, message: str) -> Exit:
    typer.echo(f"sinan: {message}", err=True)
    return code
