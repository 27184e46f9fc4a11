"""`rlreturns breakpoints`: every gamma at which a model's optimal policy changes."""

from typing import Annotated

import typer

from rlreturns.cli import model_options as shared
from rlreturns.cli.output import AsJson, print_json, progress, tell

CONTEXT = shared.CONTEXT
PYTHON_OUTCOMES = 150
"""Up to this many outcomes, plain Python finishes before compiled code has loaded."""


def breakpoints(
    model: shared.Model,
    from_start: Annotated[
        bool, typer.Option("--from-start", help="Keep those that the model's start can feel, and show where it leads.")
    ] = False,
    start: Annotated[str | None, typer.Option(metavar="STATE", help="Keep those that this state can feel.")] = None,
    exact: Annotated[bool, typer.Option("--exact", help="Use rational arithmetic, with no tolerance.")] = False,
    tol: Annotated[float, typer.Option(help="The smallest advantage that counts, relative to the values.")] = 1e-12,
    slip: shared.Slip = None,
    step_cost: shared.StepCost = None,
    bramble_cost: shared.BrambleCost = None,
    pay: shared.Pay = None,
    prize: shared.Prizes = None,
    column: shared.Columns = None,
    decimal: shared.Decimal = None,
    count: shared.Count = False,
    unknown_ends: shared.UnknownEnds = None,
    encoding: shared.Encoding = "utf-8",
    env_option: shared.EnvOptions = None,
    report: shared.Report = None,
    as_json: AsJson = False,
) -> None:
    """Print every gamma at which a model's best policy changes, and what changes."""
    from rlreturns import mdp as models
    from rlreturns.mdp.kernels import interpreted

    if from_start and start is not None:
        raise ValueError("--from-start and --start each choose the start. Give one of them.")
    grid = {"slip": slip, "step_cost": step_cost, "bramble_cost": bramble_cost, "pay": pay, "prize": prize}
    files = {"column": column, "decimal": decimal, "count": count, "unknown_ends": unknown_ends}
    with shared.warnings_told(), shared.report_draft(report, model) as draft:
        mdp = shared.load(model, encoding, **grid, **files, env_option=env_option)
        with interpreted(mdp.system.matrix.nnz <= PYTHON_OUTCOMES or (exact and draft is None)):
            with progress("Finding breakpoints") as advance:
                found = models.breakpoints(mdp, start=from_start or start, exact=exact, tol=tol, progress=advance)
            if draft is not None:
                shared.write_report(draft, model, mdp, None, found)
    if as_json:
        print_json(found.to_dict())
        return
    if lesson := models.MODELS.get(model):
        tell(lesson.about)
    print(found)
    if found and found.start is None and mdp.start is not None and mdp.system.can_end:
        tell("Add --from-start to see where the best policy leads between them.")
