"""The export of a workspace, as a stream."""

import asyncio
import threading
from collections.abc import Generator

from fastapi.responses import StreamingResponse
from starlette.types import Send

from sinan.access.callers import identify
from sinan.api.calls import AnyCall, Call
from sinan.api.native.base import workspace_router
from sinan.errors import SinanError
from sinan.transfer import export
from sinan.transfer.lines import MEDIA_TYPE

router = workspace_router("operating")

# An open snapshot keeps deleted text in the WAL, so a client that stops reading loses it.
_STALLED_SECONDS = 30


class Export(StreamingResponse):
    """One that cannot be finished ends with a broken connection, and no `end` line."""

    media_type = MEDIA_TYPE

    def __init__(self, call: Call, id_: str) -> None:
        headers = {
            "Content-Disposition": f'attachment; filename="{call.workspace}.jsonl"',
            "Cache-Control": "no-store",
        }
        super().__init__((), headers=headers)
        self._call, self._pieces = call, self._read(id_)
        self._reading = threading.Lock()

    async def stream_response(self, send: Send) -> None:
        services = self._call.services
        try:
            await send({"type": "http.response.start", "status": 200, "headers": self.raw_headers})
            while piece := await services.compute(self._next):
                # The key may have been revoked since the snapshot began.
                await self._call.read(lambda reader: export.require_exporter(reader.caller))
                async with asyncio.timeout(_STALLED_SECONDS):
                    await send({"type": "http.response.body", "body": piece, "more_body": True})
            await send({"type": "http.response.body", "body": b""})
        except (SinanError, TimeoutError):
            pass
        finally:
            services.executor.threads.submit(self._close)

    def _read(self, id_: str) -> Generator[bytes, None, None]:
        call = self._call
        with call.services.database.read() as db:
            yield from export.export(db, identify(db, call.credentials, call.workspace), id_)

    def _next(self) -> bytes | None:
        with self._reading:
            return next(self._pieces, None)

    def _close(self) -> None:
        with self._reading:
            self._pieces.close()


@router.get(
    "/export",
    response_class=StreamingResponse,
    responses={200: {"content": {MEDIA_TYPE: {"schema": {"type": "string", "format": "binary"}}}}},
)
async def export_workspace(call: AnyCall) -> StreamingResponse:
    """One snapshot as JSON Lines, private records included. A whole one closes with `end`."""
    return Export(
        call, await call.note(lambda reader: export.note_export(reader.db, reader.caller))
    )
