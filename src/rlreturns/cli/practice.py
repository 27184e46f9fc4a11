"""`rlreturns practice`: write the coding challenges, and check the answers."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from rlreturns.cli.output import AsJson, print_json, tell
from rlreturns.display.tables import Table, printable

if TYPE_CHECKING:
    from rlreturns.course.practice import Attempt

FOLDER = Path("practice")


def practice(
    path: Annotated[
        Path | None,
        typer.Argument(help="The folder for the challenges (default: practice), or one file to check."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Write three coding challenges as starter files. Run it again to check your answers. Exits with 1 on a fault."""
    from rlreturns.course.practice import CHALLENGES, challenges_in, check, write_starters

    if path is None:
        path = Path() if any(Path(one.file).exists() for one in CHALLENGES) else FOLDER
    one_file = path.is_file() or path.suffix == ".py"
    written = [] if one_file else write_starters(path)
    if one_file:
        attempts = [check(one, path) for one in challenges_in(path)]
    else:
        attempts = [check(one, path / one.file) for one in CHALLENGES]
    if written:
        tell(f"Wrote {', '.join(map(str, written))}.")
    if as_json:
        print_json({"written": [str(file) for file in written], "challenges": [_entry(one) for one in attempts]})
    else:
        _show(attempts)
    failing = {"wrong", "not started"} if one_file else {"wrong"}
    raise typer.Exit(int(any(attempt.status in failing for attempt in attempts)))


def _entry(attempt: Attempt) -> dict[str, Any]:
    where = {"title": attempt.challenge.title, "file": str(attempt.path), "function": attempt.challenge.function}
    return {**where, "status": attempt.status, "faults": list(map(asdict, attempt.faults)), "error": attempt.error}


def _show(attempts: list[Attempt]) -> None:
    print(
        Table(("challenge", "file", "status"), [(one.challenge.title, str(one.path), one.status) for one in attempts])
    )
    for attempt in attempts:
        problems = [printable(attempt.error)] if attempt.error else attempt.faults
        for problem in problems:
            print(f"\n{printable(str(attempt.path))}: {problem}")
    if unsolved := [attempt for attempt in attempts if attempt.status != "solved"]:
        print(f"\nNext: edit {printable(str(unsolved[0].path))}, then run this command again.")
    else:
        print("\nSolved. To test your own training code in the same way: rlreturns verify FILE.py:FUNCTION")
