"""`rlreturns check`: an audit of a log's episode boundaries."""

import typer

from rlreturns.cli.log_options import LogOptions, Logs, Scheduler, with_log_options
from rlreturns.cli.output import AsJson, Gamma, print_json, progress, tell


@with_log_options
def check(
    logs: Logs, gamma: Gamma = 0.99, scheduler: Scheduler = None, as_json: AsJson = False, *, log: LogOptions
) -> None:
    """Audit a log's episode boundaries, and size each fault at gamma (0.99 by default). Exits with 1 on findings."""
    from rlreturns.episodes.audit import check_log

    with progress("Checking") as advance:
        audit = check_log(logs, gamma=gamma, scheduler=scheduler, progress=advance, **log.given())
    for note in audit.summary.notes:
        tell(note)
    if as_json:
        print_json(audit.to_dict())
    else:
        print(audit)
    if audit.findings:
        raise typer.Exit(1)
