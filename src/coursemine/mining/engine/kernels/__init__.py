"""The loops that Numba compiles, and `Kernel`, which calls them.

Numba takes about half a second to start, so only the first call imports it and these modules.
"""

import threading
from collections.abc import Callable
from importlib import import_module
from typing import Any

import numpy as np

_loading = threading.Lock()


def is_loading() -> bool:
    """Whether searches are waiting for a kernel to be compiled, or read from the cache."""
    return _loading.locked()


class Kernel:
    """A function of this package. It releases the GIL, and returns a whole number.

    Arguments are whole numbers, flat contiguous arrays, and tuples of these.
    """

    def __init__(self, module: str, function: str) -> None:
        self._module, self._function = module, function
        self._by_types: dict[str, Callable[[tuple[Any, ...]], int]] = {}

    def __call__(self, *arguments: Any) -> int:
        types = _types_of(arguments)
        if types not in self._by_types:
            with _loading:
                if types not in self._by_types:
                    self._by_types[types] = self._load(arguments)
        return self._by_types[types](arguments)

    def _load(self, arguments: tuple[Any, ...]) -> Callable[[tuple[Any, ...]], int]:
        from coursemine.mining.engine.kernels.compiling import compiled

        module = import_module(f"coursemine.mining.engine.kernels.{self._module}")
        return compiled(getattr(module, self._function), arguments)


def _types_of(argument: Any) -> str:
    """A key that is equal for arguments that the same machine code can take."""
    if isinstance(argument, tuple):
        return f"({''.join(map(_types_of, argument))})"
    if not isinstance(argument, np.ndarray):
        return "#"
    if argument.ndim != 1 or not argument.flags.c_contiguous:
        raise TypeError("A kernel's arrays must be flat and contiguous.")
    return str(argument.dtype.str)
