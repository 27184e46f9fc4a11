"""What `solve` and `breakpoints` share: the MODEL argument, the options that shape it, and the report."""

import json
import re
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from rlreturns.cli.output import progress, tell

if TYPE_CHECKING:
    from rlreturns.mdp import MDP, Breakpoints, Solution

CONTEXT = {"ignore_unknown_options": True}  # So that a map can start with a pit, such as -5.

Model = Annotated[
    str,
    typer.Argument(
        metavar="MODEL",
        help="A named model (watering, corridor, cake, berry-cake, berry-cake-feast, brambles, rover, money, postpone, "
        'forever), a map file, a map such as "S . . 10 / . # . 2", a table file, or a Gymnasium id.',
    ),
]
Slip = Annotated[float | None, typer.Option(help="Map: the chance that a move veers sideways.")]
StepCost = Annotated[float | None, typer.Option(help="Map: what every move costs.")]
BrambleCost = Annotated[float | None, typer.Option(help="Map: what a bramble costs (1 unless given).")]
Pay = Annotated[str | None, typer.Option(metavar="arrival|in_cell", help="Map: when a cell pays.")]
Prizes = Annotated[list[str] | None, typer.Option(metavar="SYMBOL=NUMBER", help="Map: the prize of a further symbol.")]
Columns = Annotated[
    list[str] | None, typer.Option(metavar="ROLE=NAME", help="Table or log: name a column, as in state=origin.")
]
Decimal = Annotated[str | None, typer.Option(metavar=".|,", help="Table: the decimal mark, where it is in doubt.")]
Count = Annotated[bool, typer.Option("--count", help="The file is a log of transitions: count the model from it.")]
UnknownEnds = Annotated[
    str | None, typer.Option(metavar="terminated|truncated", help="Log: what its ends are, if it does not say.")
]
Encoding = Annotated[str, typer.Option(help="The encoding of a text file.")]
EnvOptions = Annotated[
    list[str] | None, typer.Option(metavar="KEY=VALUE", help="Gymnasium: such as is_slippery=false.")
]
Report = Annotated[
    Path | None, typer.Option(metavar="FILE.html", help="Write a page with the map and the values over gamma.")
]

_OPTIONS = {
    "a map": ("slip", "step_cost", "bramble_cost", "pay", "prize"),
    "a table": ("column", "decimal"),
    "a log": ("count", "decimal", "column", "unknown_ends"),
    "a Gymnasium id": ("env_option",),
}


def load(model: str, encoding: str, **options: Any) -> MDP:
    """Build the model that a command was given."""
    from rlreturns.mdp import MDP, MODELS, gridworld, named_model
    from rlreturns.mdp.names import listed, shown

    given = {name: value for name, value in options.items() if value is not None and value is not False}
    name = model.lower().replace("_", "-")
    if _is_file(model):
        if "count" in given:
            columns = _settings("--column", _only("a log", given).get("column"))
            options = {name: given.get(name) for name in ("decimal", "unknown_ends")}
            return MDP.from_episodes(model, encoding=encoding, columns=columns, **options)
        text = _map_in(Path(model), encoding)
        if text is not None:
            return gridworld(text, **_map_options(given))
        columns = _settings("--column", _only("a table", given).get("column"))
        mdp = MDP.from_table(model, encoding=encoding, decimal=given.get("decimal"), columns=columns)
        if mdp.terminal.any():
            ends = listed(mdp.states[state] for state in mdp.terminal.nonzero()[0].tolist())
            tell(f"A state with no rows of its own ends the episode: {ends}.")
        return mdp
    if name in MODELS:
        mdp = named_model(name)
        if mdp.grid is None:
            _only(f"the {name} model", given)
        return MODELS[name].build(**_map_options(given)) if given else mdp
    if re.fullmatch(r"[\w/]+-v\d+", model):
        settings = _settings("--env-option", _only("a Gymnasium id", given).get("env_option"))
        return MDP.from_gymnasium(model, **{key: _value(text) for key, text in settings.items()})
    if _looks_like_a_map(model, _settings("--prize", given.get("prize"))):
        return gridworld(model.replace("/", "\n"), **_map_options(given))
    raise ValueError(
        f"{shown(model)} is not a file, a named model or a Gymnasium id such as FrozenLake-v1. "
        f"The named models are {', '.join(MODELS)}."
    )


def _looks_like_a_map(model: str, symbols: Iterable[str]) -> bool:
    """Whether it has no word in it, beyond a map's own letters and the symbols of prizes."""
    known = "|".join([*map(re.escape, symbols), "[SFHGXx]"])
    return not re.search(r"[^\W\d_]{2}", re.sub(known, " ", model)) and not Path(model[:200]).is_dir()


def _is_file(model: str) -> bool:
    try:
        return Path(model).exists() and not Path(model).is_dir()
    except OSError:  # A long map is too long for a file name.
        return False


def _map_in(path: Path, encoding: str) -> str | None:
    """Return the text of a map file, or None for a table: a file with another suffix, or with a header."""
    from rlreturns.files.streams import format_suffix, open_text

    if format_suffix(path) not in ("", ".txt", ".map", ".grid"):
        return None
    with open_text(path, encoding) as (file, _):
        text = file.read(1 << 16)
        return None if re.search("state|action|reward", text, re.IGNORECASE) else text + file.read()


def _only(kind: str, given: dict[str, Any]) -> dict[str, Any]:
    for name in given:
        if name not in _OPTIONS.get(kind, ()):
            home = next(other for other, names in _OPTIONS.items() if name in names)
            raise ValueError(f"--{name.replace('_', '-')} is for {home}, not for {kind}. Leave it out.")
    return given


def _map_options(given: dict[str, Any]) -> dict[str, Any]:
    options = dict(_only("a map", given))
    if "pay" in options:
        options["pay"] = options["pay"].lower().replace("-", "_")
    if "prize" in options:
        options["legend"] = {key: _value(text) for key, text in _settings("--prize", options.pop("prize")).items()}
    return options


def _settings(option: str, items: list[str] | None) -> dict[str, str]:
    for item in items or ():
        if "=" not in item:
            raise ValueError(f"{option} takes a name and a value joined by =, but got {item}.")
    return {key.strip(): text.strip() for key, _, text in (item.partition("=") for item in items or ())}


def _value(text: str) -> Any:
    try:
        return json.loads(text.lower() if text.lower() in ("true", "false") else "null" if text == "None" else text)
    except ValueError:
        return text


@contextmanager
def warnings_told() -> Iterator[None]:
    """Show the library's warnings as plain messages."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", RuntimeWarning)
        yield
    for message in dict.fromkeys(str(warning.message) for warning in caught):
        tell(f"Warning: {message}")


@contextmanager
def report_draft(path: Path | None, model: str) -> Iterator[Path | None]:
    """Yield where to write the report, if one was asked for. A bad path is refused before the work starts."""
    from rlreturns.files.atomic import replacing

    if path is None:
        yield None
        return
    with replacing(path, inputs=[model] if _is_file(model) else []) as draft:
        yield draft
    tell(f"Wrote {path}.")


def write_report(draft: Path, model: str, mdp: MDP, solution: Solution | None, found: Breakpoints | None) -> None:
    """Write the report on a model."""
    from rlreturns.mdp.report import model_report

    title = Path(model).name if _is_file(model) else model if len(model) < 40 else "A gridworld"
    with progress("Drawing values over gamma") as advance:
        draft.write_text(model_report(title, mdp, solution, found, advance), encoding="utf-8")
