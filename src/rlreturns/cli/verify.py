"""`rlreturns verify`: test someone's own function."""

import ast
import re
from typing import Annotated, Any

import typer

from rlreturns.cli.output import AsJson, print_json

Pairs = list[str] | None


def verify(
    target: Annotated[str, typer.Argument(metavar="FILE.py:FUNCTION", help="The function to test. The file is run.")],
    roles: Annotated[
        Pairs, typer.Option("--map", metavar="NAME=ROLE", help="What a parameter stands for, as in x=rewards.")
    ] = None,
    values: Annotated[
        Pairs, typer.Option("--set", metavar="NAME=VALUE", help="A value to pass, or a built-in gamma, lam or n.")
    ] = None,
    computes: Annotated[str | None, typer.Option(help="Insist on total, returns, n_step, td, gae or vtrace.")] = None,
    axis: Annotated[int | None, typer.Option(help="The time axis of your batches: 0 for first, -1 for last.")] = None,
    autoreset: Annotated[
        bool, typer.Option("--autoreset", help="Your rollouts hold Gymnasium's next-step filler rows.")
    ] = False,
    strict: Annotated[bool, typer.Option("--strict", help="Count warnings as faults.")] = False,
    as_json: AsJson = False,
) -> None:
    """Test your own returns, n-step or GAE function, and name its faults. Exits with 1 if it has any."""
    from rlreturns import diagnosis
    from rlreturns.diagnosis.loading import function_in, loaded

    mapping = _pairs("--map", roles)
    fixed = {name: _literal(text) for name, text in _pairs("--set", values).items()}
    parts = re.fullmatch(r"(.+?)::?([\w.]*)", target)
    source, name = parts.groups() if parts else (target, "")
    with loaded(source) as module:
        function = function_in(module, name)
        verdict = diagnosis.verify(
            function, mapping, fixed=fixed, computes=computes, axis=axis, autoreset=autoreset, strict=strict
        )
    if as_json:
        print_json(verdict.to_dict())
    else:
        print(verdict)
    raise typer.Exit(0 if verdict else 1)


def _pairs(option: str, given: Pairs) -> dict[str, str]:
    pairs = [pair.partition("=") for text in given or () for pair in re.split(r",\s*(?=[\w.]+=)", text)]
    for name, _, value in pairs:
        if not (name and value):
            raise ValueError(f"{option} takes a parameter's name, then =, then its meaning, but got {name or value!r}.")
    return {name.strip(): value.strip() for name, _, value in pairs}


def _literal(text: str) -> Any:
    try:
        return ast.literal_eval({"true": "True", "false": "False", "none": "None"}.get(text, text))
    except ValueError, SyntaxError:
        return text
