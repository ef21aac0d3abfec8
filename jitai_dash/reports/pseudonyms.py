"""Moving to `views.pseudonyms`."""

from jitai_dash.views.pseudonyms import WITHHELD
from jitai_dash.views.pseudonyms import Pseudonyms as Names

__all__ = ["WITHHELD", "Names"]
