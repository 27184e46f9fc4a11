"""Calls on PyTorch tensors: to the CPU kernels without a copy, to Triton on CUDA, or else to tensor operations."""

from collections.abc import Callable
from importlib.util import find_spec
from typing import Any

import numpy as np
import torch
from torch import Tensor

from rlreturns import recurrences
from rlreturns.backends.arrays import with_gradient
from rlreturns.backends.call import precision_of, storage
from rlreturns.backends.pytorch import TensorSweep
from rlreturns.estimators import dispatch
from rlreturns.estimators.checks import FRACTIONS, check
from rlreturns.estimators.operands import is_list_of, plain, stacked

Arguments = dict[str, Any]

_SCALARS = frozenset({type(None), bool, int, float, str})
_cuda_plans: dict[tuple[Any, ...], Any] = {}


def estimate(names: tuple[str, ...], arguments: tuple[Any, ...]) -> tuple[Tensor, ...]:
    """Compute a call in which at least one argument is a tensor."""
    traced = _is_traced()
    if not traced and (views := _simple_views(arguments)):
        return tuple(map(torch.from_numpy, dispatch.estimate(names, views)))
    if not traced and _is_simple_on_cuda(arguments):
        given = dict(zip(names, arguments, strict=True))
        given.pop("differentiable", False)
        return _on_cuda(given, precision_of(given, "float32"))
    given = {name: _stacked(name, value) for name, value in zip(names, arguments, strict=True)}
    differentiable = given.pop("differentiable", False)
    precision = precision_of(given, "float64" if torch.get_default_dtype() == torch.float64 else "float32")
    tensors = [argument for argument in given.values() if isinstance(argument, Tensor)]
    device = tensors[0].device
    given = {name: _operand(name, value, device, precision) for name, value in given.items()}
    detached = {name: value.detach() if isinstance(value, Tensor) else value for name, value in given.items()}
    if device.type not in KERNELS or _lack_memory(tensors):
        targets = TensorSweep(check(detached), precision).outputs()
    elif traced:
        targets = _as_one_operator(detached, precision, device)
    else:
        targets = KERNELS[device.type](detached, precision)
    return with_gradient(targets, TensorSweep(check(given), precision)) if differentiable else targets


def _is_traced() -> bool:
    """Tell whether operations are being recorded. A record would hold a kernel's result as a constant."""
    return torch.compiler.is_compiling() or torch._C._len_torch_dispatch_stack() > 0 or torch._C._is_tracing()


def _simple_views(arguments: tuple[Any, ...]) -> tuple[Any, ...] | None:
    """Return the usual CPU call with NumPy views for its tensors, in the fewest operations, or None for any other."""
    leader = arguments[1]
    if type(leader) is not Tensor or not leader.is_cpu or not leader.is_floating_point() or arguments[-1]:
        return None
    try:
        return tuple(
            [x if type(x) in _SCALARS else Tensor.numpy(x.detach() if x.requires_grad else x) for x in arguments]
        )
    except (AttributeError, TypeError, RuntimeError):  # Not a tensor, or not one that NumPy can view.
        return None


def _is_simple_on_cuda(arguments: tuple[Any, ...]) -> bool:
    """Tell the usual CUDA call, in which nothing needs converting."""
    leader = arguments[1]
    if type(leader) is not Tensor or not leader.is_cuda or not leader.is_floating_point() or arguments[-1]:
        return False
    device = leader.device
    ready = [
        type(x) in _SCALARS or (type(x) is Tensor and x.device == device and not x.is_complex()) for x in arguments
    ]
    return all(ready) and "cuda" in KERNELS and not torch._C._are_functorch_transforms_active()


def _lack_memory(tensors: list[Tensor]) -> bool:
    """Tell tensors that may have no memory of their own: subclasses, or any under torch.vmap or torch.func.grad."""
    if torch._C._are_functorch_transforms_active():
        return True
    return not torch.compiler.is_compiling() and any(type(x) not in (Tensor, torch.nn.Parameter) for x in tensors)


def _stacked(name: str, value: Any) -> Any:
    if not is_list_of(Tensor, value):
        return value
    return stacked(name, [torch.as_tensor(row, device=value[0].device) for row in value], torch.stack)


def _operand(name: str, value: Any, device: torch.device, precision: str) -> Any:
    if type(value) in _SCALARS:
        return value
    if not isinstance(value, Tensor) and torch.compiler.is_compiling():  # The compiler cannot follow `plain`.
        dtype = getattr(torch, precision) if torch.as_tensor(value).is_floating_point() else None
        return torch.as_tensor(value, dtype=dtype).to(device)
    if not isinstance(value, Tensor):
        if hasattr(value, "sharding"):
            raise ValueError(f"{name} is a JAX array among PyTorch tensors. Pass torch.from_dlpack({name}).")
        value = plain(name, value)
        if not isinstance(value, np.ndarray):
            return value
        dtype = getattr(torch, precision) if value.dtype.kind == "f" else None
        return torch.as_tensor(value.copy(), dtype=dtype, device=device)
    if value.is_complex():
        raise ValueError(f"{name} must hold real numbers, but is a tensor of {value.dtype}. Pass {name}.real.")
    if value.device == device:
        return value
    if value.ndim == 0 and value.device.type == "cpu":
        return value.to(device) if value.requires_grad else value.item()
    raise ValueError(
        f"{name} is on {value.device}, but the arrays before it are on {device}. Pass {name}.to('{device}')."
    )


def _on_cpu(given: Arguments, precision: str) -> tuple[Tensor, ...]:
    views = []
    for name, value in given.items():
        if isinstance(value, Tensor):
            # NumPy has no bfloat16, and would make float64 of integer rewards.
            if value.itemsize < 4 if value.is_floating_point() else name in ("rewards", "x"):
                value = value.to(getattr(torch, precision))
            value = value.numpy(force=True)
        views.append(value)
    return tuple(map(torch.from_numpy, dispatch.estimate(tuple(given), tuple(views))))


def _on_cuda(given: Arguments, precision: str) -> tuple[Tensor, ...]:
    key = (precision, *given, *map(_fingerprint, given.values()))
    if (plan := _cuda_plans.get(key)) is None:
        from rlreturns.backends.cuda.plan import Plan

        if len(_cuda_plans) >= dispatch.MOST_PLANS:
            _cuda_plans.clear()
        plan = _cuda_plans[key] = Plan(check(given), precision)
    return plan.run(given)


def _fingerprint(value: Any) -> Any:
    """Return all that the checks and a plan depend on."""
    if type(value) not in _SCALARS and isinstance(value, Tensor):
        return value.shape, value.stride(), value.dtype, value.device, value.data_ptr() % 16
    return (value >= 0, value > 0, value > 1) if isinstance(value, float) else (type(value), value)


KERNELS: dict[str, Callable[[Arguments, str], tuple[Tensor, ...]]] = {"cpu": _on_cpu}
if find_spec("triton"):
    KERNELS["cuda"] = _on_cuda


def _as_one_operator(given: Arguments, precision: str, device: torch.device) -> tuple[Tensor, ...]:
    """Hide the kernel from a tracer behind one operator."""
    call = check(given)
    tensors, numbers = {}, {}
    for name in call.form.given:
        value = given[name]
        if isinstance(value, float) and (name in FRACTIONS or (name == "bootstrap" and value != 0)):
            # A number in an operator's arguments is compiled in, so a schedule for gamma would recompile at each step.
            value = torch.ones((), dtype=getattr(torch, precision), device=device) * value
        if isinstance(value, Tensor):
            tensors[name] = value
        else:
            numbers[name] = value
    types = [storage(kind, precision) for kind in recurrences.program(call.form).outputs.values()]
    words = [[call.form.estimator, call.form.at_truncation, precision], types, list(tensors), list(numbers)]
    text = ";".join([" ".join(part) for part in words])
    return tuple(_operator(text, list(tensors.values()), [float(number) for number in numbers.values()], call.axis))


@torch.library.custom_op("rlreturns::estimate", mutates_args=())
def _operator(text: str, tensors: list[Tensor], numbers: list[float], axis: int) -> list[Tensor]:
    (estimator, at_truncation, precision), _, tensor_names, number_names = map(str.split, text.split(";"))
    given: Arguments = {"estimator": estimator, **dict(zip(tensor_names, tensors, strict=True))}
    given.update({name: int(x) if name == "n" else x for name, x in zip(number_names, numbers, strict=True)})
    outputs = KERNELS[tensors[0].device.type]({**given, "axis": axis, "at_truncation": at_truncation}, precision)
    promised = _promise(text, tensors, numbers, axis, device="meta")
    return [
        output
        if output.stride() == like.stride() and output.data_ptr() % 16 == 0
        else torch.empty_like(like, device=output.device).copy_(output)
        for output, like in zip(outputs, promised, strict=True)
    ]


def _promise(text: str, tensors: list[Tensor], numbers: list[float], axis: int, device: Any = None) -> list[Tensor]:
    """Return empty tensors laid out as the compiler is told that the operator's outputs will be."""
    types = text.split(";")[1].split()
    return [torch.empty_like(tensors[0], dtype=getattr(torch, dtype), device=device) for dtype in types]


_operator.register_fake(_promise)
