"""The one layer of argument checks. It looks at shapes and types only, so it behaves alike on every back end."""

import reprlib
from typing import Any

from rlreturns.backends.call import Call
from rlreturns.parameters import count
from rlreturns.recurrences.sweep import Form

MOST_STEPS = 2_000_000_000  # In one sequence: kernels count time in 32 bits.
FLAGS = ("terminated", "truncated", "done", "mask", "reset", "previous_done")
FRACTIONS = ("gamma", "lam", "decay")
SETTINGS = ("estimator", "axis", "at_truncation", "differentiable")
_CLIPS = ("clip_rho", "clip_c", "clip_pg_rho")
_OPTIONAL = ("terminated", "truncated", "done", "mask", "reset", "bootstrap")

Shape = tuple[int, ...]


def check(arguments: dict[str, Any]) -> Call:
    """Check a call whose operands are already plain numbers or arrays of one library. The first operand leads."""
    estimator, at_truncation = arguments["estimator"], arguments.get("at_truncation", "bootstrap")
    optional = () if estimator == "autoreset_mask" else _OPTIONAL
    given = {
        name: value
        for name, value in arguments.items()
        if name not in SETTINGS and (value is not None or name not in optional)
    }
    leader = next(iter(given))
    if not _shape(given[leader]):
        raise ValueError(f"{leader} must be a list or array with a time axis, but got {_show(given[leader])}.")
    frame = _Frame(leader, _shape(given[leader]), arguments["axis"])
    operands = {name: frame.fit(name, value) for name, value in given.items()}
    full = _shape(operands.get("bootstrap")) == frame.shape
    _check_ends(estimator, given, at_truncation, full, frame)
    unchecked = tuple([name for name, value in operands.items() if _may_be_invalid(name, value)])
    return Call(Form(estimator, tuple(operands), unchecked, at_truncation, full), operands, frame.shape, frame.axis)


def _is_number(value: Any) -> bool:
    return isinstance(value, (int, float))


def _shape(value: Any) -> Shape:
    return () if value is None or _is_number(value) else tuple(value.shape)


def _show(value: Any) -> str:
    return reprlib.repr(value) if value is None or _is_number(value) else f"an array of shape {_shape(value)}"


def _may_be_invalid(name: str, value: Any) -> bool:
    if _is_number(value):
        return name in FLAGS
    return name in FRACTIONS or (name in FLAGS and "bool" not in str(value.dtype))


class _Frame:
    """The shape and time axis that every operand must fit."""

    def __init__(self, leader: str, shape: Shape, axis: Any) -> None:
        self.leader, self.shape = leader, shape
        if axis is None and len(shape) > 1:
            raise ValueError(
                f"{leader} has shape {shape}, and no axis says which way time runs. "
                "Pass axis=0 if time comes first, or axis=-1 if it comes last."
            )
        axis = 0 if axis is None else axis
        if not isinstance(axis, int) or isinstance(axis, bool) or not -len(shape) <= axis < len(shape):
            raise ValueError(
                f"axis={axis!r} is not an axis of {leader}, which has shape {shape}. "
                f"Pass the time axis, a whole number from {-len(shape)} to {len(shape) - 1}."
            )
        self.axis = axis % len(shape)
        self.length = shape[self.axis]
        self.slice = shape[: self.axis] + shape[self.axis + 1 :]
        self.kept_slice = (*shape[: self.axis], 1, *shape[self.axis + 1 :])
        if self.length > MOST_STEPS:
            raise ValueError(
                f"{leader} has {self.length:,} steps in one sequence, and the limit is {MOST_STEPS:,}. "
                "Split it at the end of an episode."
            )

    def fit(self, name: str, value: Any) -> Any:
        """Return an operand with the leader's axes, or as a number."""
        if name == "n":
            return min(count("n", value), max(self.length, 1))
        if value is None:
            example = "0.99" if name in FRACTIONS else "1.0" if name in _CLIPS else f"an array of shape {self.shape}"
            example = "False for a rollout that starts at a reset" if name == "previous_done" else example
            raise ValueError(f"{name} is None, but is required. Pass, for example, {example}.")
        if name in FRACTIONS:
            return self._fraction(name, value)
        if name in _CLIPS:
            if _shape(value) or (_is_number(value) and not value >= 0):
                raise ValueError(f'{name} must be a number from 0 to float("inf"), but got {_show(value)}. Pass 1.0.')
            return value
        if name in ("bootstrap", "previous_done"):
            return self._slice_or_full(name, value)
        shape = _shape(value)
        if shape == self.shape or (name in FLAGS and self._broadcasts(shape) and shape[self.axis] == self.length):
            return value
        raise ValueError(self._mismatch(name, value, self._advice(name, shape)))

    def _broadcasts(self, shape: Shape) -> bool:
        return len(shape) == len(self.shape) and all([a == 1 or a == b for a, b in zip(shape, self.shape)])  # noqa: B905, C419

    def _with_time(self, value: Any) -> Any:
        return value[(slice(None),) * self.axis + (None,)]

    def _fraction(self, name: str, value: Any) -> Any:
        if _is_number(value):
            if isinstance(value, bool) or not 0 <= value <= 1:
                raise ValueError(f"{name} must be in [0, 1], but got {value}. Pass, for example, {name}=0.99.")
            return value
        shape = _shape(value)
        if not shape:
            return value
        if name != "lam":
            if self._broadcasts(shape):
                return value
            advice = f"Pass a number, or an array of shape {self.shape}, in which any axis may have length 1."
            raise ValueError(self._mismatch(name, value, advice))
        kept = self._with_time(value) if len(shape) == len(self.slice) else value
        if self._broadcasts(_shape(kept)) and kept.shape[self.axis] == 1:
            return kept
        advice = (
            f"Pass a number, or one for each sequence, of shape {self.slice} or {self.kept_slice}. "
            "For a lambda at each step, pass it as the traces of off_policy_returns."
        )
        raise ValueError(self._mismatch(name, value, advice))

    def _slice_or_full(self, name: str, value: Any) -> Any:
        shape = _shape(value)
        if not shape or shape == self.kept_slice or (shape == self.shape and name == "bootstrap"):
            return value
        if shape == self.slice:
            return self._with_time(value)
        if shape in ((*self.slice, 1), (*self.shape, 1)):
            raise ValueError(self._mismatch(name, value, f"Pass {name}[..., 0]."))
        advice = f"Pass a number or one time slice, of shape {self.slice} or {self.kept_slice}"
        if name == "bootstrap":
            advice += f", for the value after the end, or each step's next value, of shape {self.shape}"
        raise ValueError(self._mismatch(name, value, advice + "."))

    def _mismatch(self, name: str, value: Any, advice: str) -> str:
        arrived = f"has shape {_shape(value)}" if _shape(value) else f"is {_show(value)}"
        return f"{name} {arrived}, but {self.leader} has shape {self.shape} with time on axis {self.axis}. {advice}"

    def _advice(self, name: str, shape: Shape) -> str:
        before = ":, " * self.axis
        if shape == (*self.shape[: self.axis], self.length + 1, *self.shape[self.axis + 1 :]):
            if name == "values":
                return f"Pass values=values[{before}:-1] and bootstrap=values[{before}-1]."
            if name in FLAGS:
                return f"If these flags mark the first step of an episode, pass {name}[{before}1:]."
        if shape == (*self.shape, 1):
            return f"Pass {name}[..., 0]."
        if (*shape, 1) == self.shape or (name in FLAGS and shape and shape == self.shape[:-1]):
            return f"Pass {name}[..., None]."
        if len(shape) == 2 and shape[::-1] == self.shape:
            return f"Pass {name}.T, so that time is on the same axis in both."
        shared = ", in which an axis other than time may have length 1" if name in FLAGS and self.slice else ""
        return f"Pass one entry for each step: an array of shape {self.shape}{shared}."


def _check_ends(estimator: str, operands: dict[str, Any], at_truncation: Any, full: bool, frame: _Frame) -> None:
    if "gamma" not in operands:
        return
    flags = [name for name in ("terminated", "truncated", "done") if name in operands]
    if "done" in flags and len(flags) != 2:
        arrived = "alone" if len(flags) == 1 else "with both terminated and truncated"
        raise ValueError(
            f"done arrived {arrived}, but goes with exactly one of them, which tells the two kinds of end apart. "
            "Pass terminated=... and truncated=..., or done=... with one of the two. "
            "If no episode is ever cut by a time limit, pass terminated=done."
        )
    if not isinstance(at_truncation, str) or at_truncation not in ("bootstrap", "own_value", "drop"):
        raise ValueError(f'at_truncation is "{at_truncation}". Pass "bootstrap", "own_value" or "drop".')
    if at_truncation != "bootstrap" and "values" not in operands:
        raise ValueError(
            f'at_truncation="{at_truncation}" needs values, which {estimator} does not take. '
            "Call lambda_returns(rewards, values, lam=1, ...), or pass a bootstrap for each step."
        )
    if estimator == "n_step_transitions" or (estimator == "discounted_returns" and not flags):
        return
    bootstrap = operands.get("bootstrap")
    if bootstrap is None:
        raise ValueError(
            f"{estimator} got no bootstrap, so the value after a cut or after the last step is unknown. "
            f"Pass bootstrap=next_values (shape {frame.shape}), bootstrap=last_value (shape {frame.slice}), "
            "or bootstrap=0 if nothing follows."
        )
    truncates = "truncated" in flags or "done" in flags
    if truncates and at_truncation == "bootstrap" and not full and not (_is_number(bootstrap) and bootstrap == 0):
        others = ' Without final observations, pass at_truncation="own_value" or "drop".' * ("values" in operands)
        raise ValueError(
            f"bootstrap is {_show(bootstrap)}, which gives the value after the last step but not after each "
            f"truncated one. Pass bootstrap=next_values, of shape {frame.shape}, with the value of each cut episode's "
            f"final observation, or the plain number 0 to count nothing after any cut.{others}"
        )
