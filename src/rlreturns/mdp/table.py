"""A model as a long table, with one row for each outcome of each state-action pair."""

import re
import unicodedata
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from rlreturns.files.cells import name_array, to_numpy
from rlreturns.files.reading import read_table
from rlreturns.files.rows import NoTable, Rows, listed, plain_name
from rlreturns.mdp import names
from rlreturns.mdp.sources import Draft, from_outcomes
from rlreturns.mdp.system import Flags, Floats, Ints

ALIASES = {
    "state": "state s from from_state state_from id_state_from source current_state start_state state_id "
    "obs observation",
    "action": "action a id_action action_id act",
    "next_state": "next_state next to to_state state_to id_state_to s_next next_s s_prime state_prime sp s2 state_next "
    "new_state successor target destination end_state next_state_id next_obs next_observation",
    "probability": "probability probabilities prob p pr chance transition_probability transition_prob",
    "reward": "reward rewards r payoff expected_reward",
    "terminated": "terminated terminal terminals termination terminates is_terminal is_terminated "
    "done is_done end ends",
}
_SHARE = re.compile(r"\s*(\d+(?:[.,]\d+)?)\s*(?:%|/\s*([1-9]\d*))\s*")


def from_table(source: Any, encoding: str, decimal: str | None, given: dict[str, str]) -> Draft:
    """See `MDP.from_table`."""
    for role in given:
        names.Finder("column role", list(ALIASES))(role)
    aliases = {role: [given[role]] if role in given else words.split() for role, words in ALIASES.items()}
    known = [alias for words in aliases.values() for alias in words]
    try:
        rows = read_table(source, known, anchors=aliases["action"], encoding=encoding, decimal=decimal)
    except NoTable as error:
        raise ValueError(f"{error}: state, action, next_state, probability and reward.") from None
    if not len(rows):
        raise ValueError(f"{rows.origin} has no rows. Give one for each outcome of each state and action.")
    column = {role: _find(rows, role, words, role in given) for role, words in aliases.items()}
    ends = rows.flags(column["terminated"]) if column["terminated"] else np.zeros(len(rows), bool)
    states, here, there = _states(rows, column["state"], column["next_state"], ends)
    actions, taken = names.numbered(_labels(rows, column["action"]), own_numbers=True)
    chances = _probabilities(rows, column["probability"]) if column["probability"] else np.ones(len(rows))
    draft = from_outcomes(states, actions, here, taken, there, chances, rows.finite(column["reward"]), ends)
    if not column["probability"] and len(draft.pair_states) < len(rows):
        raise _missing(rows, "probability")

    def place(pair: int) -> str:
        numbers = rows.row_numbers()[(here == draft.pair_states[pair]) & (taken == draft.pair_actions[pair])]
        return f" ({rows.origin}, row{'s' * (len(numbers) > 1)} {names.listed(numbers.tolist())})"

    return draft._replace(place=place)


def _find(rows: Rows, role: str, aliases: list[str], named: bool) -> str:
    """Return the column that has this role, or "" if an optional one is absent."""
    wanted = set(map(plain_name, aliases))
    found = [name for name in rows.names if plain_name(re.sub("['\u2019\u2032]$", "prime", name)) in wanted]
    if named:
        found = [name for name in rows.names if name == aliases[0]] or found
    if len(found) > 1:
        raise ValueError(
            f"{rows.origin} has more than one column that could be the {role}: {listed(found)}. Name the right one, "
            f"with --column {role}=NAME or, in Python, columns=."
        )
    if not found and (named or role not in ("probability", "terminated")):
        raise _missing(rows, role)
    return found[0] if found else ""


def _missing(rows: Rows, role: str) -> ValueError:
    counting = " To count a model from a log, use --count or MDP.from_episodes." * (
        role in ("probability", "next_state")
    )
    return ValueError(
        f"{rows.origin} has no {role} column among {listed(rows.names)}. Add one, or name it with "
        f"--column {role}=NAME or, in Python, columns=.{counting}"
    )


def _labels(rows: Rows, name: str) -> Any:
    """Return a column of names, in which an accent is the same letter however it was stored."""
    codes, known = rows.codes(name)
    if known is None:
        return codes
    return name_array([unicodedata.normalize("NFC", item) if isinstance(item, str) else item for item in known])[codes]


def _states(rows: Rows, state: str, next_state: str, ends: Flags) -> tuple[Sequence[Hashable], Ints, Ints]:
    """Number the states. An outcome that ends the episode may leave its next state empty."""
    stated = ~ends | to_numpy(rows.column(next_state).is_valid())
    origins = _labels(rows, state)
    targets = _labels(rows.only(stated), next_state) if stated.any() else origins[:0]
    if origins.dtype.kind != targets.dtype.kind:
        origins, targets = origins.astype(str), targets.astype(str)
    states, codes = names.numbered(np.concatenate([origins, targets]))
    here = codes[: len(rows)]
    there = here.copy()
    there[stated] = codes[len(rows) :]
    if origins.dtype.kind == "U":
        # A state that looks like another is a slip of the pen if it is never left, or never reached.
        for name, own, other in (next_state, there, here), (state, here, there):
            usual = {_looks(states[code]): states[code] for code in np.unique(other)}
            for code in np.setdiff1d(own, other):
                if twin := usual.get(_looks(states[code])):
                    wanted = f"{twin!r}, if that is the state meant"
                    remedy = "Spell each state in one way, or give this one a clearly different name."
                    raise rows.refusal(name, int((own == code).argmax()), wanted, remedy)
    return states, here, there


def _looks(name: Hashable) -> str:
    """Return a name without its case, its letters' width, or a full stop or comma after it."""
    return unicodedata.normalize("NFKC", str(name)).casefold().rstrip(".,")


def _probabilities(rows: Rows, name: str) -> Floats:
    """Read numbers, fractions such as 1/3, and percentages."""
    chances = rows.numbers(name).copy()
    cells = rows.column(name)
    for index in np.flatnonzero(np.isnan(chances)).tolist():
        share = _SHARE.fullmatch(str(cells[index].as_py()))
        if not share:
            raise rows.refusal(name, index, "a probability, such as 0.25, 1/4 or 25%")
        chances[index] = float(share[1].replace(",", ".")) / int(share[2] or 100)
    return chances
