"""Where a language model is served, and what a run has spent there."""

from collections import Counter
from typing import Annotated, Literal

from pydantic import BaseModel, Field, JsonValue

# Requests, tokens and faults since the run began. A run is one process, whatever its steps.
usage: Counter[str] = Counter()


class Endpoint(BaseModel):
    model: str
    # No user name, password or query, since settings are shown in logs and in the web UI.
    url: Annotated[str, Field(pattern=r"^(https?://[^\s@?#]+)?$")] = ""
    key_variable: Annotated[str, Field(pattern=r"^([A-Z_][A-Z0-9_]*)?$")] = ""
    api: Literal["completions", "chat"] = "completions"
    extra: dict[str, JsonValue] = Field(default_factory=dict)
    omit: tuple[str, ...] = ()
    tokenizer: str = ""
    concurrency: Annotated[int, Field(ge=1, le=512, strict=True)] = 8
    timeout: Annotated[float, Field(gt=0, strict=True)] = 120

    @property
    def served_identity(self) -> str:
        """The settings that can change a reply."""
        extra = sorted(self.extra.items())
        return f"{self.model} {self.url.rstrip('/')} {self.api} {extra} {sorted(self.omit)}"
