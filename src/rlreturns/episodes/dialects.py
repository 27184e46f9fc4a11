"""Which column is what: one table of aliases for every dialect of log."""

import difflib
import re
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace

import pyarrow as pa

from rlreturns.episodes.options import LogOptions
from rlreturns.files import cells
from rlreturns.files.rows import NoTable, Rows, listed, plain_name

# Where a role takes one column and several fit, the earlier alias wins. Case, spaces and punctuation do not count.
_ALIASES = {
    "reward": "reward rewards r rew rews next.reward step_reward immediate_reward reward_t",
    "total": "episode_reward episode_return total_reward episodic_return ep_reward ep_return return returns score",
    "length": "l length episode_length ep_length ep_len n_steps num_steps steps",
    "episode": "episode_id eps_id ep_id mdp_id episode_index episode_idx episode episodes ep episode_number "
    "episode_num episode_no trajectory_id traj_id trajectory traj rollout_id",
    "step": "episode_step step_in_episode ep_step step t timestep frame_index sequence_number transition_number "
    "step_index step_idx step_id step_number step_num step_count steps timesteps",
    "terminated": "terminated terminateds termination terminations terminal terminals is_terminal is_terminated "
    "next.terminated",
    "truncated": "truncated truncateds truncation truncations timeout timeouts is_truncated TimeLimit.truncated "
    "next.truncated",
    "done": "done dones is_done next.done is_last episode_done episode_end end_of_episode end last",
    "first": "is_first episode_start episode_starts new_episode is_start is_init first start",
    "env": "env env_id env_index env_idx env_num environment environment_id worker worker_id worker_index agent "
    "agent_id agent_index agent_idx agent_name player player_id env_no env_number env_i environment_index worker_idx "
    "actor_id actor_index array_group",
    "policy": "policy policy_name policy_id algorithm algo method",
    "run": "run run_id run_name training_seed train_seed seed",
    "task": "task task_name task_id env_name game",
    "value": "value values value_estimate value_pred value_preds vf_preds v_pred state_value",
    "next_value": "next_value next_values bootstrap bootstrap_value final_value",
    "state": "state states s obs observation observations",
    "action": "action actions a act",
    "next_state": "next_state next_states next_obs new_obs next_observation next_observations s_next s2",
}
ALIASES = {role: [plain_name(alias) for alias in aliases.split()] for role, aliases in _ALIASES.items()}
FLAGS = ("terminated", "truncated", "done", "first")
LABELS = ("policy", "run", "task")
_NAMED = ("reward", "episode", "step", *FLAGS, "env", *LABELS, "value", "next_value", "duration")
BOUNDARIES = ("episode", "step", *FLAGS)
_VAGUE = {"t", "end", "last", "first", "start", "timeout"}  # These count only if their cells fit.
_SAMPLE = 1000


@dataclass(frozen=True)
class Roles:
    """The columns of one file, by what they are for. Rows of one episode agree in `episode` and in all of `lanes`."""

    reward: str
    episode: str | None = None
    step: str | None = None
    terminated: tuple[str, ...] = ()
    truncated: tuple[str, ...] = ()
    done: tuple[str, ...] = ()
    first: tuple[str, ...] = ()
    env: tuple[str, ...] = ()
    policy: str | None = None
    run: str | None = None
    task: str | None = None
    value: str | None = None
    next_value: str | None = None
    duration: str | None = None
    length: str | None = None
    totals: bool = False
    lanes: tuple[str, ...] = ()
    guessed: tuple[tuple[str, str], ...] = ()

    def describe(self) -> str:
        """Say what was taken for what."""
        said: list[str] = []
        used: set[str] = set()
        for role in (role.name for role in fields(self) if role.name not in ("totals", "lanes", "guessed")):
            columns = getattr(self, role) or ()
            if columns:
                used.update(columns := [columns] if isinstance(columns, str) else columns)
                title = "total reward" if self.totals and role == "reward" else role.replace("_", " ")
                said.append(f"{title} = {' + '.join(map(repr, columns))}")
        others = [name for name in self.lanes if name not in used]
        return ", ".join(said) + (f", also split by {listed(others)}" if others else "")


def named_columns(options: LogOptions) -> list[str]:
    """Return the names that the options give to columns."""
    return [name for role in _NAMED for name in _split(getattr(options, role))]


def known_names(options: LogOptions, labels: Sequence[str]) -> tuple[set[str], set[str]]:
    """Return the plain names of all columns that may play a role, and of those that may be the reward."""
    known = {alias for role in (*_NAMED, "total", "length") for alias in ALIASES.get(role, ())}
    anchors = map(plain_name, _split(options.reward)) if options.reward else ALIASES["reward"] + ALIASES["total"]
    return known | set(map(plain_name, [*named_columns(options), *labels])) | {"index", "tailweight"}, set(anchors)


def flag_places(options: LogOptions) -> dict[str, int]:
    """Return the plain name of each flag, with the step of an episode that it marks: the first (0) or the last (-1)."""
    names = {role: [*ALIASES[role], *map(plain_name, _split(getattr(options, role)))] for role in FLAGS}
    return {name: 0 if role == "first" else -1 for role in FLAGS for name in names[role]}


def _split(option: str | Sequence[str] | None) -> list[str]:
    if not isinstance(option, str | list | tuple | None):
        raise ValueError(f"A column is given by its name, as text, but got {option!r}.")
    return [] if option is None else [option, *option.split(",")] if isinstance(option, str) else list(option)


def find_column(name: str, names: Sequence[str], origin: str, option: str) -> str:
    """Return the column that the user means by `name`."""
    found = [name] if name in names else [column for column in names if plain_name(column) == plain_name(name)]
    if len(found) == 1:
        return found[0]
    close = found or difflib.get_close_matches(name, names, n=1)
    hint = f"Did you mean {' or '.join(map(repr, close))}?" if close else f"Its columns are {listed(names)}."
    raise ValueError(f"{origin} has no column {name!r} for {option}. {hint}")


def find_roles(rows: Rows, names: Sequence[str], options: LogOptions, labels: Sequence[str] = ()) -> Roles:
    """Decide each column's role, from the options, the names and, for vague names, the first rows."""
    named = {role: _named(role, getattr(options, role), names, rows.origin) for role in _NAMED}
    taken = {name for columns in named.values() for name in columns or ()}
    sample = replace(rows, table=rows.table.slice(0, _SAMPLE))

    def find(role: str) -> list[str]:
        if (columns := named.get(role)) is not None:
            return columns
        found = [name for alias in ALIASES.get(role, ()) for name in names if plain_name(name) == alias]
        return [name for name in found if name not in taken and _fits(role, name, sample)]

    found = {role: find(role) for role in (*_NAMED, "total", "length")}
    reward, totals = _reward(found, names, options, rows.origin)
    _apply_dialect(found, names, options, totals)
    _check_filler(found, options, rows.origin)
    for role in ("episode", "step", "value", "next_value"):
        if len(found[role]) > 1 and plain_name(found[role][0]) == plain_name(found[role][1]):
            raise ValueError(f"{rows.origin} has two columns {found[role][0]!r}. Name one with --{role}.")
    if named["episode"]:
        found["episode"].reverse()  # In `--episode policy,seed,episode` the last is the id.
    asked = [find_column(label, names, rows.origin, "a label") for label in labels]
    lanes = [*found["episode"][1:], *(name for role in ("env", *LABELS) for name in found[role]), *asked]
    single = ("episode", "step", *LABELS, "value", "next_value", "duration", "length")
    roles = Roles(
        reward,
        totals=totals,
        lanes=tuple(dict.fromkeys(lanes)),
        guessed=tuple((name, role) for role in LABELS if not named[role] for name in found[role] if name not in asked),
        **{role: next(iter(found[role]), None) for role in single},  # type: ignore[arg-type]
        **{role: tuple(found[role]) for role in (*FLAGS, "env")},  # type: ignore[arg-type]
    )
    return _with_named_lanes(roles, sample, options)


def _named(role: str, option: str | Sequence[str] | None, names: Sequence[str], origin: str) -> list[str] | None:
    if option is None:
        return None
    if isinstance(option, str):
        if option not in names and option.lower() in ("none", ""):
            return []
        option = option.split(",") if option not in names and role in ("episode", "env", *FLAGS) else [option]
    return [find_column(name, names, origin, "--" + role.replace("_", "-")) for name in option]


def _fits(role: str, name: str, sample: Rows) -> bool:
    """Tell whether cells bear out a name that has other uses: `t` in seconds, `policy` as probabilities."""
    if role not in (*LABELS, "env", "value", "next_value") and plain_name(name) not in _VAGUE:
        return True
    column = sample.column(name).drop_null()
    if pa.types.is_nested(column.type) or (not len(column) and name in sample.names):
        return False
    try:
        if role in FLAGS:
            return set(cells.truths(column)) in ({0}, {0, 1})
        numbers = cells.numbers(column, sample.notation)
    except cells.AmbiguousNumber:
        return True
    if role == "step":
        return bool((numbers % 1 == 0).all())
    if role in ("value", "next_value"):
        return not len(numbers) or bool((numbers == numbers).any())
    is_list = cells.is_text(column.type) and cells.matches(column, r"^\[\s*-?\d*\.\d").any()
    return not is_list and not ((numbers % 1 > 0).all() and len(set(numbers)) > len(numbers) / 2)


def _reward(found: dict[str, list[str]], names: Sequence[str], options: LogOptions, origin: str) -> tuple[str, bool]:
    """Return the reward column, and whether it holds episodes' totals."""
    stepwise = any(found[role] for role in FLAGS) or set(found["step"]) - set(found["length"])
    candidates = found["reward"] or ([] if stepwise and not options.totals else found["total"])
    if len(candidates) > 1:
        raise ValueError(
            f"{origin} has several columns that may be the reward: {listed(candidates)}. Name one with --reward."
        )
    if not candidates:
        problem = f"{origin} has no reward column among {listed(names)}"
        if any(found[role] for role in BOUNDARIES):
            raise ValueError(f"{problem}. Name it with --reward.")
        raise NoTable(problem)
    monitor = plain_name(candidates[0]) == "r" and "l" in map(plain_name, names) and not any(found[r] for r in FLAGS)
    return candidates[0], options.totals or monitor or not found["reward"]


def _apply_dialect(found: dict[str, list[str]], names: Sequence[str], options: LogOptions, totals: bool) -> None:
    if not found["step"] and options.step is None and "episodeindex" in map(plain_name, found["episode"]):
        found["step"] = [name for name in names if name == "index"]  # LeRobot's runs on across episodes.
    if totals and options.value not in (None, "none") and found["value"]:
        raise ValueError("A log of episodes' totals has no steps for values to belong to. Leave --value out.")
    ignored = ["step", *FLAGS, "value", "next_value", "duration"] if totals else ["length"]
    if options.one_episode:
        ignored += ["episode"]
    if options.episode_length or options.filler == "autoreset":
        ignored += ["episode", "step"]
    if (
        options.episode is not None
        and not found["episode"]
        and options.step is None
        and found["terminated"] + found["done"]
    ):
        ignored += ["step"]  # `--episode none` asks for the flags alone.
    for role in ignored:
        found[role] = []


def _check_filler(found: dict[str, list[str]], options: LogOptions, origin: str) -> None:
    flags = {plain_name(name) for role in FLAGS for name in found[role]}
    if options.filler is None and {"isfirst", "islast"} <= flags:
        raise ValueError(
            f"{origin} has is_first and is_last, and logs with those flags hold a row in each episode that is no step. "
            "Say which: --filler last (RLDS: the last row has no reward), --filler first (Dreamer: the first row has "
            "none) or --filler none."
        )
    if options.filler == "first" and options.value not in (None, "none"):
        raise ValueError(
            "With --filler first, a row's value belongs to the state after its reward, one row away from where --value "
            "needs it. Move the values down a row, or leave --value out."
        )
    if options.filler == "first":
        found["value"] = []


def _with_named_lanes(roles: Roles, sample: Rows, options: LogOptions) -> Roles:
    """Take `agent` or `env` as the policy or the task too, where it holds names rather than numbers."""
    for role, aliases in (("policy", ("agent", "agentname")), ("task", ("env", "envid", "environment"))):
        for name in roles.env:
            if getattr(roles, role) is None and getattr(options, role) is None and plain_name(name) in aliases:
                words = [str(word) for word in sample.codes(name)[1] or ()]
                if words and not all(re.fullmatch(r"(?i)(env|agent|worker|player)?[\W_]*\d+", word) for word in words):
                    roles = replace(roles, **{role: name})  # type: ignore[arg-type]
    return roles
