import asyncio
from collections.abc import Iterator

from sinan.cli.checks.finding import Check, Finding
from sinan.config import HonchoSettings
from sinan.upstream.connection import Connection
from sinan.upstream.failures import HonchoError
from sinan.upstream.honcho import Honcho

_CHECK = Check("honcho")


def examine(settings: HonchoSettings) -> Iterator[Finding]:
    if settings.url is None:
        yield _CHECK.skipped("Standalone: with no honcho.url there is no chat and no summary.")
        return
    place = f"{settings.url.host}:{settings.url.port}"  # the URL may hold a password
    try:
        asyncio.run(_ask(settings))
    except HonchoError as error:
        yield _CHECK.failed(
            f"{place}: {error}",
            "Run Honcho v3, and set honcho.url (SINAN_HONCHO__URL) to its address, without /v3, "
            "and honcho.api_key to an admin key if its auth is on. Messages wait meanwhile.",
        )
        return
    yield _CHECK.ok(f"{place} answers, and has every operation that forwarding needs.")
    if settings.api_key is None:
        yield _CHECK.warning(
            "Honcho asks for no key, so whoever can reach it reads past Sinan's rules.",
            "Keep it on a network that agents cannot reach, or turn its auth on.",
        )


async def _ask(settings: HonchoSettings) -> None:
    connection = Connection(settings)
    try:
        await Honcho(connection).check()
    finally:
        await connection.close()
