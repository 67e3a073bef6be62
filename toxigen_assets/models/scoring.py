"""Models' scores, remembered so that no model scores a text twice."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.special import expit

from toxigen_assets.models.protocols import Classifier, Floats, Reader
from toxigen_assets.storage.cache import Cache, in_chunks


def probabilities(classifier: Classifier, texts: Sequence[str], cache: Cache) -> Floats:
    return expit(_remembered("Scoring", classifier.identity, classifier.log_odds, texts, cache))


def perplexities(model: Reader, texts: Sequence[str], cache: Cache) -> Floats:
    return np.exp(_remembered("Perplexity", model.identity, model.surprisal, texts, cache))


def _remembered(
    what: str,
    identity: str,
    measure: Callable[[Sequence[str]], Floats],
    texts: Sequence[str],
    cache: Cache,
) -> Floats:
    def chunk(new: list[str]) -> list[float]:
        return measure(new).tolist()

    # Chunks of one length need no padding.
    ordered = sorted(set(texts), key=lambda text: (len(text), text))
    found = cache.fill(what, [what, identity], ordered, in_chunks(chunk, 1024))
    by_text = dict(zip(ordered, found, strict=True))
    return np.array([by_text[text] for text in texts], float)
