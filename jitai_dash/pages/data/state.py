"""What the Data page's address holds. Files and drafts stay in the browser's tab."""

from typing import Literal

from pydantic import BaseModel


class DataState(BaseModel, frozen=True):
    purpose: Literal["add", "table", "new", "parameters"] | None = None
    tab: str | None = None
    posts: bool = False
    table: str | None = None
    column: str | None = None
    participant: str | None = None
