"""Arrays in the type and layout that a function wants, and its results back in NumPy."""

import contextlib
import dataclasses
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from rlreturns.extras import require

CONTAINERS = {
    "numpy": "NumPy arrays",
    "list": "lists",
    "torch": "PyTorch tensors",
    "torch list": "lists of PyTorch tensors",
    "jax": "JAX arrays",
}
LAYOUTS = {
    "T": "one sequence at a time",
    "TN": "shaped (time, batch)",
    "NT": "shaped (batch, time)",
    "NT1": "shaped (batch, time, 1)",
    "TN1": "shaped (time, batch, 1)",
    "step": "one step at a time",
}


@dataclass(frozen=True)
class Form:
    """How arrays are handed over."""

    container: str = "numpy"
    layout: str = "T"
    flags: type = bool
    keeps_time: bool = False
    """Whether what has one entry for each sequence keeps a time axis of length 1."""
    copies: int = 1
    """How often each sequence is repeated in the batch, for code that would squeeze out a batch of one."""
    unrolls: bool = False
    """Whether the function loops in Python, so that compiling it for a long input would take minutes."""

    @property
    def batched(self) -> bool:
        return "N" in self.layout

    @property
    def time_axis(self) -> int:
        return int(self.layout.startswith("N"))

    def calling(self, steps: int) -> contextlib.AbstractContextManager:
        """Return the context to call in. JAX runs a short input sooner than it compiles the function for it."""
        eager = self.container == "jax" and (steps < 10 or self.unrolls)
        return require("jax", extra="jax").disable_jit() if eager else contextlib.nullcontext()

    def steps(self, rows: np.ndarray, numbers: str | None) -> Any:
        """Convert an array of sequences x steps."""
        array = self._convert(self._lay_out(rows), numbers)
        return list(array) if self.container == "torch list" else array

    def sequences(self, entries: np.ndarray, numbers: str | None) -> Any:
        """Convert an array with one entry for each sequence."""
        array = self._lay_out(entries[:, None])
        return self._convert(array if self.keeps_time else array.squeeze(self.time_axis), numbers)

    def read(self, result: np.ndarray, sequences: int, steps: int, spare: bool) -> np.ndarray | None:
        """Return a result as sequences x steps, or sequences x 1 if it has a number for each. None if it is neither.

        It may be flattened. With `spare`, it may have one more step, for the state after the last.
        """
        width = sequences * self.copies
        for length in (steps, steps + spare, 1):
            shape = (width, length) if self.time_axis else (length, width)
            if result.squeeze().shape in (tuple(size for size in shape if size != 1), (width * length,)):
                rows = result.reshape(shape)
                return (rows if self.time_axis else rows.T)[:: self.copies, :steps]
        return None

    def _lay_out(self, rows: np.ndarray) -> np.ndarray:
        if not self.batched:
            return rows[0]
        rows = np.repeat(rows, self.copies, axis=0)
        rows = rows if self.time_axis else rows.T
        return rows[..., None] if self.layout.endswith("1") else rows

    def _convert(self, array: np.ndarray, numbers: str | None) -> Any:
        on_tensors = self.container not in ("numpy", "list")
        floats = np.float32 if on_tensors or numbers == "float32" else np.float64
        kind = self.flags if array.dtype == bool else int if array.dtype.kind == "i" else float
        array = np.array(array, dtype=floats if kind is float else kind, order="C")
        halved = numbers == "bfloat16" and kind is float
        if self.container == "jax":
            jnp = require("jax.numpy", extra="jax")
            return jnp.array(array, dtype=jnp.bfloat16 if halved else None)
        if on_tensors:
            tensor = require("torch", extra="torch").from_numpy(array)
            return tensor.bfloat16() if halved else tensor
        return array.tolist() if self.container == "list" else array[()]


def plain(value: Any) -> Any:
    """Return a copy made of lists and Python numbers."""
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return value.tolist() if hasattr(value, "tolist") else value


def split_outputs(result: Any) -> dict[str, np.ndarray]:
    """Return each array of numbers in a result, under its name or position. One array alone has the name ""."""
    if isinstance(result, Iterator):
        result = list(result)
    if dataclasses.is_dataclass(result):
        result = {field.name: getattr(result, field.name) for field in dataclasses.fields(result)}
    elif hasattr(result, "_asdict"):
        result = result._asdict()
    elif isinstance(result, tuple) and any(hasattr(item, "__len__") for item in result):
        result = {f"output {position}": item for position, item in enumerate(result, 1)}
    named = result.items() if isinstance(result, Mapping) else [("", result)]
    return {str(name): array for name, item in named if (array := _numbers(item)) is not None}


def _numbers(item: Any) -> np.ndarray | None:
    if not hasattr(item, "tolist") and hasattr(item, "__len__") and not isinstance(item, str | Mapping):
        item = list(item)
    try:
        array = np.array(plain(item))
    except ValueError:  # Ragged.
        return None
    return array.astype(np.float64) if array.dtype.kind in "fiu" else None
