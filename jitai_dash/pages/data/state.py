"""What the Data page's address holds. Files and drafts stay in the browser's tab."""

from typing import Literal, TypeAlias

from pydantic import BaseModel

from jitai_dash.pages.controls import Controls


class DataState(BaseModel, frozen=True):
    purpose: Literal["add", "new", "parameters"] | None = None
    tab: str | None = None
    posts: bool = False
    participant: str | None = None


Page: TypeAlias = Controls[DataState]
