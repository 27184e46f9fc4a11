"""What commands print: results on standard output, messages and progress on standard error."""

import json
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Annotated, Any

import typer

from rlreturns.display.plain import plain
from rlreturns.display.tables import printable

Gamma = Annotated[float, typer.Option(help="The discount factor, in [0, 1].", show_default=False)]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object instead of tables.")]


def tell(message: str) -> None:
    """Print a message on standard error."""
    print("\n".join(map(printable, message.split("\n"))), file=sys.stderr)


def print_json(result: dict[str, Any]) -> None:
    """Print one JSON object. NumPy values become plain ones, and numbers that JSON cannot hold become null."""
    print(json.dumps(plain(result)))


@contextmanager
def progress(label: str) -> Iterator[Callable[[float], None]]:
    """Yield a function that takes the finished fraction and, on a terminal, draws it as a bar."""
    if not sys.stderr.isatty():
        yield lambda fraction: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(label, total=1)
        yield lambda fraction: bar.update(task, completed=fraction)
