"""The "cpu" backend: kernels compiled by Numba, or the NumPy ones while those are not to be had."""

import importlib.util
from functools import cache
from typing import Any

from coursework.engine.backends.cpu import CpuBackend
from coursework.engine.backends.interface import Backend


def is_installed() -> bool:
    return importlib.util.find_spec("numba") is not None


@cache
def _library() -> Any:
    """Settled once, so that all of a process's devices round alike."""
    if not is_installed():
        return None
    try:
        from coursework.engine.backends.compiled import store
    except (ImportError, OSError):  # an llvmlite that does not suit this system
        return None
    return store.load_or_start_compiling()


def open_backend(name: str) -> Backend[Any]:
    if (library := _library()) is None:
        return CpuBackend(name)
    from coursework.engine.backends.compiled.backend import CompiledBackend

    return CompiledBackend(library)
