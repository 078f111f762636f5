"""Which web pages may call the server."""

from fastapi import FastAPI
from starlette.datastructures import Headers
from starlette.middleware.cors import CORSMiddleware

from sinan.config import CorsSettings
from sinan.errors import Forbidden

_EXPOSED = (
    "Content-Disposition",
    "ETag",
    "Retry-After",
    "Sinan-Still-Readable",
    "Sinan-Warning",
    "WWW-Authenticate",
    "X-Request-ID",
)


def install(app: FastAPI, settings: CorsSettings) -> None:
    """Call it after the other middleware, so that their refusals have the headers too."""
    if settings.origins:
        app.add_middleware(
            CORSMiddleware,
            allow_origins=settings.origins,
            allow_methods=["*"],
            allow_headers=["*"],
            allow_private_network=True,
            expose_headers=_EXPOSED,
        )


def require_listed(headers: Headers, settings: CorsSettings) -> None:
    """For MCP. The server's own origin is no exception: a page that rebinds a name has that."""
    if "*" not in settings.origins and set(headers.getlist("origin")) - set(settings.origins):
        raise Forbidden(
            "This Origin may not use MCP. The operator lists those that may in the setting "
            "cors.origins (SINAN_CORS__ORIGINS)."
        )
