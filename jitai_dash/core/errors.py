"""Refusals. Each message names the cause and the remedy, and is shown to users as it is."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches


class JitaiError(Exception):
    """A request that cannot be met. Any other exception is a fault in the program."""


class Advice(str):
    """A remedy that names a setting, which a page may reword to name its own control.

    `cause + advice` is the whole message, and still knows both its cause and its setting.
    """

    cause: str
    key: str

    def __new__(cls, text: str, key: str = "", cause: str = "") -> "Advice":
        advice = super().__new__(cls, text)
        advice.key, advice.cause = key, cause
        return advice

    def __radd__(self, cause: str) -> "Advice":
        return Advice(f"{cause}{self}", self.key, cause + self.cause)


class SpecError(JitaiError):
    """The study file, or a setting that replaces part of it, is wrong."""


class MissingColumn(SpecError):
    """A file lacks the column that the study file names for a role."""

    def __init__(self, role: str, column: str, message: str) -> None:
        super().__init__(message)
        self.role, self.column = role, column


@dataclass(frozen=True)
class Problem:
    """One cell or line of a file that could not be read."""

    file: str
    line: int
    column: str
    value: str
    why: str


class InputError(JitaiError):
    """A log could not be read. Nothing was stored."""

    def __init__(self, message: str, problems: Sequence[Problem] = ()) -> None:
        super().__init__(message)
        self.problems = tuple(problems)


class NoKey(InputError):
    """The log's rows cannot be told apart by their key."""


class NotEstimable(JitaiError):
    """These rows cannot give the number that was asked for; `reason` is a stable code."""

    def __init__(self, reason: str, message: str) -> None:
        super().__init__(message)
        self.reason = reason


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, or lists them when none is near."""
    names = list(known)
    if nearest := get_close_matches(name, names, n=1):
        return f'Did you mean "{nearest[0]}"?'
    if not names:
        return "There are none."
    return f"The choices are: {', '.join(names[:20])}{', …' if len(names) > 20 else ''}."
