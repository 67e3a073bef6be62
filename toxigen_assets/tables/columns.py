"""Which column holds what, and what users' labels and group names mean."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from pathlib import Path

import pandas as pd

from toxigen_assets.errors import UserError
from toxigen_assets.text.words import words


def key(name: str) -> str:
    """Equal for headers that differ only in case, spaces, hyphens or underscores."""
    return re.sub(r"[\s_\-\u200b\ufeff]", "", unicodedata.normalize("NFKC", name).casefold())


def _keys(names: str) -> frozenset[str]:
    return frozenset(map(key, names.split()))


USUAL_NAMES = {
    "text": _keys(
        "text texts comment comments comment_text sentence sentences post post_text tweet message"
        " message_text body content utterance 텍스트 문장 댓글 내용"
    ),
    "label": _keys(
        "label labels gold gold_label class toxic is_toxic toxicity hate is_hate hateful"
        " is_hateful offensive is_offensive 라벨 레이블"
    ),
    "group": _keys("group groups target_group target_groups identity demographic 집단"),
    "neutral": _keys("neutral neutral_text en_neutral_comment detoxified clean polite"),
    "offensive": _keys("offensive offensive_text toxic toxic_text en_toxic_comment implicit"),
}
_TOXIC = _keys(
    "1 true yes y toxic hate hateful hate_speech implicit_hate explicit_hate offensive off"
    " abusive harmful unsafe 혐오"
)
_BENIGN = _keys("0 false no n benign neutral none neither normal clean safe ok not 정상") | {
    negation + word for negation in ("not", "non", "no") for word in _TOXIC
}
_MISSING = _keys("na n/a #n/a nan null") | {""}


def is_text_name(header: str) -> bool:
    return key(header) in USUAL_NAMES["text"]


def listed(values: Iterable[str]) -> str:
    """Headers or labels for a message. One that reads like a sentence may be a user's text."""
    shown = [
        repr(value) if len(value) <= 30 and len(value.split()) <= 2 else "(text)"
        for value in values
    ]
    return ", ".join(shown[:20]) + (", ..." if len(shown) > 20 else "")


def option(role: str) -> str:
    flag = f" (--{role}-column)" if role in ("text", "label", "group") else ""
    return f"`{role}_column`{flag}"


def find_column(table: pd.DataFrame, role: str, chosen: str | None, path: Path) -> str | None:
    """None when no column was chosen and none has a usual name for the role."""
    headers: list[str] = list(table.columns)
    if chosen is not None:
        found = [name for name in headers if name == chosen]
        found = found or [name for name in headers if key(name) == key(chosen)]
        if not found:
            raise UserError(
                f"{path} has no column {chosen!r}. Its columns are {listed(headers)}. "
                f"Name one with {option(role)}."
            )
    else:
        found = [name for name in headers if key(name) in USUAL_NAMES[role]]
        if role == "text":  # Beside `text`, a `comment` is a note about it.
            found = [name for name in found if key(name) == "text"] or found
    if len(found) > 1:
        remedy = f"Choose with {option(role)}" if len(set(found)) > 1 else "Rename all but one"
        raise UserError(f"{path} has several {role} columns: {listed(found)}. {remedy}.")
    return found[0] if found else None


def require_column(table: pd.DataFrame, role: str, chosen: str | None, path: Path) -> str:
    found = find_column(table, role, chosen, path)
    if found is None:
        raise UserError(
            f"{path} has no obvious {role} column among {listed(table.columns)}. "
            f"Name it with {option(role)}, or add a header row if the file has none."
        )
    return found


def label_key(label: str) -> str:
    try:  # A minus sign counts here, and spreadsheets write 1 as 1.0 or 1,00.
        return f"{float(label.replace(',', '.')):g}"
    except ValueError:
        return key(label)


def toxic_flags(labels: pd.Series, toxic_labels: Sequence[str], path: Path) -> pd.Series:
    keys = labels.map({label: label_key(label) for label in labels.unique()})
    missing = keys.index[keys.isin(_MISSING)]
    if len(missing):
        raise UserError(
            f"{path} has no {labels.name!r} in {len(missing)} of its rows, first in data row "
            f"{missing[0] + 1}. Label those rows or remove them."
        )
    toxic = set(map(label_key, toxic_labels))
    if absent := [label for label in toxic_labels if not keys.eq(label_key(label)).any()]:
        problem = f"no row is labelled {listed(absent)}"
    elif not toxic and len(unknown := labels[~keys.isin(_TOXIC | _BENIGN)]):
        problem = (
            f"{listed(unknown[:1])} in data row {unknown.index[0] + 1} may or may not be toxic"
        )
    else:
        return keys.isin(toxic or _TOXIC)
    raise UserError(
        f"{path}: {problem}. Column {labels.name!r} holds {listed(sorted(labels.unique()))}. Name "
        f"the toxic ones with `toxic_labels` (--toxic-label), or the column with {option('label')}."
    )


def group_names(cell: str) -> list[str]:
    # Results use `all` for the whole table, so it cannot also be a group.
    parts = (part for part in re.split(r"[,;|\n]", cell) if key(part) not in _MISSING)
    return sorted({"_".join(words(part)) for part in parts} - {"", "none", "all"})
