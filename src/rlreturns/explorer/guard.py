"""Keeps other web sites from using the explorer, and keeps the page from loading anything from elsewhere."""

import re

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

# Any port will do, since an SSH tunnel may change it.
_LOOPBACK = re.compile(r"(localhost|127\.0\.0\.1|\[::1\])(:\d+)?", re.IGNORECASE)

_HEADERS = {
    # Plotly writes its own style sheet into the page, and draws a downloaded picture from a blob.
    "content-security-policy": "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
    "cache-control": "no-cache",
}


def _objection(headers: Headers) -> str | None:
    host = headers.get("host", "")
    if not _LOOPBACK.fullmatch(host):
        return "The explorer answers only at 127.0.0.1 or localhost. Open the address that it printed."
    if any(origin.lower() != f"http://{host.lower()}" for origin in headers.getlist("origin")):
        return "The explorer answers only its own page. Open the address that it printed."
    return None


def guarded(app: ASGIApp) -> ASGIApp:
    """Refuse a request with a foreign Host or Origin, and add the security headers to every other answer."""

    async def guard(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        objection = _objection(Headers(scope=scope)) if scope["type"] == "http" else None
        answer = JSONResponse({"error": objection}, 403) if objection else app
        await answer(scope, receive, send_with_headers)

    return guard
