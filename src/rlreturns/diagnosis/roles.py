"""What each parameter of someone's function stands for, judged by its name."""

import re
from collections.abc import Collection, Mapping
from difflib import get_close_matches
from inspect import Parameter
from numbers import Real
from typing import Any

ROLES = {
    "rewards": "the reward for each step",
    "td_errors": "the TD error of each step",
    "values": "the value of the state before each step",
    "values_and_last": "the value before each step, then the value after the last",
    "next_values": "the value of the state that each step reached",
    "final_values": "the value of the state that a step reached, read at time limits",
    "last_value": "the value after the last step",
    "gamma": "gamma",
    "discounts": "gamma for each step, 0 at a termination",
    "gammas": "gamma for each step",
    "durations": "how long each step lasts",
    "lam": "lambda",
    "n": "the steps in a window",
    "terminated": "true where a step reached a terminal state",
    "truncated": "true where a time limit cut the episode",
    "done": "true where the episode ended either way",
    "not_terminated": "false where a step reached a terminal state",
    "not_truncated": "false where a time limit cut the episode",
    "not_done": "false where the episode ended either way",
    "starts": "true at the first step of an episode",
    "last_terminated": "whether the last step terminated",
    "last_truncated": "whether a time limit cut the last step",
    "last_done": "whether the last step ended its episode",
    "mask": "false at steps that take no time",
    "not_padding": "false at the padding after a sequence",
    "padding": "true at the padding after a sequence",
    "lengths": "the steps before the padding",
    "log_ratios": "log of target over behaviour probability",
    "ratios": "target over behaviour probability",
    "log_target": "log probability under the target policy",
    "log_behaviour": "log probability under the behaviour policy",
    "axis": "the time axis",
    "batch_first": "whether time is the second axis",
    "step": "the step to compute for",
    "steps": "the number of steps",
    "sequences": "the number of sequences",
    "output": "an array that it fills",
    "output_and_last": "an array that it fills, with one more row than there are steps",
}
REPEATABLE = {"steps", "sequences", "output", "output_and_last"}
# A role that a user names may still come in more than one shape.
_SHAPES = {
    "values": ("values", "values_and_last"),
    "bootstrap": ("next_values", "last_value"),
    "gamma": ("gamma", "discounts"),
    "output": ("output", "output_and_last"),
}
_FILLER = (
    "arr|array|b|batch|buf|buffer|ep|episode|flag|is|level|list|mb|of|rollout|seq|sequence|t|tensor|token|traj|vec"
)
_NEXT = "(next|last|end|nxt)"
_VALUE = "(v|vf|val|value|vpred|critic|baseline)"
_TERMINATED = "(term|terminated|terminal|termination|terminate|dead|dw|absorbing)"
_TRUNCATED = "(trunc|truncated|truncation|truncate|time_?out|timed_out|time_?limit|cut|cutoff)"
_DONE = "(d|done|end|ended|reset|finished|over)"
_NOT = "(not|non|no)_?"
# The first pattern that matches a whole name, less filler words and plurals, gives the roles to try, in order.
_NAMES = [
    (r"(r|rew|rwd|rw|score|cost)|(.*_)?(reward|rew)(_.*)?", "rewards"),
    (
        r"(.*_)?(lam|lamb|lmbda|lambda|lambd|lamda|lmda|lmb|lbd|lbda|\u03bb)(_.*)?|l|(gae_)?tau|trace_decay|gae_(coef|param)",
        "lam",
    ),
    (r"(.*_)?(gamma|\u03b3)(_.*)?|g|y|gam|df|discount(ing)?_(factor|rate)|discounting", "gamma discounts"),
    (r"discount|disc|pcont(inue)?", "gamma discounts"),
    (r"dt|duration|delta_time|time_?delta|elapsed|step_duration", "durations"),
    (r"(td_)?(delta|residual)|td_?err(or)?", "td_errors"),
    (r"n|k|n_?step(_n)?|td_(step|n)|window(_size)?|multi_?step|lookahead", "n"),
    (r"horizon", "n steps"),
    (
        rf"(final|terminal|{_TRUNCATED})_(ob_|obs_|observation_|state_)?{_VALUE}|{_VALUE}_final",
        "final_values last_value",
    ),
    (rf"(last|end)_(.*_)?{_VALUE}|{_VALUE}_(last|end)", "last_value next_values"),
    (rf"(next|nxt|new)_?(.*_)?({_VALUE}|q)(_.*)?|{_VALUE}_?(.*_)?(next|tp1|prime)|nv", "next_values last_value"),
    (r"(.*_)?boot(strap(ped)?)?(_.*)?", "next_values last_value"),
    (rf"(.*_)?{_VALUE}(_.*)?", "values values_and_last"),
    (rf"{_NEXT}_{_TERMINATED}", "last_terminated terminated"),
    (rf"{_NEXT}_{_TRUNCATED}", "last_truncated truncated"),
    (rf"{_NEXT}_(done|start|first)", "last_done done"),
    (rf"{_NOT}{_TERMINATED}(_mask)?|cont|con|continue|continuation|alive", "not_terminated"),
    (rf"{_NOT}{_TRUNCATED}(_mask)?|bad_mask", "not_truncated"),
    (rf"{_NOT}{_DONE}(_mask)?|undone", "not_done"),
    (rf"{_TERMINATED}_mask", "terminated not_terminated"),
    (rf"{_TRUNCATED}_mask", "truncated not_truncated"),
    (rf"{_DONE}_mask", "done not_done"),
    (rf"(.*_)?{_TRUNCATED}", "truncated"),
    (rf"(.*_)?{_TERMINATED}(_state)?", "terminated"),
    (rf"(.*_)?{_DONE}", "done"),
    (r"start|first|new|begin", "starts"),
    (r"(not_|non_)?pad(ding|ded)?(_mask)?", "not_padding padding"),
    (r"mask|m", "mask not_done"),
    (r".*_mask|valid|active", "mask"),
    (r"len|length", "lengths"),
    (r"log_?(rho|ratio)(_tm1)?", "log_ratios"),
    (r"(importance_)?(rho|ratio)(_tm1)?", "ratios"),
    (r"log_pi|target_(.*_)?log_?p(rob)?", "log_target"),
    (r"log_mu|behaviou?r_(.*_)?log_?p(rob)?", "log_behaviour"),
    (r"(time_)?(axi|dim)", "axis"),
    (r"t|i|idx|index|step|time_?step|start_index", "step"),
    (r"num_step", "steps n"),
    (r"(num_(step|transition)|step)_per_env|horizon_len(gth)?|ptr|po", "steps"),
    (r"size", "steps sequences"),
    (r"(n|num)_(env|worker|actor)", "sequences"),
]
# Names that mean something else once they are trimmed.
_WHOLE_NAMES = {
    "v_t": "next_values values values_and_last",
    "v_s_": "next_values",
    "value_": "next_values last_value",
    "values_": "next_values last_value",
    "discount_t": "discounts",
    "discounts": "discounts gamma",
    "gammas": "discounts gamma",
    "sample_mask": "",
    "masks": "not_done mask",
    "end_flag": "truncated done",
    "n_steps": "n steps",
    "batch_first": "batch_first",
    "T": "steps",
    "episode_length": "lengths steps",
    "rollout_length": "steps",
    "R": "last_value rewards",
    "last_r": "last_value",
}
_SETTINGS = {"gamma", "lam", "n", "last_value", "last_done", "last_terminated", "last_truncated", "axis", "batch_first"}
_RESCALES = re.compile(r"normali[sz]|standardi[sz]|whiten|\bnorm_|_norm$", re.IGNORECASE)


def guess(name: str) -> tuple[str, ...]:
    """Return the roles that a name may stand for, likeliest first."""
    name = name.rpartition(".")[2]
    if name in _WHOLE_NAMES:
        return tuple(_WHOLE_NAMES[name].split())
    words = re.sub("(?<=[a-z])(?=[A-Z])", "_", name).lower().split("_")
    words = [word.removesuffix("s") or word for word in words if word]
    stem = "_".join([word for word in words if not re.fullmatch(_FILLER, word + "s" * (word == "i"))] or words)
    return next((tuple(roles.split()) for pattern, roles in _NAMES if re.fullmatch(pattern, stem)), ())


def candidates(
    defaults: Mapping[str, Any], outputs: Collection[str], mapping: Mapping[str, str], fixed: Mapping[str, Any]
) -> dict[str, tuple[str, ...]]:
    """Return the roles to try for each input that verify will fill."""
    named = _checked(mapping, defaults)
    required = [name for name, default in defaults.items() if default is Parameter.empty and name not in fixed]
    found = {}
    for name, default in defaults.items():
        roles = named.get(name) or (_SHAPES["output"] if name in outputs and name in required else guess(name))
        if name not in named and isinstance(default, Real | str):  # A setting, such as reward_scale=1.
            roles = tuple(role for role in roles if role in _SETTINGS or role == "step")
        if name not in named and "." in name and roles == ("step",):  # How far a buffer is filled.
            roles = ("steps",)
        if name in fixed:
            roles = tuple(role for role in roles if role in ("gamma", "lam", "n"))[:1]
        if roles:
            found[name] = roles
    parameters = [name for name in required if "." not in name]  # A field may lie in a branch that is not taken.
    has_rewards = any({"rewards", "td_errors"} & set(roles) for roles in found.values())
    if parameters and parameters[0] not in found and not has_rewards:
        found[parameters[0]] = ("rewards",)
    if unknown := [name for name in parameters if name not in found]:
        raise ValueError(
            f"Cannot tell what to pass for {', '.join(unknown)}. Give a role, as in --map {unknown[0]}=values "
            f"(mapping={{{unknown[0]!r}: 'values'}} in Python), or a value, as in --set {unknown[0]}=1 "
            f"(fixed={{{unknown[0]!r}: 1}}). If it is a network or its input, verify a small function that takes "
            f"values and calls yours. The roles are: {', '.join(ROLES)}."
        )
    return _in_context(found, needed={*required, *named})


def usual_values(defaults: Mapping[str, Any]) -> dict[str, Any]:
    """Return the arguments that keep a function on the CPU, and turn off its normalisation of its outputs."""
    switches = [name for name, default in defaults.items() if default is True or default is Parameter.empty]
    devices = [name for name in defaults if name.rpartition(".")[2].strip("_") == "device"]
    return {name: False for name in switches if _RESCALES.search(name)} | dict.fromkeys(devices, "cpu")


def _checked(mapping: Mapping[str, str], parameters: Mapping[str, Any]) -> dict[str, tuple[str, ...]]:
    known = [*ROLES, "bootstrap"]
    named: dict[str, tuple[str, ...]] = {}
    for name, role in mapping.items():
        if role in parameters and name in known and (name not in parameters or role not in known):
            name, role = role, name
        if name not in parameters:
            raise ValueError(f"The function has no parameter {name!r}. Its parameters are: {', '.join(parameters)}.")
        if role not in known:
            close = [*guess(str(role)), *get_close_matches(str(role), known)]
            hint = f"Did you mean {close[0]!r}?" if close else f"The roles are: {', '.join(ROLES)}."
            raise ValueError(f"{role!r}, given for {name}, is not a role. {hint}")
        named[name] = _SHAPES.get(role, (role,))
    return named


def _in_context(found: dict[str, tuple[str, ...]], needed: set[str]) -> dict[str, tuple[str, ...]]:
    """Settle the names whose meaning depends on the other parameters."""

    def others(name: str) -> set[str]:
        return {roles[0] for other, roles in found.items() if other != name}

    for name in sorted(found.keys() - needed, key=lambda name: (-len(name), name)):  # Such as rolling_gamma=None.
        repeats = found[name][0] in others(name) and "discount" not in name
        if repeats or (found[name] == ("lam",) and "n" in others(name)):
            del found[name]
    for name, roles in list(found.items()):
        if "discounts" in roles and "gamma" in others(name) and "gamma" not in name.lower():
            found[name] = ("not_terminated",)
        elif "discounts" in roles and others(name) & {"done", "not_done", "terminated", "not_terminated"}:
            found[name] = tuple(role.replace("discounts", "gammas") for role in roles)
        elif roles == ("done",) and "starts" in others(name):
            found[name] = ("last_done",)
        elif roles[0].startswith("last_") and roles[0] != "last_value" and len(roles) == 2:
            found[name] = roles[:1] if others(name) & {roles[1], "done", "starts", "not_done"} else roles[1:]
        elif "mask" in roles and others(name) & {"done", "terminated", "not_terminated", "starts"}:
            found[name] = ("mask",)
        elif name not in needed and roles == ("done",) and {"terminated", "truncated"} <= others(name):
            del found[name]
    return found
