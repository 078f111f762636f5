"""A chat answer as Honcho's server-sent events."""

import json
from collections.abc import AsyncGenerator
from contextlib import aclosing

from fastapi.responses import StreamingResponse
from starlette.types import Send

from sinan.errors import SinanError


class ChatStream(StreamingResponse):
    """One that fails ends with an `error` event and a broken connection, since Honcho's SDK takes
    any stream that closes cleanly for a whole answer."""

    def __init__(self, first: str, rest: AsyncGenerator[str, None]) -> None:
        super().__init__(rest, media_type="text/event-stream")
        self._first, self._rest = first, rest

    async def stream_response(self, send: Send) -> None:
        async def emit(*, more: bool = True, **event: object) -> None:
            body = f"data: {json.dumps(event)}\n\n".encode()
            await send({"type": "http.response.body", "body": body, "more_body": more})

        async with aclosing(self._rest):
            await send({"type": "http.response.start", "status": 200, "headers": self.raw_headers})
            await emit(delta={"content": self._first}, done=False)
            try:
                async for piece in self._rest:
                    await emit(delta={"content": piece}, done=False)
            except SinanError as error:
                await emit(error=str(error), done=False)
            else:
                await emit(done=True, more=False)
