"""`rlreturns explore`: the explorer, in a browser."""

import os
import signal
import sys
from pathlib import Path
from typing import Annotated

import typer

from rlreturns.cli.output import tell


def explore(
    files: Annotated[
        list[Path] | None, typer.Argument(metavar="[FILE]...", help="Logs, or folders of logs, for the Your data view.")
    ] = None,
    port: Annotated[
        int | None,
        typer.Option(min=0, max=65535, help="The port on 127.0.0.1; 0 takes a free one. [default: 8765, if free]"),
    ] = None,
    no_browser: Annotated[bool, typer.Option("--no-browser", help="Only print the address.")] = False,
) -> None:
    """Open a local page on which to see what gamma does: to rewards, to a gridworld, and to your own logs."""
    from rlreturns.explorer.server import serve

    def announce(address: str) -> None:
        print(address, flush=True)
        tell("The explorer is running at that address. Press Ctrl+C to stop it.")

    # Uvicorn stops in good order for SIGTERM alone, so a closed terminal is passed on as that. Under nohup it goes on.
    if sys.platform != "win32" and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        signal.signal(signal.SIGHUP, lambda number, frame: signal.raise_signal(signal.SIGTERM))
    status = 0
    try:
        serve(files or [], port=port, browser=not no_browser, announce=announce)
    except SystemExit as stop:
        status = int(stop.code or 0)
    # All is cleaned up and printed. Python's own exit would pull LLVM and modules from under the warm-up thread.
    os._exit(status)
