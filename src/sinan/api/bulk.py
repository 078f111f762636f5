"""Lets the request for a bulk change wait for its steps, without holding the writer."""

import asyncio
import time

from sinan.api.calls import WriteCall
from sinan.conversations import bulk_work

LONGEST_WAIT_SECONDS = 300
_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 0.01, 0.25


async def wait_for_steps(call: WriteCall, *, removal: bool = False) -> None:
    """After the call's write. The change is stored, so the wait never fails: it only ends early,
    at its limit or when the server stops."""
    services, workspace_id = call.services, call.identified[-1].workspace_id
    deadline, pause = time.monotonic() + LONGEST_WAIT_SECONDS, _FIRST_PAUSE_SECONDS
    while time.monotonic() < deadline and not services.notifier.closed:
        if not await asyncio.to_thread(
            bulk_work.is_unfinished, services.database, workspace_id, removal=removal
        ):
            return
        await asyncio.sleep(pause)
        pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)
