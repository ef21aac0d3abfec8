"""Advice about the study file, reworded to name the control that sets the same thing."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from jitai_dash.core.errors import Advice, SpecError

_MISSING = "Correct the file, or enter the value under “Codes for a missing value”."
FOR_ANY_STUDY = {
    "encoding": "Choose its “Encoding” under “File settings”.",
    "decimal": "Choose the “Decimal” mark under “File settings”.",
    "date_order": "Choose the “Date order” under “File settings”.",
    "sheet": "Enter the log's name as “Sheet” under “File settings”.",
    "time": "Write times as 2026-01-31 14:05, or choose the “Date order” under “File settings”.",
    "missing": _MISSING,
    "number": f"{_MISSING} For decimal commas, see “File settings”. If it is text, add it to "
    "“Columns of categories”.",
    "actions": "Correct the file or, if they are actions, add them to “Actions”.",
    "categories": "add it to “Columns of categories”.",
    "day": "Correct the file, or choose another column, or none, as “Day in study”.",
    "delivered": "Correct the file, or choose another column, or none, as “Delivered”.",
    "outcome_type": _MISSING,
    "probability_of": "you change “The probability is the chance of”.",
    "column": "Check that this is the right file, with the same headings as before.",
    "admit": "Say below who they are.",
}
FOR_A_NEW_STUDY = FOR_ANY_STUDY | {
    "outcome_type": f"{_MISSING} Or change “Kind of outcome”.",
    "actions": "Check the choice of “Action”, or correct the file.",
    "decision": "choose a “Decision” column.",
    "key": "Choose a “Decision” column, or tick “Several decisions can share a time”.",
    "probability": "If you know it, say so under “Probability of treatment”.",
}
FOR_A_TABLE = FOR_ANY_STUDY | {
    "table_key": "If they are different records, choose what differs as “Also tells rows apart”.",
    "sheet": "Enter the table's name as “Sheet” under “File settings”.",
    "missing": "Correct the file, or add the value to “Codes for a missing value”, on the tab "
    "“Study file”.",
}
FOR_A_TABLE["number"] = f"{FOR_A_TABLE['missing']} For decimal commas, see “File settings”."
_PLACES = {
    r"^\[rows\] keep": "The rule for rows",
    r"\[rows\] keep": "the rule for rows",
    r"\[columns\] available": "the availability",
    r"\[derive\] goes": "That goes",
    r"\[derive\] ": "",
}


@contextmanager
def in_the_pages_words(remedies: dict[str, str] = FOR_ANY_STUDY) -> Iterator[None]:
    """Rewords a refusal of a definition, for someone who has not met the study file."""
    try:
        yield
    except SpecError as error:
        said = reworded(error.args[0], remedies)
        for place, words in _PLACES.items():
            said = re.sub(place, words, said)
        raise SpecError(said) from None


def reworded(message: str, remedies: dict[str, str]) -> str:
    """Where no control sets the key, the message stays as it is."""
    if isinstance(message, Advice) and message.key in remedies:
        return message.cause + remedies[message.key]
    return message
