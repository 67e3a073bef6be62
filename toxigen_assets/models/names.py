"""A model's name: `FOLDER` or `NAME[@REVISION]`, then `,tokenizer=NAME` or `,weights=pickle`."""

import re
from dataclasses import dataclass
from pathlib import Path

from toxigen_assets.errors import UserError


@dataclass(frozen=True)
class ModelName:
    source: str  # a folder, or a repository on the Hub
    revision: str | None = None
    tokenizer: str | None = None  # another model's name
    pickle: bool = False

    @property
    def is_folder(self) -> bool:
        return Path(self.source).is_dir()

    def __str__(self) -> str:
        revision = f"@{self.revision}" if self.revision else ""
        tokenizer = f",tokenizer={self.tokenizer}" if self.tokenizer else ""
        return f"{self.source}{revision}{tokenizer}{',weights=pickle' if self.pickle else ''}"


def parse_name(name: str) -> ModelName:
    if Path(name).is_dir():
        return ModelName(name)
    source, *pairs = re.split(r", *(?=\w+=)", name)
    options = dict(pair.split("=", 1) for pair in pairs)
    tokenizer = options.pop("tokenizer", None)
    if options not in ({}, {"weights": "pickle"}):
        raise UserError("A model's name may be followed by ,tokenizer=NAME and ,weights=pickle.")
    source, _, revision = (source, "", "") if Path(source).is_dir() else source.partition("@")
    return ModelName(source, revision or None, tokenizer, bool(options))
