"""Listen on the loopback address for as long as the app is in use."""

import secrets
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn

from netsway.app.guards import LOOPBACK, Guard
from netsway.app.routes import application
from netsway.app.session import Session
from netsway.errors import NetswayError, Option
from netsway.runtime.writing import discard_drafts

_SECONDS_TO_CLOSE = 0.5  # For the answers under way. Ctrl-C ends the process after one second.


@contextmanager
def serving(session: Session, port: int = 0, ticket: str | None = None) -> Iterator[str]:
    """Serve `session` from a thread, and yield its address. Port 0 is any free one.

    The path `ticket` leads to that address, once.
    """
    try:
        listening = socket.create_server((LOOPBACK, port))
    except OSError as error:
        raise NetswayError(
            "Cannot listen on port {port}. It may be in use. Leave out {option} to get a free one.",
            "port-taken",
            port=port,
            option=Option("port"),
        ) from error
    port, key = listening.getsockname()[1], secrets.token_urlsafe(24)
    # The log of requests is off, since every path holds the key.
    settings = uvicorn.Config(
        Guard(application(session, key), port, key, ticket),
        lifespan="off",
        ws="none",
        proxy_headers=False,
        access_log=False,
        log_level="error",
    )
    server = uvicorn.Server(settings)
    thread = threading.Thread(target=server.run, args=([listening],), daemon=True)
    thread.start()
    try:
        yield f"http://{LOOPBACK}:{port}/{key}/"
    finally:
        session.cancel()
        server.should_exit = True
        thread.join(_SECONDS_TO_CLOSE)
        discard_drafts()
