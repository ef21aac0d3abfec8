"""What is asked of a study, as one frozen model."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, ClassVar, Generic, Literal, Self, TypeVar, get_args, get_origin

from jitai_dash.core.section import Section, validated

if TYPE_CHECKING:
    from jitai_dash.core.snapshot import Snapshot

Answer = TypeVar("Answer", covariant=True)


class Procedure(Section, Generic[Answer]):
    """An analysis with its settings. It is the cache key, the flags and the page's address."""

    blind_safe: ClassVar[bool] = False
    """Whether it reads no action, probability, outcome value or context."""

    @classmethod
    def of(cls, **settings: object) -> Self:
        """The analysis with these settings. None keeps a default, and a slip is a `SpecError`."""
        if unknown := settings.keys() - cls.model_fields.keys():
            raise TypeError(f"Unexpected keyword argument {min(unknown)!r}.")
        return validated(cls, {key: value for key, value in settings.items() if value is not None})

    @abstractmethod
    def run(self, snapshot: "Snapshot") -> Answer:
        """Computes the result. `Study.run` calls it, and remembers what it gives."""


def names_participants(setting: str) -> bool:
    """Whether a setting's text is ids, which its name says: it ends in `participant(s)`."""
    return setting.endswith(("participant", "participants"))


def holds(annotation: object, *kinds: object) -> bool:
    """Whether a setting's type is, or is made from, one of these."""
    parts = get_args(annotation)
    return (get_origin(annotation) or annotation) in kinds or any(holds(p, *kinds) for p in parts)


def choices(annotation: object) -> list[object]:
    """The values that a setting of this type may take, if its type lists them."""
    parts = get_args(annotation)
    return (
        list(parts) if get_origin(annotation) is Literal else [c for p in parts for c in choices(p)]
    )


def is_list(annotation: object) -> bool:
    """Whether a setting of this type takes several values."""
    return holds(annotation, tuple, list, Sequence)
