"""`netsway app`."""

import signal
import sys
from pathlib import Path
from typing import Annotated

from netsway.cli.flags import Argument, Flag
from netsway.cli.output import as_flag
from netsway.cli.running import TERMINATED

SECONDS_BETWEEN_LOOKS = 0.2  # On Windows, Ctrl-C does not end a wait.


def app(
    file: Annotated[
        Path | None, Argument(metavar="[FILE]", help="Opinions, a saved network, or an edge list.")
    ] = None,
    port: Annotated[
        int, Flag(min=0, max=65535, metavar="N", help="By default, any free port.")
    ] = 0,
    no_browser: Annotated[
        bool, Flag("--no-browser", help="Only print the address to open.")
    ] = False,
) -> None:
    """Do the whole job in the browser, on this machine alone.

    \b
    Example:
      netsway app
      netsway app opinions.csv
    """
    import secrets
    import threading
    import webbrowser
    from urllib.parse import urljoin

    from netsway.app.server import serving
    from netsway.app.session import Session
    from netsway.workflow.project.held import HeldFile

    session, ticket = Session(as_flag), secrets.token_urlsafe(24)
    if hangup := getattr(signal, "SIGHUP", None):  # Closing the terminal's window sends it.
        signal.signal(hangup, lambda *_: sys.exit(TERMINATED))
    with serving(session, port, ticket) as address:
        if file is not None:
            session.add("table", HeldFile.named(file.name, file.expanduser().read_bytes()))
        print(f"netsway is open at\n  {address}")
        print(
            "Keep this window open. To stop, choose Close in the app, or press Ctrl-C.", flush=True
        )
        if not no_browser:  # Some browsers do not return until they are closed.
            once = urljoin(address, f"/{ticket}")
            threading.Thread(target=webbrowser.open, args=(once,), daemon=True).start()
        while not session.closed.wait(SECONDS_BETWEEN_LOOKS):
            pass
