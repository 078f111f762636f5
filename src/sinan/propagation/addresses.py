"""Where a webhook may be sent: only to the hosts that the operator has listed."""

import httpx

from sinan.config import WebhookSettings
from sinan.errors import Invalid


def checked(url: str, settings: WebhookSettings) -> httpx.URL:
    """Read by the parser that will send to it, so that the two cannot disagree about the host."""
    try:
        address = httpx.URL(url)
        host = address.host
    except (httpx.InvalidURL, ValueError):
        raise Invalid("webhook_url is not a valid URL.") from None
    if address.scheme not in ("http", "https") or not host:
        raise Invalid("webhook_url must begin with http:// or https:// and a host.")
    if address.userinfo:
        raise Invalid("webhook_url may hold no user name or password: its requests are signed.")
    port = address.port if address.port is not None else 443 if address.scheme == "https" else 80
    name = f"[{host}]" if ":" in host else host
    if not 0 < port < 2**16 or {name, f"{name}:{port}"}.isdisjoint(settings.allowed_hosts):
        raise Invalid(
            f"Webhooks may not be sent to {name[:255]}:{port}. The operator lists the hosts that "
            "they may go to in the setting webhooks.allowed_hosts."
        )
    return address
