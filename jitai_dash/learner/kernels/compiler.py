"""Compiles the functions that are marked `@compiled`. Nothing loads numba before `native`."""

from collections.abc import Callable
from functools import cache, partial
from hashlib import sha256
from pathlib import Path
from types import FunctionType
from typing import Annotated, Any, TypeAlias, TypeVar, cast, get_args, get_origin

import numpy as np

from jitai_dash.core.arrays import Bools, Floats, Ints

Kernel = TypeVar("Kernel", bound=Callable[..., Any])

# A kernel is compiled for the types that it is annotated with, and its arrays must be C-contiguous.
Vector: TypeAlias = Annotated[Floats, np.float64, 1]
Matrix: TypeAlias = Annotated[Floats, np.float64, 2]
Stack: TypeAlias = Annotated[Floats, np.float64, 3]
Stacks: TypeAlias = Annotated[Floats, np.float64, 4]
Integers: TypeAlias = Annotated[Ints, np.int64, 1]
Flags: TypeAlias = Annotated[Bools, np.bool_, 1]

# Sums may be reordered, which lets them vectorise. Infinities and NaN keep their meaning.
_VECTORISE = {"reassoc", "contract", "nsz", "arcp"}

_KERNELS: dict[object, tuple[Any, dict[str, Any]]] = {}


def compiled(*, vectorise: bool = False, inner: bool = False) -> Callable[[Kernel], Kernel]:
    """Marks a function as one that `native` can compile, and leaves it plain Python.

    An `inner` function compiles sooner, and only other kernels may call it once it is compiled.
    """

    def mark(function: Kernel) -> Kernel:
        options = {"forceinline": inner, "no_cpython_wrapper": inner}
        _KERNELS[function] = function, options | {"fastmath": vectorise and _VECTORISE}
        return function

    return mark


def native(kernel: Kernel) -> Kernel:
    """A kernel compiled without the GIL, and kept on disk wherever numba can write."""
    return cast(Kernel, _native(kernel))


@cache
def _native(kernel: Any) -> Any:
    import numba

    source, options = _KERNELS[kernel]
    used = {name: source.__globals__.get(name) for name in source.__code__.co_names}
    calls = {name: _native(own) for name, own in used.items() if callable(own) and own in _KERNELS}
    twin = FunctionType(source.__code__, source.__globals__ | calls)
    # numba names its cache files after the function, and notices a change only in that function's
    # own file. So after an upgrade it would go on calling the old inner kernels.
    twin.__qualname__ = f"{source.__name__}_{_version()}"
    # A signature stops numba from compiling again for each constant that a caller passes.
    hints = [hint for name, hint in source.__annotations__.items() if name != "return"]
    types = tuple(numba.typeof(_example(hint)) for hint in hints)
    jit = partial(numba.njit, types, nogil=True, error_model="numpy", no_cfunc_wrapper=True)
    try:
        return jit(cache=True, **options)(twin)
    except RuntimeError:  # Neither the install folder nor the user's cache is writable.
        return jit(**options)(twin)


def _example(hint: Any) -> object:
    """A value of the type that an annotation names: an array, a named tuple or a number."""
    if get_origin(hint) is Annotated:
        _, kind, dimensions = get_args(hint)
        return np.zeros([1] * dimensions, kind)
    return hint(*map(_example, getattr(hint, "__annotations__", {}).values()))


@cache
def _version() -> str:
    sources = map(Path.read_bytes, sorted(Path(__file__).parent.parent.rglob("*.py")))
    return sha256(b"".join(text for text in sources if b"@compiled" in text)).hexdigest()[:12]
