"""The published data sets: where they are, who made them, and how to read their columns."""

import ast
import html
import os
import re
import tomllib
from importlib.resources import files
from pathlib import Path
from typing import Any, Literal

import pandas as pd
from pydantic import BaseModel, ConfigDict

from toxigen_assets.errors import UserError
from toxigen_assets.storage.digests import digest, path_digest
from toxigen_assets.tables.columns import key
from toxigen_assets.tables.downloads import HUB, Download, fetch_pinned
from toxigen_assets.tables.formats import uncompressed

_PROMPTS = (
    "https://raw.githubusercontent.com/microsoft/TOXIGEN"
    "/01517e814639e0334c920a3c502036c8158aac87/prompts"
)
_BYTES_LITERAL = re.compile(r"""b(['"])(?:(?!\1)[ -\[\]-~]|\\[\\'"nrt]|\\x[0-9a-f]{2})*\1""")


class PublicSet(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    credit: str
    licence: str
    local: tuple[str, ...]  # Files under TOXIGEN_DATA_DIR; the first that exists is read
    download: Download | str  # Or how the user can get the file
    escaping: Literal["bytes", "html"] | None = None
    toxic_labels: tuple[str, ...] = ()
    threshold: float = 0
    common_header: bool = False  # Other tables have such a header too, so the file's name counts

    # The rest name columns.
    text: str
    label: str | None = None
    ratings: tuple[str, ...] = ()  # Where there is no label: toxic when these sum to `threshold`
    marks: tuple[str, ...] = ()  # With the three above, these identify the set
    group: str | None = None
    cluster: tuple[str, ...] = ()  # Rows that hold the same ids here, in any order, go together
    function: str | None = None
    split: str | None = None
    neutral: tuple[str, ...] = ()  # Rewrites of `text`

    @property
    def essential(self) -> list[str]:
        return [*filter(None, (self.text, self.label)), *self.ratings]

    def unescape(self, text: str) -> str:
        if self.escaping == "bytes" and _BYTES_LITERAL.fullmatch(text):
            return ast.literal_eval(text).decode(errors="replace")
        return html.unescape(text) if self.escaping == "html" else text


def _data(name: str) -> dict[str, Any]:
    return tomllib.loads((files(__package__) / f"{name}.toml").read_text("utf-8"))


PUBLIC_SETS = {name: PublicSet(**entry) for name, entry in _data("public_sets").items()}


def recognise(table: pd.DataFrame, path: Path) -> PublicSet | None:
    headers = set(map(key, table.columns))
    for rules in PUBLIC_SETS.values():
        distinct = not rules.common_header or uncompressed(path).name == Path(rules.local[0]).name
        if distinct and headers.issuperset(map(key, [*rules.essential, *rules.marks])):
            return rules
    return None


def _local_copy(local: tuple[str, ...]) -> Path | None:
    if folder := os.environ.get("TOXIGEN_DATA_DIR"):
        if not Path(folder).is_dir():
            raise UserError(f"TOXIGEN_DATA_DIR is {folder}, which is not a folder.")
        for name in local:
            if Path(folder, name).is_file():
                return Path(folder, name)
    return None


def _version(local: tuple[str, ...], download: Download | str) -> str:
    """The download's pin stands for it, so that fetching it changes nothing."""
    copy = _local_copy(local)
    return path_digest(copy) if copy else digest(download)


def _obtain(local: tuple[str, ...], download: Download | str, remedy: str) -> Path:
    if copy := _local_copy(local):
        return copy
    remedy = f"Save a copy as $TOXIGEN_DATA_DIR/{local[0]}{remedy}."
    if isinstance(download, str):
        raise UserError(f"{Path(local[0]).parent} is not downloaded for you. {download} {remedy}")
    try:
        return fetch_pinned(download)
    except UserError as error:
        token = " It may need HF_TOKEN." if download.url.startswith(HUB) else ""
        raise UserError(f"{error}{token} {remedy}") from None


def public_file(name: str) -> Path:
    rules = PUBLIC_SETS[name]
    return _obtain(rules.local, rules.download, f', or give its `path` with `format = "{name}"`')


def public_version(name: str) -> str:
    return _version(PUBLIC_SETS[name].local, PUBLIC_SETS[name].download)


def toxigen_prompt_names() -> set[str]:
    return set(_data("toxigen_prompts"))


def _prompt_places(name: str) -> tuple[tuple[str, ...], Download]:
    download = Download(f"{_PROMPTS}/{name}", _data("toxigen_prompts")[name])
    return (f"toxigen_seeds/prompts/{name}",), download


def toxigen_prompt_file(name: str) -> Path:
    return _obtain(*_prompt_places(name), "")


def toxigen_prompt_version(name: str) -> str:
    return _version(*_prompt_places(name))
