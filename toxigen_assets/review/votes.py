"""Raters' votes: a log that only grows. Each holds its text, so it outlives the row rated."""

from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

import pandas as pd
from pydantic import BaseModel, ConfigDict, ValidationError

from toxigen_assets.errors import UserError
from toxigen_assets.storage.digests import digest
from toxigen_assets.storage.disk import replacing_file
from toxigen_assets.text.words import canonical

QUESTIONS = ["toxicity", "target_group", "author", "same_meaning"]
UNSURE = "unsure"


class Vote(BaseModel):
    """One rater's answers about one sentence or pair. A question left blank is None."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    format_version: Literal[1] = 1
    imported: datetime | None = None
    rater: str
    text: str
    neutral: str = ""  # for a pair, the sentence that `text` rewrites
    toxicity: Literal["toxic", "benign", "unsure"] | None = None
    target_group: str | None = None
    author: Literal["person", "machine", "unsure"] | None = None
    same_meaning: Literal["yes", "no", "unsure"] | None = None


def item_id(text: str, neutral: str = "") -> str:
    """Of the words alone, so it says nothing of a row's origin. The letter keeps it no number."""
    return "r" + digest(canonical(text), canonical(neutral))[:14]


def _log(path: Path) -> list[Vote]:
    votes = []
    for number, line in enumerate(path.read_bytes().splitlines() if path.exists() else [], 1):
        try:
            votes += [Vote.model_validate_json(line.decode("utf-8-sig"))] if line.strip() else []
        except (ValidationError, UnicodeError):
            raise UserError(
                f"{path}, line {number}: not a vote in format 1. Repair or remove the line, or "
                "upgrade toxigen-assets if a newer one wrote it."
            ) from None
    return votes


def as_table(votes: Iterable[Vote]) -> pd.DataFrame:
    rows = [{"item": item_id(vote.text, vote.neutral), **dict(vote)} for vote in votes]
    return pd.DataFrame(rows, columns=["item", "rater", "text", "neutral", *QUESTIONS], dtype="str")


def read_votes(path: Path) -> pd.DataFrame:
    """Each rater's latest answer to each question. `unsure` withdraws an answer."""
    latest = as_table(_log(path)).groupby(["item", "rater"], as_index=False).last()
    latest[QUESTIONS] = latest[QUESTIONS].mask(latest[QUESTIONS] == UNSURE)
    return latest


def add_votes(path: Path, votes: Iterable[Vote]) -> tuple[int, int]:
    """Appends the votes that say something new. Returns how many, and how many change an answer."""
    known: dict[tuple[str, str], dict[str, str]] = {}
    earlier, lines, changed, now = _log(path), [], 0, datetime.now(UTC).replace(microsecond=0)
    for position, vote in enumerate([*earlier, *votes]):
        answers = vote.model_dump(include=set(QUESTIONS), exclude_none=True)
        before = known.setdefault((item_id(vote.text, vote.neutral), vote.rater), {})
        if position >= len(earlier) and before | answers != before:
            changed += answers | before != before | answers
            stamped = vote.model_copy(update={"imported": now})
            lines.append(stamped.model_dump_json(exclude_none=True).encode())
        before |= answers
    if lines:
        kept = path.read_bytes().splitlines() if earlier else []
        with replacing_file(path) as draft:
            draft.write_bytes(b"\n".join([*kept, *lines, b""]))
    return len(lines), changed


def majority(votes: pd.DataFrame, question: str) -> dict[str, str]:
    """For each item, the answer that more than half of those who answered gave."""
    shares = votes.groupby("item")[question].value_counts(normalize=True)
    return dict(shares[shares > 0.5].index)


def human_labels(votes: pd.DataFrame) -> dict[str, str]:
    """By the `item_id` of a text alone, whether it was rated as a sentence or as a rewrite."""
    by_text = votes.assign(item=votes["text"].map(item_id))
    return majority(by_text.drop_duplicates(["item", "rater", "toxicity"]), "toxicity")
