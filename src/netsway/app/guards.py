"""Who may talk to the app, and how much they may send."""

import secrets

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

LOOPBACK = "127.0.0.1"
MOST_UPLOAD = 200_000_000  # Bytes. It is held in memory, and parsing takes ten times as much.
MOST_FORM = 1_000_000  # Bytes: room for some 30,000 names.
HEADERS = {
    # Charts carry their own style attributes.
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; img-src data:; "
        "connect-src 'self'; form-action 'none'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",  # Or the browser would keep a copy of the data.
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
REFUSAL = "This is not the address that netsway printed. Open that one, with its key."


class Guard:
    """Let through only the requests whose path begins with the key, from the app's own page.

    A wrong Host is how another site would reach the port through its own name. The key is in the
    path because a cookie would go to every other port of this machine too.

    The first request for `ticket` is sent on to the key. A browser is opened at that address, since
    other users of the machine can read its command line.
    """

    def __init__(self, app: ASGIApp, port: int, key: str, ticket: str | None) -> None:
        self._app, self._key, self._ticket = app, key, ticket
        self._host = LOOPBACK if port == 80 else f"{LOOPBACK}:{port}"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        answer: ASGIApp = PlainTextResponse(REFUSAL, 403)
        if self._admits(scope, self._key):
            answer = self._app
        elif self._ticket is not None and self._admits(scope, self._ticket):
            answer, self._ticket = RedirectResponse(f"/{self._key}/"), None
        await answer(scope, receive, with_headers)

    def _admits(self, scope: Scope, secret: str) -> bool:
        headers, given = Headers(scope=scope), scope["path"].removeprefix("/").partition("/")[0]
        return (
            headers.getlist("host") == [self._host]
            and headers.getlist("origin") in ([], [f"http://{self._host}"])
            and secrets.compare_digest(given.encode(errors="replace"), secret.encode())
        )


async def limited_body(request: Request, most: int) -> bytes:
    """Return a request's body, and stop reading one of more than `most` bytes."""
    refusal = HTTPException(413, f"That is more than the {most / 1e6:g} MB that can be sent.")
    if int(request.headers.get("content-length", 0)) > most:
        raise refusal
    body = bytearray()
    async for piece in request.stream():
        body += piece
        if len(body) > most:
            raise refusal
    return bytes(body)
