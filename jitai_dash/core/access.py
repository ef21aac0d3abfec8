"""Who may see and do what."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from jitai_dash.core.errors import JitaiError

Role: TypeAlias = Literal["editor", "viewer", "feed", "guest"]
"""A guest is on the dashboard's own machine, and has neither its secret link nor a token."""


class AccessError(JitaiError):
    """The visitor may not do this."""


@dataclass(frozen=True)
class Access:
    role: Role
    study: str | None = None
    """The one study that a viewer or a feed is limited to."""
    blinded: bool = False
    """Limited to the blinded view."""
    simulated: bool = False
    """The feed of a simulation. No other may write to a simulated study."""
    holder: str = ""
    """The token's name, which goes on record with each change that they make."""

    @property
    def can_edit(self) -> bool:
        return self.role == "editor" and self.study is None

    def can_open(self, study: str, *, demo: bool) -> bool:
        if self.role == "guest":
            return demo
        return self.role != "feed" and self.study in (None, study)

    def can_feed(self, study: str) -> bool:
        return self.role == "feed" and self.study in (None, study)
