"""`rlreturns evaluate`, and the options and output that `compare` shares with it."""

import inspect
import re
from collections.abc import Callable
from typing import Annotated

import typer

import rlreturns
from rlreturns.cli.log_options import LogOptions, Logs, with_log_options
from rlreturns.cli.output import AsJson, print_json, tell

Gammas = Annotated[
    list[str],
    typer.Option(metavar="G", help="The discount factor, in [0, 1]. For several, repeat it or write 0.9,0.99."),
]
By = Annotated[
    list[str] | None,
    typer.Option(
        metavar="COLUMN",
        help='The column that names the policy, or "file". May be repeated. By default a policy column, or else each '
        "LOG is a policy.",
    ),
]
Ignore = Annotated[
    list[str] | None,
    typer.Option(metavar="run|task|value", help="Pool the runs or the tasks, or leave truncations unfilled."),
]
Paired = Annotated[bool, typer.Option("--paired", help="Take differences seed by seed, where policies share seeds.")]
Confidence = Annotated[float, typer.Option(help="The level of the intervals.")]
Resamples = Annotated[int | None, typer.Option(help="The size of the bootstrap over tasks. By default up to 50,000.")]
Report = Annotated[str | None, typer.Option(metavar="FILE.html", help="Also write one page with tables and figures.")]
Curves = Annotated[bool, typer.Option("--curves", help="Also print each policy's value and interval over gamma.")]


def command(question: str, about: str) -> Callable[..., None]:
    """Return the command that asks `rlreturns.evaluate` or `rlreturns.compare`."""

    def ask(
        logs: Logs,
        gamma: Gammas,
        by: By = None,
        ignore: Ignore = None,
        paired: Paired = False,
        confidence: Confidence = 0.95,
        resamples: Resamples = None,
        report: Report = None,
        curves: Curves = False,
        as_json: AsJson = False,
        *,
        log: LogOptions,
    ) -> None:
        if report is not None and not report.lower().endswith((".html", ".htm")):
            raise ValueError(f"The report is a web page, so its name must end in .html, but got {report}.")
        result = getattr(rlreturns, question)(
            logs,
            gamma=[number for text in gamma for number in _gammas(text)],
            by=by,
            ignore=ignore,
            confidence=confidence,
            resamples=resamples,
            **({"paired": True} if paired else {}),
            **log.given(),
        )
        for note in result.reading:
            tell(note)
        if report is not None:
            result.save_report(report)
            tell(f"Wrote {report}.")
        if as_json:
            print_json(result.to_dict(curves=curves))
        else:
            print(result.text(curves=curves))

    ask.__doc__ = f"{about}\n\nTraining runs come from a column, or else a policy's files are its runs."
    if question == "evaluate":
        signature = inspect.signature(ask)
        kept = [option for option in signature.parameters.values() if option.name != "paired"]
        ask.__signature__ = signature.replace(parameters=kept)  # type: ignore[attr-defined]
    return with_log_options(ask)


def _gammas(text: str) -> list[float]:
    if re.search(r"(^|,)\s*0,\d", text) and "." not in text:
        raise ValueError(f"--gamma {text} may be one number or several. Write decimals with a point: 0.9, or 0.0,1.0.")
    try:
        return [float(part) for part in text.split(",")]
    except ValueError:
        raise ValueError(f"--gamma must be a number in [0, 1], or several as in 0.9,0.99, but got {text!r}.") from None


evaluate = command("evaluate", "Estimate each policy's mean discounted return, with an interval.")
