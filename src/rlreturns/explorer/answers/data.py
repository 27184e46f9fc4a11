"""The Your data view: each log's audit, the policies compared, and one episode at a time."""

from pathlib import Path
from typing import Any

import numpy as np

import rlreturns as rr
from rlreturns.course.worlds import World, garden
from rlreturns.display.page import CONFIG, Block, Figure, Heading
from rlreturns.display.tables import Table, cell_text
from rlreturns.episodes import End, Episodes
from rlreturns.explorer import limits, logs
from rlreturns.explorer.answers.gamma import described
from rlreturns.explorer.settings import Settings
from rlreturns.explorer.shelf import TOO_LARGE, Shelf
from rlreturns.mdp import gridworld, walk

_LISTED = 8  # Episodes in the table at a time.
_DRAWN = 1500  # Stretches of a long episode. Each is drawn by its extremes.
_ENDS = {
    End.TERMINATED: "terminated",
    End.TRUNCATED: "truncated",
    End.UNKNOWN: "reason unknown",
    End.UNFINISHED: "unfinished",
}


def _table(table: Table) -> dict[str, Any]:
    words = [any(isinstance(row[column], str) for row in table.rows) for column in range(len(table.header))]
    return {"header": table.header, "rows": [list(map(cell_text, row)) for row in table.rows], "words": words}


def _block(block: Block) -> dict[str, Any]:
    if isinstance(block, Table):
        return _table(block)
    return {"heading": block.text} if isinstance(block, Heading) else {"text": block}


def form(shelf: Shelf, settings: Settings) -> dict[str, Any]:
    """The view's limits, and the options for reading a log. Logs that have changed are read again from here on."""
    shelf.refresh()
    text = (
        f"CSV, TSV, Parquet, Arrow, JSON Lines, npz or HDF5. Up to {limits.FILES} files of "
        f"{limits.UPLOAD_BYTES // 10**6} MB each, and {limits.LOG_STEPS // 10**6} million steps in all."
    )
    return {
        "limits": {"bytes": limits.UPLOAD_BYTES, "too_large": TOO_LARGE, "text": text},
        "options": logs.option_fields(),
    }


def example(shelf: Shelf, settings: Settings) -> dict[str, Any]:
    """A small log of two policies in the garden, made slippery."""
    world, lines = World(gridworld(garden().grid.text, slip=0.2)), ["policy,episode,step,reward,terminated"]
    for name, gamma in {"hasty": 0.7, "patient": 0.97}.items():
        walked = walk(world.mdp, world.solve(gamma), episodes=60, seed=0)
        for episode, rewards in enumerate(np.split(walked.rewards, walked.offsets[1:-1])):
            lines += [f"{name},{episode},{t},{x:g},{t == len(rewards) - 1}" for t, x in enumerate(rewards)]
    return {"name": "garden.csv", "text": "\n".join(lines)}


def remove(shelf: Shelf, settings: Settings) -> dict[str, Any]:
    """Forget a dropped file."""
    shelf.remove(settings.text("id"))
    return {}


def audit(shelf: Shelf, settings: Settings) -> dict[str, Any]:
    """For each log, how it was read, what is doubtful in it, and why it is left out if it is."""
    gamma, options, files = settings.fraction("gamma", "Gamma"), logs.read_options(settings), []
    problems = logs.problems(shelf, settings)
    for log in shelf.logs:
        problem, found = problems.get(log), logs.audit(log, options, gamma)
        notes, findings = ((), ()) if isinstance(found, str) else (found.summary.notes, found.findings)
        files.append(
            {
                "id": log.id,
                "name": log.name,
                "dropped": log.dropped,
                "problem": problem and shelf.without_copies(problem),
                "notes": list(map(shelf.without_copies, notes)),
                "findings": [shelf.without_copies(f"{one} {one.consequence()}") for one in findings],
            }
        )
    return {"files": files}


def _judged(episodes: Episodes, gamma: float, grouping: dict[str, Any]) -> tuple[rr.Evaluation, list[str]]:
    try:
        return rr.compare(episodes, gamma=gamma, **grouping), []
    except ValueError as refusal:
        result = rr.evaluate(episodes, gamma=gamma, **grouping)
        alone = "To compare policies, add a log for each, or name the column that tells them apart under --by."
        return result, [str(refusal) if result.policies[1:] else alone]


def _fitted(figure: Figure) -> Figure:
    """Give a report's figure the card's height."""
    figure["layout"]["height"] = 400
    return figure


def policies(shelf: Shelf, settings: Settings) -> dict[str, Any]:
    """The tables and figures of `rlreturns compare`, and its crossovers for the slider."""
    from rlreturns.evaluation.summary import foremost  # This loads Numba, which the first views do without.

    gamma = settings.fraction("gamma", "Gamma")
    logs.read_options(settings)  # A bad option is a message, and leaves what is on show.
    try:
        if (episodes := logs.chosen(shelf, settings)) is None:
            return {"blocks": [], "crossovers": []}
        result, remarks = _judged(episodes, gamma, logs.grouping(settings))
    except ValueError as error:  # This is about the logs, so it takes the place of their figures.
        return {"blocks": [_block(shelf.without_copies(str(error)))], "crossovers": []}
    flips = foremost(getattr(result, "flips", []))
    said = [f"At γ = {flip.gamma:.6g}, {flip.above} overtakes {flip.below}" for flip in flips]
    return {
        "blocks": list(map(_block, [*result.blocks(), *remarks])),
        "crossovers": [
            {"gamma": flip.gamma, "text": text + ("." if flip.clear else ", which may be noise.")}
            for flip, text in zip(flips, said, strict=True)
        ],
        "curves": _fitted(result.figure("gamma_curves")) if result.curves else None,
        "spread": _fitted(result.figure("distributions")),
        "config": CONFIG,
    }


def _short(paths: np.ndarray, among: np.ndarray) -> np.ndarray:
    """The files' bare names, if those tell them apart."""
    names = {path: Path(path).name for path in set(among)}
    return np.array([names[path] for path in paths]) if len(set(names.values())) == len(names) else paths


def _listing(episodes: Episodes, index: int, gamma: float) -> Table:
    first = index - index % _LISTED
    page = episodes.select(np.arange(first, min(first + _LISTED, len(episodes))))
    owner = "policy" if "policy" in page.labels else "file"
    columns = {
        "": np.arange(len(page)) + first + 1,
        owner: page.labels[owner] if owner == "policy" else _short(page.labels["file"], episodes.labels["file"]),
        "id": page.labels["id"],
        "steps": page.lengths,
        "ending": np.array([_ENDS[end] for end in page.ends]),
        "total": page.returns(1),
        "return": np.full(len(page), None) if page.totals_only and gamma < 1 else page.returns(gamma),
    }
    return Table(list(columns), list(zip(*(column.tolist() for column in columns.values()), strict=True)))


def _visible(*series: np.ndarray) -> np.ndarray:
    """The steps at which each series is highest and lowest in each stretch: all that a chart has pixels for."""
    length = len(series[0])
    width = -(-length // _DRAWN)
    starts = np.arange(0, length, width)
    stretches = [np.pad(values, (0, -length % width), mode="edge").reshape(-1, width) for values in series]
    extremes = [starts + pick(rows, axis=1) for rows in stretches for pick in (np.argmin, np.argmax)]
    return np.unique(np.concatenate([[0, length - 1], *extremes]))


def _steps(one: Episodes, gamma: float) -> dict[str, Any]:
    if one.totals_only or not len(one.rewards):
        return {"steps": [], "caption": "A chosen log holds only totals, so no steps are shown."}
    returns = one.step_returns(gamma)
    unseen = f"{one.tail_weights(gamma)[0]:.3g}"
    captions = {
        End.TERMINATED: "It really ended, so these returns are complete.",
        End.TRUNCATED: f"It was cut. What would have followed has the weight {unseen}, and is not in these returns.",
        End.UNKNOWN: f"The log does not say why it ended. If it was cut, what is missing has the weight {unseen}.",
        End.UNFINISHED: "The log stops in the middle of it, so averages leave it out.",
    }
    steps = _visible(one.rewards, returns)
    return {"steps": steps, "rewards": one.rewards[steps], "returns": returns[steps], "caption": captions[one.ends[0]]}


def episode(shelf: Shelf, settings: Settings) -> dict[str, Any]:
    """One episode's rewards and returns, with the episodes around it."""
    gamma, wanted = settings.fraction("gamma", "Gamma"), settings.whole("shown", "Episode", 1, limits.LOG_STEPS)
    logs.read_options(settings)
    try:
        episodes = logs.chosen(shelf, settings)
    except ValueError:  # The policies' card gives the reason.
        episodes = None
    if not episodes:
        return {**described(gamma), "count": 0}
    number = min(wanted, len(episodes))
    return {
        **described(gamma),
        **_steps(episodes.select([number - 1]), gamma),
        "count": len(episodes),
        "number": number,
        "table": _table(_listing(episodes, number - 1, gamma)),
    }


ANSWERS = {"data": form, "example": example, "remove": remove, "audit": audit, "policies": policies, "episode": episode}
