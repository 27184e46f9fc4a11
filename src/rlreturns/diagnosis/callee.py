"""Someone's function as one flat list of inputs, whether it takes them as parameters or reads them from objects."""

import inspect
import re
from collections import namedtuple
from collections.abc import Callable, Collection, Mapping
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np

from rlreturns.diagnosis.fields import Fields, Path
from rlreturns.diagnosis.roles import guess
from rlreturns.diagnosis.signatures import signature
from rlreturns.extras import require

_OF_ARRAYS = {"T", "size", "dim", "grad", "shape"}
_OUTPUT = re.compile("adv|^_?ret|return|target|^out|gae(?!_?l)|discounted|rtg|to_go", re.IGNORECASE)


class Callee:
    """An input that is a field has a dotted name, such as "self.rewards". Inputs in `given` are never taken apart."""

    def __init__(self, function: Callable, given: Collection[str]) -> None:
        self.function = function
        self.inner = inspect.unwrap(function.func if isinstance(function, partial) else function)
        self._signature = _signature(function)
        self._fields = Fields(self.inner)
        self._objects: set[str] = set()
        self.defaults: dict[str, Any] = {}
        """Each input's default, or `Parameter.empty`."""
        for name, parameter in self._signature.parameters.items():
            fields = [] if name in given or parameter.default is not parameter.empty else self._fields_of(name, given)
            if fields or (name == "self" and name not in given):
                self._objects.add(name)
                self.defaults |= dict.fromkeys(fields, parameter.empty)
            elif parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
                self.defaults[name] = parameter.default
        written = [".".join(path) for path in self._fields.written if path and _OUTPUT.search(path[-1])]
        self.outputs = [name for name in self.defaults if name in written]
        """The inputs that it writes its results to."""

    def _fields_of(self, name: str, given: Collection[str]) -> list[str]:
        """Return the fields of a parameter that is an object. That of an array, such as rewards.T, is not one."""
        paths = [path for path in self._fields.used if path[0] == name]

        def is_input(path: Path) -> bool:
            return bool(guess(path[-1]) or _OUTPUT.search(path[-1]) or ".".join(path) in given)

        telling = [path for path in paths if is_input(path) and path[1] not in _OF_ARRAYS]
        if name != "self" and (guess(name) or not telling):
            return []
        cut = [next((p[:end] for end in range(2, len(p)) if is_input(p[:end])), p) for p in paths]
        return [".".join(p) for p in dict.fromkeys(cut) if not any(q[: len(p)] == p != q for q in cut)]

    def __call__(self, arguments: Mapping[str, Any], outputs: Collection[str]) -> Any:
        """Return the function's result or, if it has none, what it left in `outputs`."""
        values = {name: self._as_annotated(name, value) for name, value in arguments.items() if "." not in name}
        paths = {tuple(name.split(".")): value for name, value in arguments.items()}
        values |= {name: self._build((name,), paths) for name in self._objects}
        # By position where that is possible, since jax.vmap maps every keyword argument.
        bound = self._signature.bind_partial()
        for name, parameter in self._signature.parameters.items():
            if name in values or parameter.kind == parameter.POSITIONAL_ONLY:
                bound.arguments[name] = values.get(name, parameter.default)
        result = self.function(*bound.args, **bound.kwargs)
        if outputs and (result is None or any(result is value for value in values.values())):
            return {name: _field(values, name.split(".")) for name in outputs}
        return result

    def _as_annotated(self, name: str, value: Any) -> Any:
        """Serve a function that takes a tensor among NumPy arrays."""
        annotation = str(self._signature.parameters[name].annotation)
        wanted = re.fullmatch(r"(<class ')?(torch|th)\.Tensor('>)?", annotation) and isinstance(value, np.ndarray)
        return require("torch", extra="torch").from_numpy(value) if wanted else value

    def _build(self, start: Path, paths: Mapping[Path, Any]) -> Any:
        if start in paths:
            return paths[start]
        within = [path[: len(start) + 1] for path in paths if path[: len(start)] == start]
        parts = {path[-1]: self._build(path, paths) for path in within}
        if start in self._fields.keyed:
            return parts
        if start == ("self",):
            return _stand_in(self._fields.owner)(**parts)
        if any(path[:-1] == start for path in self._fields.written) or any(name[0] == "_" for name in parts):
            return SimpleNamespace(**parts)
        return namedtuple("Fields", parts)(**parts)  # JAX can scan over one.


def _signature(function: Callable) -> inspect.Signature:
    try:
        return signature(function)
    except TypeError, ValueError:
        raise ValueError(
            f"Cannot read the parameters of {type(function).__name__!r} objects. Pass a Python function, such as "
            "lambda rewards, gamma: yours(rewards, gamma)."
        ) from None


def _stand_in(owner: Any) -> type:
    """Return a class with the methods and constants of `owner`, and none of its set-up."""
    classes = reversed(getattr(owner, "__mro__", ()))
    members = {name: item for one in classes for name, item in vars(one).items() if not name.startswith("__")}
    kept = {name: item for name, item in members.items() if not inspect.isdatadescriptor(item)}
    return type(getattr(owner, "__name__", "self"), (SimpleNamespace,), kept)


def _field(holder: Any, path: list[str]) -> Any:
    for name in path:
        holder = holder[name] if isinstance(holder, dict) else getattr(holder, name)
    return holder
