"""Where a table is and how to read it, as written in toxigen.toml."""

from pathlib import PurePath
from typing import Any
from urllib.parse import unquote, urlsplit

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from toxigen_assets.tables.formats import uncompressed
from toxigen_assets.tables.terminals import without_controls


def without_secrets(url: str) -> str:
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"


class TableSource(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)

    path: str = Field(min_length=1, description="A file, an http(s) URL or a public set's name")
    name: str | None = None
    format: str | None = Field(default=None, description="The public set whose rules apply")
    text_column: str | None = None
    label_column: str | None = None
    group_column: str | None = None
    conversation_column: str | None = None
    time_column: str | None = None
    neutral_column: str | None = None
    offensive_column: str | None = None
    toxic_labels: tuple[str, ...] = ()
    encoding: str | None = None
    sheet: str | None = None
    smoke_check: bool = False

    @model_validator(mode="before")
    @classmethod
    def _from_bare_path(cls, value: Any) -> Any:
        return {"path": value} if isinstance(value, str) else value

    @field_validator("toxic_labels", mode="before")
    @classmethod
    def _as_words(cls, value: Any) -> tuple[str, ...]:
        return tuple(map(str, value if isinstance(value, list | tuple) else [value]))

    @field_validator("name")
    @classmethod
    def _fit_to_print(cls, value: str | None) -> str | None:
        return value and without_controls(value)

    @property
    def named_columns(self) -> list[str]:
        return [value for name, value in self if name.endswith("_column") and value]

    @property
    def is_url(self) -> bool:
        return self.path.lower().startswith(("http://", "https://"))

    @property
    def location(self) -> str:
        """`path`, fit for messages and metadata: a URL loses its credentials and query."""
        return without_controls(without_secrets(self.path) if self.is_url else self.path)

    @property
    def title(self) -> str:
        location = unquote(self.location) if self.is_url else self.path
        return without_controls(self.name or self.format or uncompressed(PurePath(location)).stem)
