from sinan.api.fields import Page, Paging, PathName
from sinan.api.honcho.derived_models import ConclusionBatch, ConclusionSearch
from sinan.api.honcho.errands import AnyDesk
from sinan.api.honcho.models import Listing
from sinan.api.honcho.restrictions import HonchoRoute
from sinan.api.trailing import TrailedRouter
from sinan.forwarding.derived import conclusions, writing
from sinan.forwarding.derived.criteria import sole
from sinan.upstream.derived import Conclusion
from sinan.upstream.honcho import NewConclusion

router = TrailedRouter(
    prefix="/v3/workspaces/{workspace}/conclusions", tags=["derived"], route_class=HonchoRoute
)


@router.post("", status_code=201)
async def create_conclusions(desk: AnyDesk, body: ConclusionBatch) -> list[Conclusion]:
    batch = [NewConclusion(**each.model_dump()) for each in body.conclusions]
    named = {each.session_id for each in batch}
    errand = desk.naming(named.pop() if len(named) == 1 else None)
    return await errand.write(writing.conclude, batch)


@router.post("/list")
async def list_conclusions(
    desk: AnyDesk, paging: Paging, body: Listing | None = None
) -> Page[Conclusion]:
    filters = (body.filters if body else None) or {}
    errand = await desk.caught_up(sole(filters, "session_id"))
    return Page[Conclusion].of(await conclusions.page(errand, filters, paging), lambda each: each)


@router.post("/query")
async def query_conclusions(desk: AnyDesk, body: ConclusionSearch) -> list[Conclusion]:
    filters = body.filters or {}
    errand = await desk.caught_up(sole(filters, "session_id"))
    return await conclusions.nearest(errand, filters, body.query, body.top_k, body.distance)


@router.delete("/{conclusion}", status_code=204)
async def delete_conclusion(desk: AnyDesk, conclusion: PathName) -> None:
    await conclusions.delete(desk.errand, conclusion)
    await desk.caught_up()
