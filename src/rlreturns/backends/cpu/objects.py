"""Reading a call's Python objects from compiled code.

A small rollout takes less time to compute than Python takes to look at the arguments' shapes. So a call is recognised
by a fingerprint of all that the checks and the plan depend on, and kernels take their data straight from the objects.
The offsets are those of CPython's and NumPy's C structures, which Numba's own calling code relies on too.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import NativeValue, models, register_model, unbox

from rlreturns.backends.cpu.lanes import INT, LONG
from rlreturns.backends.jit import compiled, intrinsic

WORD = 8
BODY = object.__basicsize__  # Where a float keeps its value, an array its data pointer, and a tuple its length.
ITEMS = tuple.__basicsize__
_TYPE = BODY - WORD
_NDIM, _SHAPE, _STRIDES, _DTYPE = (BODY + WORD * field for field in (1, 2, 3, 5))
KINDS = (np.ndarray, float, int)


class _Borrowed(types.Opaque):
    """Any Python object, handed to compiled code as it is."""


OBJECT = _Borrowed("borrowed_object")
register_model(_Borrowed)(models.OpaqueModel)
unbox(_Borrowed)(lambda kind, item, context: NativeValue(item))


@intrinsic
def _address(context: Any, item: Any) -> Any:
    """Return where a Python object is."""
    return types.int64(item), lambda context, builder, signature, arguments: builder.ptrtoint(arguments[0], LONG)


@intrinsic
def _peek(context: Any, address: Any, like: Any) -> Any:
    """Read a number of the type of `like` from memory."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(builder.inttoptr(arguments[0], arguments[1].type.as_pointer()))

    return like(types.int64, like), generate


@intrinsic
def _integer(context: Any, address: Any) -> Any:
    """Read a Python int. One that 64 bits cannot hold reads as the smallest that they can."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        overflow = cgutils.alloca_once(builder, INT)
        convert = ir.FunctionType(LONG, [LONG, overflow.type])
        function = cgutils.get_or_insert_function(builder.module, convert, "PyLong_AsLongLongAndOverflow")
        value = builder.call(function, [arguments[0], overflow])
        return builder.select(cgutils.is_null(builder, builder.load(overflow)), value, LONG(-(2**63)))

    return types.int64(types.int64), generate


@compiled(inline="always")
def _mix(state: int, word: int) -> int:
    state = (state ^ word) * 0x2545F4914F6CDD1D
    return state ^ (state >> 29 & 0x7FFFFFFFF)


@compiled(nogil=False, _nrt=False)
def _fingerprint(objects: Any, known_types: Any) -> int:
    """Hash a tuple: an array by its type and layout, a float by its range, an int by value, all else by identity."""
    arguments, kinds, state = _address(objects), _address(known_types), 1
    for index in range(_peek(arguments + BODY, state)):
        item = _peek(arguments + ITEMS + WORD * index, state)
        kind = _peek(item + _TYPE, state)
        state = _mix(state, kind)
        if kind == _peek(kinds + ITEMS, state):
            dtype = _peek(item + _DTYPE, state)
            ndim = _peek(item + _NDIM, np.int32(0))
            state = _mix(_mix(state, ndim), _peek(dtype + BODY + WORD, np.int32(0)) & 0xFFFFFF)  # Kind, code, order.
            for axis in range(ndim):
                state = _mix(state, _peek(_peek(item + _SHAPE, state) + WORD * axis, state))
                state = _mix(state, _peek(_peek(item + _STRIDES, state) + WORD * axis, state))
        elif kind == _peek(kinds + ITEMS + WORD, state):
            number = _peek(item + BODY, 0.0)
            state = _mix(state, (number >= 0) + (number > 0) + (number > 1))
        elif kind == _peek(kinds + ITEMS + 2 * WORD, state):
            state = _mix(state, _integer(item))
        else:
            state = _mix(state, item)
    return state


fingerprint = _fingerprint.compile((OBJECT, OBJECT))
