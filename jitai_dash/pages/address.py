"""A page's state as the query of its address, and back. Participants appear under pseudonyms."""

from collections.abc import Callable, Mapping
from typing import Any, TypeAlias, TypeVar

from pydantic import BaseModel, ValidationError

from jitai_dash.core.errors import JitaiError
from jitai_dash.core.procedure import holds, is_list, names_participants
from jitai_dash.core.results import plain
from jitai_dash.pages.browser import Query
from jitai_dash.views.pseudonyms import Pseudonyms

State = TypeVar("State", bound=BaseModel)
People: TypeAlias = Callable[[], Pseudonyms]
"""Called only where a participant is named, since it opens the study."""


class AddressError(JitaiError):
    """The address asks for what cannot be shown. The page offers to leave that part out."""

    def __init__(self, message: str, *parts: str) -> None:
        super().__init__(message)
        self.parts = parts


def encode(values: Mapping[str, object], people: People) -> Query:
    """An empty list, like None, is written as `name=`."""
    query = {}
    for name, value in values.items():
        items = plain(value if isinstance(value, list | tuple) else [value])
        texts = [str(i).lower() if isinstance(i, bool) else str(i) for i in items if i is not None]
        if names_participants(name) and all(isinstance(item, str) for item in items):
            texts = [people()(text) for text in texts]
        query[name] = texts or [""]
    return query


def decode(model: type[State], query: Query, base: Mapping[str, Any], people: People) -> State:
    """The state that the query asks for. What it does not name is as in `base`."""
    chosen: dict[str, Any] = {}
    for name in query.keys() & model.model_fields.keys():
        texts = list(filter(None, query[name]))
        field = model.model_fields[name]
        if texts and names_participants(name) and holds(field.annotation, str):
            texts = _ids(name, texts, people())
        blank = "" if field.annotation is str else None
        chosen[name] = texts if is_list(field.annotation) else texts[-1] if texts else blank
    try:
        return model.model_validate({**base, **chosen})
    except (ValidationError, JitaiError) as error:
        parts, why = list(chosen), str(error)
        if isinstance(error, ValidationError):
            first = error.errors()[0]
            parts = [name for name in chosen if name in first["loc"][:1]] or parts
            why = f"{first['msg'].removeprefix('Value error, ').rstrip('.')}."
        asked = " and ".join(f'{_spoken(name)} "{", ".join(query[name])}"' for name in parts)
        raise AddressError(f"This page cannot show {asked}. {why}", *parts) from error


def _ids(name: str, pseudonyms: list[str], people: Pseudonyms) -> list[str]:
    known = people.ids_by_pseudonym()
    for pseudonym in pseudonyms:
        if pseudonym not in known:
            raise AddressError(
                f'The address names the participant "{pseudonym}", who is not in this study.', name
            )
    return [known[pseudonym] for pseudonym in pseudonyms]


def _spoken(name: str) -> str:
    return name.replace("_", " ")
