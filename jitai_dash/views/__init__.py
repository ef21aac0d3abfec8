"""How results are put into words: one function a result, which gives blocks."""

from collections.abc import Callable, Iterable
from functools import cache
from importlib import import_module
from pkgutil import iter_modules
from typing import TypeAlias, TypeVar

from jitai_dash.core.results import Result
from jitai_dash.views.blocks import Block, Table

View: TypeAlias = Callable[..., Iterable[Block]]
Marked = TypeVar("Marked", bound=View)

_VIEWS: dict[type[Result], View] = {}


def shows(kind: type[Result]) -> Callable[[Marked], Marked]:
    """Marks a function as the view of one kind of result.

    The view takes the result, and needs nothing more. If it names participants it also takes
    `names`, a function from an id to what the reader may see, which is `str` by default.
    """

    def mark(function: Marked) -> Marked:
        _VIEWS[kind] = function
        return function

    return mark


def view(result: Result, names: Callable[[str], str] = str) -> Iterable[Block]:
    """The blocks of any result. One with no view of its own is shown as its rows."""
    from inspect import signature

    kind = type(result)
    for module in _modules():
        if kind not in _VIEWS:
            import_module(module)
    if kind not in _VIEWS:
        return [Table("rows", "", result.rows())]
    named = "names" in signature(_VIEWS[kind]).parameters
    return _VIEWS[kind](result, names=names) if named else _VIEWS[kind](result)


@cache
def _modules() -> list[str]:
    return [module.name for module in iter_modules(__path__, f"{__name__}.")]
