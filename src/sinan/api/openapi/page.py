"""/docs: Swagger UI from an installed package. Keys are typed into it, so it may reach no other
origin."""

from importlib.resources import files

from fastapi import APIRouter
from fastapi.responses import FileResponse, HTMLResponse, Response

from sinan.errors import NotFound

router = APIRouter(include_in_schema=False)

# Links are relative, so that a proxy may add a prefix.
_PAGE = """\
<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Sinan's API</title>
<link rel="icon" href="data:,">
<link rel="stylesheet" href="docs/swagger-ui.css">
<main id="api"></main>
<script src="docs/swagger-ui-bundle.js"></script>
<script src="docs/start.js"></script>
</html>
"""
_START = 'SwaggerUIBundle({url: "openapi.json", dom_id: "#api", deepLinking: true});\n'
_ASSETS = {"swagger-ui.css": "text/css", "swagger-ui-bundle.js": "text/javascript"}
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


@router.get("/docs")
async def docs_page() -> HTMLResponse:
    return HTMLResponse(_PAGE, headers=_HEADERS)


@router.get("/docs/{file}")
async def docs_file(file: str) -> Response:
    if file == "start.js":
        return Response(_START, media_type="text/javascript", headers=_HEADERS)
    if file not in _ASSETS:
        raise NotFound("The page has no such file.")
    path = files("fastapi_offline") / "static" / file
    return FileResponse(str(path), media_type=_ASSETS[file], headers=_HEADERS)
