"""Runs a kernel in whichever way answers first: as plain Python, or compiled.

Loading a compiled kernel takes half a second, and compiling it several. So a small job runs
uncompiled, and so does a middling one while another process compiles. Both give the same
numbers, but for the last digit of a kernel that lets its sums be reordered.
"""

import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from functools import partial
from math import inf
from pathlib import Path
from threading import Lock, main_thread
from time import sleep, thread_time
from typing import Any, cast

import numpy as np

from jitai_dash.learner.kernels.compiler import (
    KERNELS,
    LOADED,
    Kernel,
    cache_folder,
    compiled,
    is_kept,
    native,
)

LOADING = 0.4
"""Seconds. A process runs kernels uncompiled for this long in all, before it loads numba."""

_spent = 0.0
_deadline = ContextVar("deadline", default=inf)
_compilers: "list[subprocess.Popen[bytes]]" = []
_starting = Lock()


def quickest(kernel: Kernel, seconds: float, compiling: float = 1.5) -> Kernel:
    """A kernel for one job, which is started over if it takes much longer than was thought.

    Args:
        kernel: A function that is marked `@compiled`.
        seconds: About how long the job would take uncompiled.
        compiling: About how long the kernel takes to compile.
    """
    small = not LOADED and _spent + seconds < LOADING
    if small or (kernel not in LOADED and seconds < compiling and _is_being_compiled(kernel)):
        return cast(Kernel, partial(_uncompiled, kernel, _spent + LOADING + 2 * seconds))
    return native(kernel)


def _uncompiled(kernel: Callable[..., Any], allowed: float, *arguments: object) -> Any:
    global _spent
    start = thread_time()
    token = _deadline.set(start + allowed - _spent)
    try:
        # Python raises where compiled arithmetic gives an infinity or NaN.
        with suppress(TimeoutError, ArithmeticError, ValueError), np.errstate(all="ignore"):
            if kernel not in LOADED:
                return kernel(*arguments)
    finally:
        _deadline.reset(token)
        _spent += thread_time() - start
    return native(kernel)(*arguments)


def _require_time() -> None:
    if thread_time() > _deadline.get():
        raise TimeoutError


@compiled(inner=True, plain=_require_time)
def watch_clock() -> None:
    """Belongs in any loop whose length cannot be foreseen."""


def _is_being_compiled(kernel: Callable[..., Any]) -> bool:
    """Has another process compile a kernel that is not on disk, and says if one is at work."""
    if cache_folder(kernel) is None or is_kept(kernel):
        return False
    with suppress(OSError):  # Where no process can be started, this one compiles.
        return compile_elsewhere(kernel.__name__).poll() is None
    return False


def compile_elsewhere(first: str = "") -> "subprocess.Popen[bytes]":
    """The process that compiles every kernel to disk, the named one first. It may outlive this."""
    with _starting:
        if not _compilers:
            command = [sys.executable, "-m", __package__, first]
            quiet: Any = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
            _compilers.append(subprocess.Popen(command, cwd=Path(__file__).parents[3], **quiet))
        return _compilers[0]


def prepare() -> None:
    """Loads every kernel, for a thread of a server. Compiling here would hold up the others."""
    if cache_folder(watch_clock) and not all(map(is_kept, KERNELS)):
        with suppress(OSError):  # then each is compiled when it is first needed
            compiler = compile_elsewhere()
            while compiler.poll() is None and main_thread().is_alive():
                sleep(0.2)
            compiler.terminate()
    for kernel in KERNELS:
        if main_thread().is_alive() and is_kept(kernel):
            native(kernel)
