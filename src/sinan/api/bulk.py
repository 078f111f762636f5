"""Lets the request for a bulk change wait for its steps, without holding the writer."""

import asyncio
import time
from functools import partial

from sinan.api.calls import WriteCall
from sinan.api.errors import DATABASE_FAULTS
from sinan.conversations import bulk_work
from sinan.errors import SinanError

LONGEST_WAIT_SECONDS = 300
_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 0.01, 0.25


async def wait_for_steps(call: WriteCall, *, removal: bool = False) -> None:
    """After the call's write. The change is stored, so the wait never fails: it only ends early,
    at its limit, when the server stops or when the store cannot be read."""
    services, workspace_id = call.services, call.identified[-1].workspace_id
    deadline, pause = time.monotonic() + LONGEST_WAIT_SECONDS, _FIRST_PAUSE_SECONDS
    is_unfinished = partial(
        bulk_work.is_unfinished, services.database, workspace_id, removal=removal
    )
    while time.monotonic() < deadline and not services.notifier.closed:
        try:
            if not await asyncio.to_thread(is_unfinished):
                return
        except (SinanError, *DATABASE_FAULTS):
            return
        await asyncio.sleep(pause)
        pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)
