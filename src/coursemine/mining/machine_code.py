"""Running the kernels. Numba compiles each once for a computer, and its machine code is kept.

Numba's own cache would do, but it takes 0.4 s to start the compiler before it loads anything. A
kernel is a self-contained C function, so LLVM's loader is enough, and that takes 0.02 s.
"""

import ctypes
import hashlib
import logging
import operator
import os
import threading
from collections.abc import Callable
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

_ENTRY = "entry"
_C_FUNCTION = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_void_p)
_HERE = Path(__file__).parent
_CHECKSUM_BYTES = 32
_loading = threading.Lock()


class Kernel:
    """A function of `kernels/`. It releases the GIL, and returns a whole number.

    Arguments are whole numbers, contiguous arrays, which it sees as flat, and tuples of these.
    """

    def __init__(self, module: str, function: str) -> None:
        self._module, self._function = module, function
        self._by_types: dict[str, Callable[[Any], int]] = {}

    def __call__(self, *arguments: Any) -> int:
        words: list[int] = []
        types = _flatten(arguments, words)
        if types not in self._by_types:
            with _loading:
                if types not in self._by_types:
                    self._by_types[types] = self._load(types, arguments)
        return self._by_types[types]((ctypes.c_int64 * len(words))(*words))

    def _load(self, types: str, arguments: tuple[Any, ...]) -> Callable[[Any], int]:
        if os.environ.get("NUMBA_BOUNDSCHECK") == "1":  # Such code raises, which needs Numba.
            callback = self._compile(arguments)
            return _function_at(callback.address, callback)
        identity = repr((self._module, types, _source_digest(), _processor()))
        name = f"{self._function}-{hashlib.sha256(identity.encode()).hexdigest()[:16]}.kernel"
        code = _kept(name)
        if code is None:
            code = _object_code(self._compile(arguments))
            _keep(name, code)
        return _linked(code)

    def _compile(self, arguments: tuple[Any, ...]) -> Any:
        _announce()
        from coursemine.mining.kernels.compiling import compiled

        module = import_module(f"coursemine.mining.kernels.{self._module}")
        return compiled(getattr(module, self._function), arguments)


def _flatten(arguments: tuple[Any, ...], words: list[int]) -> str:
    """Add the arguments to `words`, as `kernels/compiling.py` reads them. Returns their types."""
    types = ""
    for argument in arguments:
        if isinstance(argument, np.ndarray):
            if not argument.flags.c_contiguous:
                raise TypeError("A kernel's arrays must be contiguous.")
            words += argument.ctypes.data, argument.size
            types += argument.dtype.str
        elif isinstance(argument, tuple):
            types += f"({_flatten(argument, words)})"
        else:
            words.append(operator.index(argument))
            types += "#"
    return types


@cache
def _announce() -> None:
    logging.getLogger("coursemine").info(
        "Compiling the search for this computer. This takes a few seconds, once."
    )


@cache
def _source_digest() -> str:
    files = [Path(__file__), _HERE / "bitsets/state.py", *sorted(_HERE.glob("kernels/*.py"))]
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


def _folders() -> list[Path]:
    if named := os.environ.get("NUMBA_CACHE_DIR"):
        return [Path(named)]
    import platformdirs

    return [_HERE / "__pycache__", platformdirs.user_cache_path("coursemine", appauthor=False)]


def _kept(name: str) -> bytes | None:
    """A file that is damaged, or that another process is still writing, counts as missing."""
    for folder in _folders():
        try:
            content = (folder / name).read_bytes()
        except OSError:
            continue
        checksum, code = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
        if hashlib.sha256(code).digest() == checksum:
            return code
    return None


def _keep(name: str, code: bytes) -> None:
    """With no folder to write to, each process compiles for itself."""
    for folder in _folders():
        try:
            folder.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(hashlib.sha256(code).digest() + code)
        except OSError:
            continue
        return


@cache
def _processor() -> tuple[str, str, str, tuple[int, ...]]:
    """Everything but the source that machine code depends on."""
    from llvmlite import binding as llvm

    name = os.environ.get("NUMBA_CPU_NAME", llvm.get_host_cpu_name())
    try:
        features = llvm.get_host_cpu_features().flatten()
    except RuntimeError:  # LLVM cannot list them on every system. The name then implies them.
        features = ""
    features = os.environ.get("NUMBA_CPU_FEATURES", features)
    return llvm.get_process_triple(), name, features, llvm.llvm_version_info


def _target_machine() -> Any:
    """With the settings that Numba uses for its own machine code."""
    from llvmlite import binding as llvm

    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    triple, name, features, _ = _processor()
    target = llvm.Target.from_triple(triple)
    reloc = {"x86": "static", "ppc": "pic"}.get(target.name[:3], "default")
    return target.create_target_machine(name, features, opt=3, reloc=reloc, jit=True)


def _object_code(callback: Any) -> bytes:
    from llvmlite import binding as llvm

    module, machine = llvm.parse_assembly(callback.inspect_llvm()), _target_machine()
    for symbol in (*module.functions, *module.global_variables):
        if symbol.name == callback.native_name:
            symbol.name = _ENTRY
        elif not symbol.is_declaration:
            symbol.linkage = "internal"
    passes = llvm.create_new_module_pass_manager()
    passes.add_global_dead_code_eliminate_pass()
    passes.run(module, llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options()))
    declared = (symbol.name for symbol in module.functions if symbol.is_declaration)
    if outside := [name for name in declared if not name.startswith("llvm.")]:
        raise TypeError(f"A kernel may not raise or allocate, but this one calls {outside}.")
    return bytes(machine.emit_object(module))


def _linked(code: bytes) -> Callable[[Any], int]:
    from llvmlite import binding as llvm

    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), _target_machine())
    engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    return _function_at(engine.get_function_address(_ENTRY), engine)


def _function_at(address: int, owner: object) -> Callable[[Any], int]:
    function: Any = _C_FUNCTION(address)
    function.owner = owner  # The code is freed with its owner.
    return function  # type: ignore[no-any-return]
