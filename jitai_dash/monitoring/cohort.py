"""What the board's analyses share: the people at one moment, and counting labels."""

import re
from collections import Counter
from collections.abc import Iterable
from datetime import date, datetime
from typing import TypeVar

from pydantic import Field

from jitai_dash.core.days import read_date
from jitai_dash.core.moments import read_moment
from jitai_dash.core.procedure import Procedure
from jitai_dash.core.snapshot import LONGEST_LABEL, Snapshot
from jitai_dash.core.text import fold
from jitai_dash.monitoring.participation import Participation, participation

T = TypeVar("T")

HIDDEN = "[…]"
_WORDS = (re.compile(r"[\w@.-]*\w"), re.compile(r"\w+"))


class CohortAnalysis(Procedure[T]):
    """An analysis of who has enrolled and left, which a blinded reader may see."""

    blind_safe = True

    now: datetime | str | None = Field(None, description="The moment to judge at.")

    def cohort(self, snapshot: Snapshot) -> Participation:
        """With no moment, as of the latest revision."""
        zone = snapshot.log.spec.design.time_zone
        made = snapshot.changes[-1].made if snapshot.changes else None
        return participation(
            snapshot, read_date(read_moment(self.now, zone) if self.now else made, zone)
        )

    def cut_off(self, cohort: Participation) -> date:
        """With no moment, the last date that the data speak of: a log may be loaded years later."""
        dates = (
            day
            for each in cohort.people
            for day in (each.enrolled, each.last_row, *(span.start for span in each.spans))
            if day and day <= cohort.today
        )
        return cohort.today if self.now else max(dates, default=cohort.today)


def as_labels(texts: Iterable[str], ids: Iterable[str]) -> dict[str, str]:
    """For each text, the label that it is counted under.

    Spellings that differ in case or spaces share one. A remark is no label, and nor is an id; one
    that is a bare number cannot be told from a grade or a code, and stays.
    """
    named = {fold(each) for each in ids if len(each) > 1 and not each.isdigit()}
    labels, spellings = {}, dict[str, str]()
    for text in sorted(set(texts)):
        label = " ".join(text.split())
        if len(label) > LONGEST_LABEL:
            label = "a longer remark"
        for words in _WORDS:
            label = words.sub(lambda word: HIDDEN if fold(word[0]) in named else word[0], label)
        label = HIDDEN if fold(label) in named else label
        labels[text] = spellings.setdefault(fold(label), label)
    return labels


def tally(texts: list[str], ids: Iterable[str]) -> dict[str, int]:
    """How often each label occurs, the commonest first."""
    labels = as_labels(texts, ids)
    return dict(Counter(sorted(labels[text] for text in texts)).most_common())
