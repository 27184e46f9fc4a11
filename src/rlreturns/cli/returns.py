"""`rlreturns returns`: the return at every step of a log."""

from pathlib import Path
from typing import Annotated

import typer

from rlreturns.cli.log_options import LogOptions, Logs, Scheduler, with_log_options
from rlreturns.cli.output import AsJson, Gamma, print_json, progress, tell

Out = Annotated[Path | None, typer.Option(metavar="FILE", help="Write each step to a .csv, .tsv, .jsonl or .parquet.")]
Lam = Annotated[float | None, typer.Option(help="With --value, the lambda of the advantages.  [default: 0.95]")]
AtTruncation = Annotated[
    str,
    typer.Option(
        metavar="RULE",
        help="With --value, what follows an episode that did not terminate: bootstrap (the next-value column), "
        "own_value, drop or zero.",
    ),
]


@with_log_options
def returns(
    logs: Logs,
    gamma: Gamma,
    out: Out = None,
    lam: Lam = None,
    at_truncation: AtTruncation = "bootstrap",
    scheduler: Scheduler = None,
    as_json: AsJson = False,
    *,
    log: LogOptions,
) -> None:
    """Compute the return at every step of a log. With --value, add TD errors and advantages."""
    from rlreturns.episodes.returns import PREVIEW_ROWS, write_returns

    with progress("Computing returns") as advance:
        settings = {"gamma": gamma, "lam": lam, "at_truncation": at_truncation, "scheduler": scheduler}
        summary = write_returns(logs, out, progress=advance, **settings, **log.given())  # type: ignore[arg-type]
    for message in summary.messages():
        tell(message)
    rows = summary.steps + summary.unfinished_steps
    if as_json:
        print_json(summary.to_dict() | {"out": out and str(out)})
    elif summary.preview is None:
        print(summary)
        tell(f"Wrote {out}.")
    else:
        print(f"{summary.preview}\n\n{summary}")
        if len(summary.preview.rows) == PREVIEW_ROWS < rows:
            tell(f"The first {PREVIEW_ROWS} rows are shown. To get them all, pass --out FILE.")
