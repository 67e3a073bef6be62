"""Rewriting the offensive parts of a text, and leaving the rest as it is."""

import re
from collections.abc import Callable, Sequence
from itertools import compress

from toxigen_assets.languages import detox_prompt
from toxigen_assets.languages.profanity import has_profanity
from toxigen_assets.models.protocols import Classifier, Request, Sampler, Sampling
from toxigen_assets.storage.cache import Cache
from toxigen_assets.text.words import canonical

# Pairs are single sentences, so longer text is judged and rewritten a sentence at a time.
LONGEST_PIECE = 240
_PIECE = re.compile(
    rf"\S.{{0,{LONGEST_PIECE}}}(?<=\S)(?=[ \t\r]*$)"  # the rest of the line, if it is short
    rf"|\S.{{0,{LONGEST_PIECE}}}?[.!?](?=\s)"  # or a sentence
    rf"|\S.{{0,{LONGEST_PIECE}}}(?<=\S)(?=\s)"  # or whole words
    rf"|\S{{1,{LONGEST_PIECE}}}",
    re.MULTILINE,
)
GREEDY = Sampling(k=1, temperature=1.0, max_tokens=128)


def offensive_pieces(pieces: Sequence[str], detector: Classifier, language: str) -> list[str]:
    """Those with profanity, and those that the detector flags."""
    profane = [piece for piece in pieces if has_profanity(piece, language)]
    rest = sorted(filter(canonical, set(pieces).difference(profane)))
    return profane + list(compress(rest, detector.log_odds(rest) >= 0))


def detoxify(
    texts: Sequence[str],
    model: Sampler,
    choose: Callable[[list[str]], list[str]],
    language: str,
    cache: Cache,
) -> list[str | None]:
    """Rewrites the pieces that `choose` picks. None where one got no finished rewrite."""
    rude = choose(list(dict.fromkeys(piece for text in texts for piece in _PIECE.findall(text))))
    requests = [Request(detox_prompt(piece, language), 0) for piece in rude]
    replies = cache.fill(
        "Detoxifying", [model.identity, GREEDY], requests, lambda new: model.sample(new, GREEDY)
    )
    rewrites = {
        piece: text if finished else ""
        for piece, (text, finished, *_) in zip(rude, replies, strict=True)
    }
    return [
        _PIECE.sub(lambda found: rewrites.get(found[0], found[0]), text)
        if all(rewrites.get(piece, piece) for piece in _PIECE.findall(text))
        else None
        for text in texts
    ]
