"""Compiles the few loops that NumPy cannot express."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(function: Function) -> Function:
    """Machine code, made on first use and kept on disk for later processes."""
    try:
        return cast(Function, njit(cache=True)(function))
    except RuntimeError:
        # Neither the installation nor the user's cache folder can be written to.
        return cast(Function, njit(function))
