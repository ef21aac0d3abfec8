"""Compiles the functions that are marked `@compiled`. Nothing loads numba before `native`."""

from collections.abc import Callable, Iterable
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

KERNELS: dict[Any, tuple[Any, dict[str, Any]]] = {}
"""Each kernel's source and options, by what is called in its place uncompiled."""
LOADED: dict[object, object] = {}


def compiled(
    *,
    vectorise: bool = False,
    inner: bool = False,
    allocates: bool = False,
    plain: Callable[..., Any] | None = None,
) -> Callable[[Kernel], Kernel]:
    """Marks a function as one that `native` can compile, and leaves it plain Python.

    Args:
        vectorise: Let sums be reordered.
        inner: Once compiled, only other kernels may call it. It then compiles sooner.
        allocates: It makes arrays, or calls for some. Without that no references are counted,
            which would take longer than a decision's arithmetic.
        plain: For a mere loop of arithmetic, the NumPy call that does the same uncompiled.
    """

    def mark(function: Kernel) -> Kernel:
        options = {"forceinline": inner, "no_cpython_wrapper": inner, "_nrt": allocates}
        KERNELS[plain or function] = function, options | {"fastmath": vectorise and _VECTORISE}
        return cast(Kernel, plain or function)

    return mark


def each(count: int) -> Iterable[Any]:
    """`range(count)` when compiled. Uncompiled it is one slice, so the loop is one NumPy step."""
    return (slice(count),)


def summed(values: Any) -> Any:
    """What one turn of a loop over `each` adds to a sum."""
    return values.sum()


@compiled(inner=True, plain=np.maximum)
def larger(first: float, second: float) -> float:
    return first if first > second else second


_IN_A_LOOP: dict[object, object] = {each: range, summed: float}


def native(kernel: Kernel) -> Kernel:
    """A kernel compiled without the GIL, and kept on disk wherever numba can write."""
    if kernel not in LOADED:
        import numba

        # A signature stops numba from compiling again for each constant that a caller passes.
        source = KERNELS[kernel][0]
        hints = [hint for name, hint in source.__annotations__.items() if name != "return"]
        used = {name: source.__globals__.get(name) for name in source.__code__.co_names}
        calls = {
            name: _IN_A_LOOP.get(own) or native(own)
            for name, own in used.items()
            if callable(own) and (own in KERNELS or own in _IN_A_LOOP)
        }
        LOADED[kernel] = _jit(kernel, calls, tuple(map(numba.typeof, map(_example, hints))))
    return cast(Kernel, LOADED[kernel])


@cache
def cache_folder(kernel: object) -> Path | None:
    """Where numba keeps a kernel; None if it can write nowhere."""
    folder = _jit(kernel, {}, None).stats.cache_path
    return Path(folder) if folder else None


def is_kept(kernel: object) -> bool:
    """Whether a kernel is on disk, compiled."""
    folder = cache_folder(kernel)
    return folder is not None and any(folder.glob(f"*.{_name(kernel)}-*.nbc"))


def _jit(kernel: object, calls: dict[str, object], types: object) -> Any:
    """numba's dispatcher for a copy of a kernel, in which some global names mean others."""
    import numba

    source, options = KERNELS[kernel]
    twin = FunctionType(source.__code__, source.__globals__ | calls)
    twin.__qualname__ = _name(kernel)
    jit = partial(numba.njit, types, nogil=True, error_model="numpy", no_cfunc_wrapper=True)
    try:
        return jit(cache=True, **options)(twin)
    except RuntimeError:  # Neither the install folder nor the user's cache is writable.
        return jit(**options)(twin)


def _name(kernel: object) -> str:
    """What numba names a kernel's files after. It notices a change only in the kernel's own file,
    so after an upgrade a plain name would go on calling the old inner kernels.
    """
    return f"{KERNELS[kernel][0].__name__}_{_version()}"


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
