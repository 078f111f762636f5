from sinan.api.calls import AnyCall, Call
from sinan.api.fields import PathName
from sinan.api.honcho.models import Message, SearchRequest
from sinan.api.honcho.restrictions import HonchoRoute
from sinan.api.trailing import TrailedRouter
from sinan.conversations.searching import Search, search_messages

router = TrailedRouter(
    prefix="/v3/workspaces/{workspace}", tags=["search"], route_class=HonchoRoute
)


@router.post("/search")
async def search_workspace(call: AnyCall, body: SearchRequest) -> list[Message]:
    return await _search(call, Search(body.query, body.limit, body.filters))


@router.post("/sessions/{session}/search")
async def search_session(call: AnyCall, session: PathName, body: SearchRequest) -> list[Message]:
    return await _search(call, Search(body.query, body.limit, body.filters, session=session))


@router.post("/peers/{peer}/search")
async def search_peer(call: AnyCall, peer: PathName, body: SearchRequest) -> list[Message]:
    """Searches the messages that this peer wrote."""
    return await _search(call, Search(body.query, body.limit, body.filters, author=peer))


async def _search(call: Call, search: Search) -> list[Message]:
    found = await call.read(search_messages, call.services.index, search)
    return Message.each(found, call.workspace)
