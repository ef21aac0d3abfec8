"""Moving to `views.participants`."""

from jitai_dash.pages.exclusions import offer_exclusion, show_exclusions
from jitai_dash.views.participants import span

__all__ = ["offer_exclusion", "show_exclusions", "span"]
