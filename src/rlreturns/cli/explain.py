"""`rlreturns explain`: one return, step by step."""

import re
from typing import Annotated

import typer

from rlreturns.cli.output import AsJson, Gamma, print_json
from rlreturns.display.tables import cell_text

CONTEXT = {"ignore_unknown_options": True}  # So that -1 is a reward.


def explain(
    rewards: Annotated[list[str], typer.Argument(help="The rewards in order, such as: -1 0 4", show_default=False)],
    gamma: Gamma,
    bootstrap: Annotated[
        float | None, typer.Option(help="The value after the last step, if the episode was cut rather than ended.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Show each reward's weight and contribution, the total, and the return at each step."""
    from rlreturns import discounting

    result = discounting.explain(_numbers(rewards), gamma=gamma, bootstrap=bootstrap)
    units = {"half_life": discounting.half_life(gamma), "horizon": discounting.horizon(gamma)}
    if as_json:
        print_json({**vars(result), "tail": result.tail, **units})
        return
    print(result.table(), result.summary(), sep="\n\n")
    if 0 < gamma < 1:
        print("Half-life, in steps: {}. Horizon: {}.".format(*map(cell_text, units.values())))


def _numbers(arguments: list[str]) -> list[float]:
    """Read rewards as people type or paste them: apart, or as a list with commas and brackets."""
    text = " ".join(arguments).replace("\N{MINUS SIGN}", "-").strip("[](),; ")
    if option := re.search(r"--[a-z][\w-]*", text):
        raise ValueError(f"There is no option {option[0]}. The options are --gamma, --bootstrap and --json.")
    if re.fullmatch(r"[-+]?\d{1,3}(,\d{3})+(\.\d*)?", " ".join(arguments)):
        raise ValueError(f"{text} could be one reward or several. Put spaces between rewards, and no commas in one.")
    words = re.split(r",?\s+|\s*;\s*", text)
    if len(words) == 1 and (text.count(",") > 1 or "." in text or ",-" in text or arguments[0].startswith(("[", "("))):
        words = words[0].split(",")
    if not text:
        raise ValueError("There are no rewards. List them, as in: rlreturns explain -1 0 4 --gamma 0.5")
    return [_number(word) for word in words]


def _number(word: str) -> float:
    try:
        return float(word)
    except ValueError:
        if re.fullmatch(r"[-+]?\d+,\d+", word):
            raise ValueError(
                f"{word} could be one reward or two. Write decimals with a point, and put spaces between rewards."
            ) from None
        raise ValueError(f"The reward {word!r} is not a number. Write rewards as in: -1 0.5 4") from None
