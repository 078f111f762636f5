"""The client for programs that do not await."""

from collections.abc import Callable, Coroutine
from functools import wraps
from typing import Any, Concatenate, ParamSpec, Self, TypeVar, cast

from sinan.client.calls import AsyncSinan, Client
from sinan.client.transport import BlockingTransport

P = ParamSpec("P")
T = TypeVar("T")


def _blocking(
    call: Callable[Concatenate[AsyncSinan, P], Coroutine[Any, Any, T]],
) -> Callable[Concatenate["Sinan", P], T]:
    """Over a `BlockingTransport` a call never suspends, so its first step is all of it."""

    @wraps(call)
    def run(self: "Sinan", /, *arguments: P.args, **options: P.kwargs) -> T:
        try:
            call(cast("AsyncSinan", self), *arguments, **options).send(None)
        except StopIteration as finished:
            return cast("T", finished.value)
        raise AssertionError(f"{call.__name__} waited for an event loop")

    return run


class Sinan(Client):
    """Sinan's memory. Threads may share one, and it works inside a running event loop.

    A call with `user` reads and writes only that person's chat, and what has been shared with
    them. A call with none is made as the client's own peer, which is in no user's chat.
    Every failure is a `SinanError`.
    """

    _transport = BlockingTransport

    add = _blocking(AsyncSinan.add)
    context = _blocking(AsyncSinan.context)
    remember = _blocking(AsyncSinan.remember)
    settle = _blocking(AsyncSinan.settle)
    recall = _blocking(AsyncSinan.recall)
    verify = _blocking(AsyncSinan.verify)
    profile = _blocking(AsyncSinan.profile)
    share = _blocking(AsyncSinan.share)
    forget = _blocking(AsyncSinan.forget)
    forget_user = _blocking(AsyncSinan.forget_user)
    put_document = _blocking(AsyncSinan.put_document)
    get_document = _blocking(AsyncSinan.get_document)
    documents = _blocking(AsyncSinan.documents)
    delete_document = _blocking(AsyncSinan.delete_document)
    inbox = _blocking(AsyncSinan.inbox)
    tools = _blocking(AsyncSinan.tools)
    discipline = _blocking(AsyncSinan.discipline)
    call_tool = _blocking(AsyncSinan.call_tool)
    close = _blocking(AsyncSinan.close)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
