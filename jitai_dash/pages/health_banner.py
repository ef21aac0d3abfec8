"""Moving to `pages.health`."""

from jitai_dash.pages.health import show_urgent

__all__ = ["show_urgent"]
