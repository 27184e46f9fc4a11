"""Each back end as a function that takes NumPy arguments and returns NumPy outputs."""

from contextlib import contextmanager
from unittest import mock

import jax
import numpy as np
import torch

import rlreturns as rr
from rlreturns.backends.cuda import plan
from rlreturns.backends.cuda.tiling import Tiling
from rlreturns.estimators import on_torch


def _like(outputs, convert):
    return type(outputs)(*map(convert, outputs)) if isinstance(outputs, tuple) else convert(outputs)


def on_numpy(estimator, **arguments):
    return getattr(rr, estimator)(**arguments)


def _on_tensors(function, arguments, device="cpu"):
    def convert(value):
        return torch.from_numpy(value).to(device) if isinstance(value, np.ndarray) else value

    def back(output):
        assert output.device.type == device
        return output.detach().cpu().numpy()

    return _like(function(**{name: convert(value) for name, value in arguments.items()}), back)


def on_torch_cpu(estimator, **arguments):
    return _on_tensors(getattr(rr, estimator), arguments)


def on_torch_compiled(estimator, **arguments):
    torch.compiler.reset()
    return _on_tensors(torch.compile(getattr(rr, estimator), fullgraph=True, backend="aot_eager"), arguments)


@contextmanager
def _cpu_tensors_go_to(**kernels):
    with (
        mock.patch.dict(on_torch.KERNELS, kernels, clear=True),
        mock.patch.object(on_torch, "_simple_views", lambda _: None),
    ):
        yield


def on_any_device(estimator, **arguments):
    with _cpu_tensors_go_to():
        return on_torch_cpu(estimator, **arguments)


def _small_tiling(length, sequences, *, time_last):
    relay = (length + sequences) % 2 == 0
    return Tiling(rows=2 if relay else 4, columns=4, depth=4 if time_last else 2, warps=1, relay=relay)


def on_triton(estimator, **arguments):
    """On a GPU if there is one. Otherwise in Triton's interpreter, with blocks so small that tests span several."""
    if torch.cuda.is_available():
        return _on_tensors(getattr(rr, estimator), arguments, "cuda")
    with (
        _cpu_tensors_go_to(cpu=on_torch.KERNELS["cuda"]),
        mock.patch.object(plan, "tiling", _small_tiling),
        np.errstate(all="ignore"),
    ):
        return on_torch_cpu(estimator, **arguments)


def _on_jax(estimator, arguments, transform):
    arrays = {name: value for name, value in arguments.items() if isinstance(value, np.ndarray)}

    def back(output):
        assert isinstance(output, jax.Array)
        return np.asarray(output)

    with jax.enable_x64(any(array.dtype == np.float64 for array in arrays.values())):
        function = transform(lambda given: getattr(rr, estimator)(**arguments | given))
        return _like(function(jax.device_put(arrays)), back)


def on_jax(estimator, **arguments):
    return _on_jax(estimator, arguments, lambda function: function)


def on_jax_jit(estimator, **arguments):
    return _on_jax(estimator, arguments, jax.jit)


ALL = [on_numpy, on_torch_cpu, on_torch_compiled, on_any_device, on_triton, on_jax, on_jax_jit]
# These see the contents, and raise. The others give NaN at the steps affected.
LOOKING = [on_numpy, on_torch_cpu, on_torch_compiled] + [on_jax] * (jax.default_backend() == "cpu")
