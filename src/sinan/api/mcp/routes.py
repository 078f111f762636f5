"""The HTTP routes /mcp and /discipline."""

from collections.abc import Callable
from typing import Annotated

from fastapi import APIRouter, Header, Query, Request, Response
from fastapi.responses import PlainTextResponse

from sinan.access import keys
from sinan.api.bodies import StrictRoute
from sinan.api.calls import AnyVisit
from sinan.api.fields import Name
from sinan.api.mcp.discipline import DISCIPLINE
from sinan.api.mcp.project import Project
from sinan.api.mcp.tool import ToolCall
from sinan.errors import Forbidden, Invalid
from sinan.text.scope import REPOSITORY, parse_scope

router = APIRouter(tags=["memory"], route_class=StrictRoute)


@router.get("/discipline", response_class=PlainTextResponse)
async def get_discipline() -> str:
    """When an agent should write, recall, verify and maintain, for a system prompt."""
    return DISCIPLINE


@router.post("/mcp", include_in_schema=False)
async def mcp(
    request: Request,
    visit: AnyVisit,
    sinan_workspace: Annotated[Name | None, Header()] = None,
    workspace: Annotated[Name | None, Query()] = None,
    sinan_repository: Annotated[str | None, Header(max_length=300, pattern=r"^[!-~]+$")] = None,
    sinan_team: Annotated[bool, Header()] = False,
) -> Response:
    """A bad key is a 401. Whatever else is wrong with the caller is a tool's error."""
    services, credentials = visit.services, visit.credentials
    key = await services.read(lambda db: keys.authenticate(db, credentials.secret))
    named = {
        *request.headers.getlist("sinan-workspace"),
        *request.query_params.getlist("workspace"),
    }
    if len(named) > 1:
        raise Invalid("The request names more than one workspace.")
    if sinan_team and not sinan_repository:
        raise Invalid("Sinan-Team shares one repository's memories: name it in Sinan-Repository.")
    here = parse_scope({REPOSITORY: sinan_repository} if sinan_repository else {})
    project = Project(here, sinan_team, key.rights.defaults)

    def call_of() -> ToolCall:
        chosen = sinan_workspace or workspace or key.workspace
        if chosen is None:
            raise Forbidden(
                "The admin key needs a workspace: name one with the Sinan-Workspace header, "
                "?workspace= or `sinan mcp --workspace`."
            )
        return ToolCall(services, credentials, chosen, request, project)

    body = await request.body()
    return await services.compute(lambda: _response_to(body, call_of))


def _response_to(body: bytes, call_of: Callable[[], ToolCall]) -> Response:
    # Imported on first use, and off the event loop: the SDK would slow every start by a second.
    from sinan.api.mcp.handler import response_to

    return response_to(body, call_of)
