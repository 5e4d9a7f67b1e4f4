"""From a Python function to a C function that needs neither Numba nor Python to run.

It takes one array of 64-bit words: an address and a length for each array among the arguments, and
the value of each number. Arrays arrive as plain pointers, which have no reference counts and no
negative indices. With NUMBA_BOUNDSCHECK=1 they stay arrays, and every index is checked.
"""

from collections.abc import Callable, Iterator
from itertools import count
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba import config, types
from numba.extending import intrinsic, register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"error_model": "numpy", "forceinline": True}


def step(function: Function) -> Function:
    """A kernel or a part of one. It is inlined, so a kernel costs no more for having parts."""
    return cast(Function, register_jitable(no_cfunc_wrapper=True, **_OPTIONS)(function))


def compiled(kernel: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
    """Numba's C callback for arguments like these."""
    kind = _type_of(arguments)

    @intrinsic  # type: ignore[untyped-decorator]
    def unpacked(typing: Any, words: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            places = (context.get_constant(types.intp, place) for place in count())
            loaded = (builder.load(builder.gep(values[0], [place])) for place in places)
            return _value_of(context, builder, kind, loaded)

        return kind(words), emit

    def entry(words: Any) -> Any:
        return kernel(*unpacked(words)) or 0

    return numba.cfunc(types.int64(types.CPointer(types.int64)), **_OPTIONS)(entry)


def _type_of(argument: Any) -> Any:
    if isinstance(argument, tuple):
        return types.BaseTuple.from_types([_type_of(part) for part in argument], type(argument))
    if isinstance(argument, np.ndarray):
        element = numba.from_dtype(argument.dtype)
        return element[::1] if config.BOUNDSCHECK else types.CPointer(element)
    return types.int64


def _value_of(context: Any, builder: Any, kind: Any, words: Iterator[Any]) -> Any:
    if isinstance(kind, types.BaseTuple):
        parts = [_value_of(context, builder, part, words) for part in kind]
        return context.make_tuple(builder, kind, parts)
    if kind == types.int64:
        return next(words)
    address = builder.inttoptr(next(words), context.get_value_type(types.CPointer(kind.dtype)))
    length = next(words)
    if isinstance(kind, types.CPointer):
        return address
    signature = kind(types.CPointer(kind.dtype), types.int64)
    return context.compile_internal(
        builder, lambda start, size: numba.carray(start, size), signature, [address, length]
    )
