"""The options of every command that reads logs, made from the fields of `LogOptions`."""

import functools
import inspect
import warnings
from collections.abc import Callable
from dataclasses import Field, fields
from pathlib import Path
from typing import Annotated, Any

import typer

from rlreturns.episodes.findings import LogWarning
from rlreturns.episodes.options import LogOptions

__all__ = ["LogOptions", "Logs", "Scheduler", "with_log_options"]

Logs = Annotated[list[Path], typer.Argument(metavar="LOG...", help="Files, folders or globs.", show_default=False)]
Scheduler = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Spread the files over this Dask cluster.")]
_SWITCHES = {"join_files": "--join-files/--separate-files", "interleaved": "--interleaved/--reused-ids"}


def with_log_options(command: Callable[..., None]) -> Callable[..., None]:
    """Replace a command's `log: LogOptions` parameter by one option for each field."""

    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        log = LogOptions(**{option.name: arguments.pop(option.name) for option in fields(LogOptions)})
        with warnings.catch_warnings(action="ignore", category=LogWarning):  # Commands print these among their notes.
            command(**arguments, log=log)

    signature = inspect.signature(command, eval_str=True)
    own = [parameter for parameter in signature.parameters.values() if parameter.name != "log"]
    parameters = own + [_parameter(option) for option in fields(LogOptions)]
    run.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


def _parameter(option: Field[Any]) -> inspect.Parameter:
    flag = _SWITCHES.get(option.name, "--" + option.name.replace("_", "-"))
    annotation = Annotated[option.type, typer.Option(flag, **option.metadata)]  # type: ignore[name-defined]
    return inspect.Parameter(option.name, inspect.Parameter.KEYWORD_ONLY, default=option.default, annotation=annotation)
