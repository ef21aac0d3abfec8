"""What reports and addresses call participants."""

import hmac
import re
from base64 import b32encode
from collections.abc import Iterable
from dataclasses import dataclass

from jitai_dash.core.errors import SpecError
from jitai_dash.core.features import columns_of
from jitai_dash.core.results import Row
from jitai_dash.core.text import fold
from jitai_dash.monitoring.cohort import HIDDEN
from jitai_dash.monitoring.status import listed
from jitai_dash.study import Study

_THOUSANDS = re.compile(r"\d{1,3},(\d{3})(?!\d)")
"""A count such as 6,061, unless it is a list of two ids."""


@dataclass(frozen=True)
class Pseudonyms:
    """Pseudonyms or, when asked for, the ids themselves.

    A pseudonym is a keyed hash, so it stays the same as people join and leave, and trying likely
    ids gets nobody from it to the person.
    """

    study: Study
    ids: bool = False

    def __call__(self, participant: str) -> str:
        if self.ids:
            return participant
        digest = hmac.digest(self.study.snapshot.pseudonym_key, participant.encode(), "sha256")
        return "P-" + b32encode(digest[:5]).decode()

    @property
    def _everyone(self) -> Iterable[str]:
        return dict.fromkeys([*self.study.log.participants, *listed(self.study.log)])

    def ids_by_pseudonym(self) -> dict[str, str]:
        return {self(own): own for own in self._everyone}

    def key(self) -> list[Row]:
        """The table that says whom each pseudonym stands for."""
        return [{"participant": own, "pseudonym": self(own)} for own in self._everyone]

    def scrub(self, text: str) -> str:
        """Someone's own words, without the ids in them."""
        lower = text.lower()
        ids = [own for own in self._everyone if own.lower() in lower]
        if self.ids or not ids:
            return text
        ids.sort(key=len, reverse=True)
        exact = {own.lower(): own for own in ids} | {own: own for own in ids}

        def hidden(match: re.Match[str]) -> str:
            own = exact.get(match[0]) or exact.get(match[0].lower(), "")
            thousands = _THOUSANDS.match(text, match.start())
            if thousands and thousands[1] not in exact:
                return match[0]
            # "3" may be a participant or a count. A pseudonym for a count would mislead the
            # reader, and give away whose pseudonym it is.
            return HIDDEN if own.isdigit() or len(own) < 2 else self(own)

        return re.sub("|".join(map(_standing_alone, ids)), hidden, text, flags=re.IGNORECASE)

    def require_anonymous(self, features: Iterable[str]) -> None:
        """Terms made from the participant column would spell the ids out."""
        column = self.study.spec.columns.participant
        named = map(fold, columns_of(features, self.study.log.columns))
        if column and not self.ids and fold(column) in named:
            raise SpecError(
                f'Its terms are made from "{column}", and would name participants. Ask for a '
                "report with participant ids, or leave that column out."
            )


def _standing_alone(participant: str) -> str:
    """Not inside a longer word, number, date or time. Scripts without spaces part no words."""
    if participant.isdigit():
        return rf"(?<!\d)(?<!\d[-./:]){participant}(?![\d%]|[-./:]\d)"
    return rf"(?<![a-z0-9]){re.escape(participant)}(?![a-z0-9])"
