"""Finding and describing the invalid contents that a kernel has reported."""

import numpy as np

from rlreturns.backends.call import Call
from rlreturns.estimators.checks import FLAGS


def describe_fault(call: Call) -> str:
    """Return the message for the first invalid entry of a call on NumPy arrays."""
    arrays = {name: np.asarray(operand) for name, operand in call.operands.items()}
    for name in call.form.unchecked:
        if name in FLAGS and (bad := (arrays[name] != 0) & (arrays[name] != 1)).any():
            soft = " A chance of continuing belongs in gamma: pass gamma=gamma * chance." * ("gamma" in arrays)
            return (
                f"{_first(name, arrays[name], bad)}, but {name} must be 0 or 1 (False or True). "
                f"Pass a boolean array, such as {name} > 0.5.{soft}"
            )
    live = arrays.get("mask", np.True_) != 0
    if "mask" in arrays and (bad := ~live & np.isfinite(arrays["rewards"]) & (arrays["rewards"] != 0)).any():
        return (
            f"{_first('rewards', arrays['rewards'], bad)} on a masked step, which takes no time and earns nothing. "
            "To drop such rewards (a penalty on padding, say), pass rewards=where(mask, rewards, 0). "
            "To keep one (an outcome, say), add it to the last unmasked step before it and set it to 0, "
            "or unmask its step."
        )
    terminated, done, truncated, reset = (
        arrays.get(flag, np.False_) != 0 for flag in ("terminated", "done", "truncated", "reset")
    )
    unread = {"gamma": terminated if "terminated" in arrays else done & ~truncated, "lam": np.False_, "decay": reset}
    name, bad = next(
        (name, bad)
        for name in call.form.unchecked
        if name in unread and (bad := live & ~unread[name] & ~((arrays[name] >= 0) & (arrays[name] <= 1))).any()
    )
    return f"{_first(name, arrays[name], bad)}, but {name} must be in [0, 1]. Pass, for example, {name}=0.99."


def _first(name: str, array: np.ndarray, bad: np.ndarray) -> str:
    if array.ndim == 0:
        return f"{name} is {array}"
    index = tuple(int(i) % size for i, size in zip(np.unravel_index(bad.argmax(), bad.shape), array.shape, strict=True))
    return f"{name}[{', '.join(map(str, index))}] is {array[index]!s}"
