"""The `rlreturns` command: finds the subcommand, and turns bad input into one message and exit status 2."""

import atexit
import gc
import io
import os
import signal
import sys
from importlib import import_module
from typing import Annotated

import typer

import rlreturns
from rlreturns.cli.output import tell

# Each is the function of that name in the module of that name. Only the one that is asked for gets imported.
COMMANDS = (
    "demo",
    "explain",
    "returns",
    "check",
    "evaluate",
    "compare",
    "solve",
    "breakpoints",
    "verify",
    "practice",
    "explore",
)


def _show_version(asked: bool) -> None:
    if asked:
        print(rlreturns.__version__)
        raise typer.Exit


def _root(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Print the version.")] = False,
) -> None:
    """The discounted return: compute it from logs, compare policies, solve models, and see what gamma changes."""


def _app(arguments: list[str]) -> typer.Typer:
    app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
    app.callback()(_root)
    for name in [name for name in COMMANDS if [name] == arguments[:1]] or COMMANDS:
        module = import_module(f"rlreturns.cli.{name}")
        app.command(name, context_settings=getattr(module, "CONTEXT", None))(getattr(module, name))
    return app


def main(arguments: list[str] | None = None) -> None:
    """Run one command and exit."""
    if arguments is None:
        arguments = sys.argv[1:]
        gc.set_threshold(200_000)  # Collecting garbage during imports and at exit takes 0.2 s for nothing.
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")  # Arrows and users' names, where the locale has none.
        atexit.register(gc.freeze)
        _unwind_when_stopped()
    try:
        try:
            _app(arguments)(arguments, prog_name="rlreturns")
        finally:
            _flush()
    except BrokenPipeError:  # The reader has seen enough, as `head` does.
        sys.exit(1)
    except (ValueError, OSError, ModuleNotFoundError, MemoryError) as error:
        tell(f"Error: {_describe(error)}")
        sys.exit(2)


def _unwind_when_stopped() -> None:
    """Exit by an exception, so that drafts are removed. A signal that is ignored, as under nohup, stays so."""
    for stop in signal.Signals:
        if stop.name in ("SIGTERM", "SIGHUP") and signal.getsignal(stop) == signal.SIG_DFL:
            signal.signal(stop, lambda number, frame: sys.exit(128 + number))


def _flush() -> None:
    """Write what is buffered while a failure can still be reported. Python would try again at exit, and complain."""
    try:
        print(end="", flush=True)
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise


def _describe(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "Out of memory. Free some, or give a smaller input."
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."
    return str(error)
