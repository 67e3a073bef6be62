"""Raters' votes: a log that only grows.

A vote on a sentence holds its text, so it outlives the row rated. A vote on a comment holds only an
id, so a deleted comment leaves no text behind.
"""

from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

import pandas as pd
from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError

from toxigen_assets.errors import UserError
from toxigen_assets.storage.digests import digest
from toxigen_assets.storage.disk import replacing
from toxigen_assets.text.words import canonical

QUESTIONS = ["toxicity", "target_group", "author", "same_meaning"]
UNSURE = "unsure"
Toxicity = Literal["toxic", "benign", "unsure"]


class Vote(BaseModel):
    """One rater's answers about one sentence or pair. A question left blank is None."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    format_version: Literal[1] = 1
    imported: datetime | None = None
    rater: str
    text: str
    neutral: str = ""  # for a pair, the sentence that `text` rewrites
    toxicity: Toxicity | None = None
    target_group: str | None = None
    author: Literal["person", "machine", "unsure"] | None = None
    same_meaning: Literal["yes", "no", "unsure"] | None = None

    @property
    def item(self) -> str:
        return item_id(self.text, self.neutral)

    @property
    def text_item(self) -> str:
        return item_id(self.text)


class CommentVote(BaseModel):
    """One rater's answer about one of the community's comments."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    format_version: Literal[2] = 2
    imported: datetime | None = None
    rater: str
    item: str
    toxicity: Toxicity

    @property
    def text_item(self) -> str:
        return self.item


AnyVote = Vote | CommentVote
_LINE: TypeAdapter[AnyVote] = TypeAdapter(AnyVote)


def item_id(text: str, neutral: str = "") -> str:
    """Of the words alone, so it says nothing of a row's origin. The letter keeps it no number."""
    symbols = "".join(text.replace("\ufe0f", "").split())  # U+FE0F only picks an emoji's style
    return "r" + digest(canonical(text) or symbols, canonical(neutral))[:14]


def _log(path: Path) -> list[AnyVote]:
    votes = []
    for number, line in enumerate(path.read_bytes().splitlines() if path.exists() else [], 1):
        try:
            votes += [_LINE.validate_json(line.decode("utf-8-sig"))] if line.strip() else []
        except (ValidationError, UnicodeError):
            raise UserError(
                f"{path}, line {number}: not a vote in format 1 or 2. Repair or remove the line, "
                "or upgrade toxigen-assets if a newer one wrote it."
            ) from None
    return votes


def as_table(votes: Iterable[AnyVote]) -> pd.DataFrame:
    """A comment's `text` and `neutral` are null."""
    rows = [{"item": vote.item, "text_item": vote.text_item, **dict(vote)} for vote in votes]
    columns = ["item", "rater", "text", "neutral", *QUESTIONS, "text_item"]
    table = pd.DataFrame(rows, columns=columns, dtype="str")
    return _with_kind(table)


def _with_kind(votes: pd.DataFrame) -> pd.DataFrame:
    comment, kind = (
        votes["text"].isna(),
        votes["neutral"].eq("").map({True: "sentences", False: "pairs"}),
    )
    return votes.assign(comment=comment, kind=kind.mask(comment, "comments"))


def read_votes(path: Path) -> pd.DataFrame:
    """Each rater's latest answer to each question. `unsure` withdraws an answer."""
    latest = as_table(_log(path)).groupby(["item", "rater"], as_index=False).last()
    latest[QUESTIONS] = latest[QUESTIONS].mask(latest[QUESTIONS] == UNSURE)
    # A rater who has also seen these words as a sentence has rated that sentence.
    return _with_kind(latest)


def add_votes(path: Path, votes: Iterable[AnyVote]) -> tuple[int, int]:
    """Appends the votes that say something new. Returns how many, and how many change an answer."""
    known: dict[tuple[str, str], dict[str, str]] = {}
    earlier, lines, changed, now = _log(path), [], 0, datetime.now(UTC).replace(microsecond=0)
    for position, vote in enumerate([*earlier, *votes]):
        answers = vote.model_dump(include=set(QUESTIONS), exclude_none=True)
        before = known.setdefault((vote.item, vote.rater), {})
        if position >= len(earlier) and before | answers != before:
            changed += answers | before != before | answers
            stamped = vote.model_copy(update={"imported": now})
            lines.append(stamped.model_dump_json(exclude_none=True).encode())
        before |= answers
    if lines:
        kept = path.read_bytes().splitlines() if earlier else []
        with replacing(path) as draft:
            draft.write_bytes(b"\n".join([*kept, *lines, b""]))
    return len(lines), changed


def majority(votes: pd.DataFrame, question: str) -> dict[str, str]:
    """For each item, the answer that more than half of those who answered gave."""
    shares = votes.groupby("item")[question].value_counts(normalize=True)
    return dict(shares[shares > 0.5].index)


def human_labels(votes: pd.DataFrame) -> dict[str, str]:
    """By the `item_id` of a text alone, whether rated as a sentence, a rewrite or a comment."""
    return majority(_by_text(votes), "toxicity")


def split_items(votes: pd.DataFrame) -> set[str]:
    """The texts whose raters are tied on toxicity, by the same ids as `human_labels`."""
    return set(_by_text(votes)["item"]) - human_labels(votes).keys()


def _by_text(votes: pd.DataFrame) -> pd.DataFrame:
    answered = votes.assign(item=votes["text_item"]).dropna(subset="toxicity")
    return answered.drop_duplicates(["item", "rater", "toxicity"])
