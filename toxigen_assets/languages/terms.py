"""The words and two-word phrases of a text, with slang kept whole, and how usual each is."""

import math
import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import pairwise
from typing import Any, NamedTuple

_STRETCHED = re.compile(r"([^\W\d])\1{3,}")
_LAUGHTER = re.compile("[ㅋㅎㅠㅜ]{2,}")
_JAMO = re.compile("[ㄱ-ㅣ]+")
_WORD_OR_MARK = re.compile(r"(\w[\w$]*+(?:['*@-]++\w++)*)|\S")
# Kiwi's tags for nouns, verbs, roots, adverbs, interjections, foreign script and unknown words.
_CONTENT = ("N", "VV", "VA", "XR", "XSN", "MAG", "IC", "SL", "SH", "SW", "UN")
# wordfreq lists Korean morphemes, so a verb, a plural or a title is found under its stem.
_SUFFIXES = ("", "다", "하다", "되다", "들", "님", "님들", "적", "씩", "째", "쯤")
_UNLISTED = 3.5  # for everyday Korean words that wordfreq lists only in pieces
_MASKED = re.compile(r"[*@$]")
_LONGEST_WORD = 40  # anything longer is a pasted blob


class _Word(NamedTuple):
    text: str  # empty for punctuation, which no phrase crosses
    common: bool


def terms_of(texts: Sequence[str], language: str) -> Iterator[set[str]]:
    """One set for each cleaned text. A stop word appears only beside another kind of word."""
    plain = (_STRETCHED.sub(r"\1\1\1", text.casefold().replace("’", "'")) for text in texts)
    for words in {"en": _english, "ko": _korean}[language](plain):
        words = [word if len(word.text) <= _LONGEST_WORD else _Word("", False) for word in words]
        yield {word.text for word in words if word.text and not word.common} | {
            f"{first.text} {second.text}"
            for first, second in pairwise(words)
            if first.text and second.text and not (first.common and second.common)
        }


def general_zipf(term: str, language: str) -> float:
    """log10 of uses in a billion words of general text, or 0. A phrase has its rarest word's."""
    return min(_zipf(word, language) for word in term.split())


def _zipf(word: str, language: str) -> float:
    from wordfreq import zipf_frequency

    if language == "ko" and not word.isascii():
        return _korean_zipf(unicodedata.normalize("NFKC", word))
    # wordfreq would read "b@d" as two common letters.
    return 0.0 if _MASKED.search(word) else zipf_frequency(word.removesuffix("'s"), "en")


def _korean_zipf(word: str) -> float:
    """`zipf_frequency` needs MeCab, which would also split slang into everyday syllables."""
    from wordfreq import get_frequency_dict

    known = get_frequency_dict("ko")
    if share := max(known.get(word.removesuffix(suffix), 0) for suffix in _SUFFIXES):
        return round(math.log10(share) + 9, 2)
    compound = any(word[:at] in known and word[at:] in known for at in range(2, len(word) - 1))
    prefixed = word[0] in "안못0123456789" and word.lstrip("안못0123456789") in known
    # Only a verb that Kiwi knows is given its dictionary ending.
    return _UNLISTED if compound or prefixed or word.endswith("다") else 0.0


def _english(texts: Iterator[str]) -> Iterator[list[_Word]]:
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    for text in texts:
        yield [
            _Word(word, word.partition("'")[0] in ENGLISH_STOP_WORDS or word.endswith("n't"))
            for word in _WORD_OR_MARK.findall(text)
        ]


def _korean(texts: Iterator[str]) -> Iterator[list[_Word]]:
    kiwi, _ = _kiwi()
    spaced = (_LAUGHTER.sub(r" \g<0> ", text) for text in texts)
    for tokens, text in kiwi.tokenize(spaced, echo=True):
        content = {token.start: token for token in tokens if token.tag.startswith(_CONTENT)}
        yield [
            _stem(word, [content[at] for at in range(*word.span()) if at in content])
            for word in _WORD_OR_MARK.finditer(text)
        ]


def _stem(word: re.Match[str], content: list[Any]) -> _Word:
    """Kiwi splits slang that it does not know, so it only says where the endings begin."""
    if not word[1] or _JAMO.fullmatch(word[0]):
        return _Word(word[1] or "", common=False)
    if not content:
        return _Word(word[0], common=True)
    last = content[-1]
    if last.start > word.start():
        return _Word(word[0][: last.end - word.start()], common=False)
    _, stop_words = _kiwi()
    stem = last.lemma if last.tag.startswith("V") else word[0][: last.len]
    return _Word(stem, common=(last.form, last.tag) in stop_words)


@cache
def _kiwi() -> tuple[Any, Any]:
    from kiwipiepy import Kiwi
    from kiwipiepy.utils import Stopwords

    # The dictionary of multi-word names would merge words that are counted apart.
    return Kiwi(load_multi_dict=False), Stopwords()
