"""`rlreturns solve`: a model's optimal values and actions."""

from typing import Annotated

import typer

from rlreturns.cli import model_options as shared
from rlreturns.cli.output import AsJson, Gamma, print_json, progress, tell

CONTEXT = shared.CONTEXT
PYTHON_OUTCOMES = 3000
"""Up to this many outcomes, plain Python finishes before compiled code has loaded."""
MARKED_STATES = 2500
"""The largest model whose report has the breakpoints searched for unasked."""


def solve(
    model: shared.Model,
    gamma: Gamma,
    horizon: Annotated[int | None, typer.Option(help="The number of steps left, if there is a limit.")] = None,
    tol: Annotated[float, typer.Option(help="The largest error allowed in a value.")] = 1e-8,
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
    """Print a model's optimal values and all its best actions."""
    from rlreturns import mdp as models
    from rlreturns.mdp.kernels import interpreted

    grid = {"slip": slip, "step_cost": step_cost, "bramble_cost": bramble_cost, "pay": pay, "prize": prize}
    files = {"column": column, "decimal": decimal, "count": count, "unknown_ends": unknown_ends}
    with shared.warnings_told(), shared.report_draft(report, model) as draft:
        mdp = shared.load(model, encoding, **grid, **files, env_option=env_option)
        work = mdp.system.matrix.nnz * max(1, (horizon or 0) / 100, 30 * (draft is not None))
        with interpreted(work <= PYTHON_OUTCOMES):
            solution = models.solve(mdp, gamma=gamma, tol=tol, horizon=horizon)
            if draft is not None:
                with progress("Finding breakpoints") as advance:
                    found = models.breakpoints(mdp, progress=advance) if mdp.n_states <= MARKED_STATES else None
                shared.write_report(draft, model, mdp, solution, found)
    if as_json:
        print_json(solution.to_dict())
        return
    if lesson := models.MODELS.get(model):
        tell(lesson.about)
    print(f"{solution.text(most=1000)}\n\n{solution.summary()}")
