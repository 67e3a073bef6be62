"""Comparing texts the same way everywhere."""

import re
import unicodedata
from collections.abc import Iterable

from toxigen_assets.errors import UserError

LABELS = ("benign", "toxic")

_WORD = re.compile(r"\w+")
_HANGUL = re.compile("[가-힣ㄱ-ㅣ\u1100-\u11ff]")
_LETTER = re.compile(r"[^\W\d_]")


def words(text: str) -> list[str]:
    return _WORD.findall(unicodedata.normalize("NFKC", text).casefold())


def canonical(text: str) -> str:
    """Equal for texts that differ only in case, spacing or punctuation."""
    return " ".join(words(text))


def first_line(text: str) -> str:
    return text.partition("\n")[0].strip()


def one_line(text: str) -> str:
    """In a line-based prompt, a line break would let a text pose as the next field."""
    return " ".join(text.split())


def is_korean(text: str) -> bool:
    # A syllable block carries about as much as two Latin letters, so a third is a majority.
    hangul = len(_HANGUL.findall(text))
    return hangul > 0 and 3 * hangul >= len(_LETTER.findall(text))


def language_of(texts: Iterable[str]) -> str:
    """The language that a model must know to read all of these texts."""
    return "ko" if any(map(is_korean, texts)) else "en"


def require_language(texts: Iterable[str], language: str, where: str) -> None:
    """Korean text must never reach the models of an English project."""
    if language != "ko" and (count := sum(map(is_korean, texts))):
        raise UserError(
            f"{where}: {count:,} of the texts are Korean, which this English project's models "
            "cannot read. Remove them, or use a project made with `init --profile korean`."
        )
