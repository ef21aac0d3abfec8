"""Moved."""

from jitai_dash.pages.policy import show_policy_of
from jitai_dash.views.policy import MEANINGS

MU = MEANINGS["mu"]

__all__ = ["MU", "show_policy_of"]
