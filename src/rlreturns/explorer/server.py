"""Runs the explorer on this machine's loopback address."""

import socket
import tempfile
import threading
import webbrowser
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

import uvicorn

from rlreturns.explorer.app import create_app
from rlreturns.explorer.shelf import Shelf
from rlreturns.explorer.warming import warm_up

HOST = "127.0.0.1"
USUAL_PORT = 8765  # A browser keeps the course's progress for each port, so the same one is tried first every time.


def _listen(port: int | None) -> socket.socket:
    try:
        return socket.create_server((HOST, USUAL_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return socket.create_server((HOST, 0))
        raise ValueError(f"Port {port} is in use or not allowed. Pass another, or --port 0 for a free one.") from error


def serve(files: Sequence[Path], *, port: int | None, browser: bool, announce: Callable[[str], None]) -> None:
    """Serve the explorer until interrupted. `announce` is given its address, once connections are accepted."""
    with tempfile.TemporaryDirectory(prefix="rlreturns-") as uploads:
        shelf = Shelf(files, Path(uploads))
        app = create_app(shelf)
        with _listen(port) as listener, suppress(KeyboardInterrupt):
            # Connections inherit this. Without it, each small answer waits 40 ms for the browser's acknowledgement.
            listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            address = f"http://{HOST}:{listener.getsockname()[1]}/" + ("#/data" if files else "")
            announce(address)
            threading.Thread(target=warm_up, args=[shelf], daemon=True).start()
            if browser:
                threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
            config = uvicorn.Config(  # Its own `log_config` would close every logging handler in the process.
                app, log_config=None, log_level="warning", lifespan="off", ws="none", timeout_graceful_shutdown=2
            )
            uvicorn.Server(config).run([listener])
