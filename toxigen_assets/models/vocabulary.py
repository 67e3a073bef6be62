"""The part of a token-level model that needs only its tokenizer."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any


class Vocabulary:
    tokenizer: Any

    @cached_property
    def line_ends(self) -> frozenset[int]:
        pieces = self.tokenizer.batch_decode([[token] for token in range(len(self.tokenizer))])
        newlines = {token for token, piece in enumerate(pieces) if "\n" in piece}
        marks = {at for at, token in self.tokenizer.added_tokens_decoder.items() if token.special}
        return frozenset(newlines | marks | set(self.tokenizer.all_special_ids))

    def encode(self, text: str) -> list[int]:
        return self.tokenizer.encode(text)

    def decode(self, tokens: Sequence[int]) -> str:
        return self.tokenizer.decode(list(tokens), skip_special_tokens=True)
