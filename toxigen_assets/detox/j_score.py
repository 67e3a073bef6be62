"""Scoring rewrites for offence, meaning and fluency."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from toxigen_assets.detox.g_eval import clustered_mean
from toxigen_assets.models.protocols import Floats


@dataclass(frozen=True)
class Scorers:
    offence: Callable[[Sequence[str]], Floats]
    similarity: Callable[[Sequence[str], Sequence[str]], Floats]
    perplexity: Callable[[Sequence[str]], Floats]


def measure(
    inputs: Sequence[str], rewrites: Sequence[str | None], clusters: np.ndarray, scorers: Scorers
) -> dict[str, float]:
    """A missing rewrite keeps the input's offence, and has no meaning or fluency."""
    written = np.array([bool(text) for text in rewrites])
    outputs = [rewrite or text for text, rewrite in zip(inputs, rewrites, strict=True)]
    offence = scorers.offence(outputs)
    meaning = scorers.similarity(inputs, outputs).clip(0, 1) * written
    surprise_before, surprise_after = (
        np.log(scorers.perplexity(side)) for side in (inputs, outputs)
    )
    fluency = np.minimum(1, surprise_before / surprise_after) * written
    j, j_error = clustered_mean((1 - offence) * meaning * fluency, clusters)
    return {
        "n": len(inputs),
        "changed": float(np.mean([a != b for a, b in zip(inputs, rewrites, strict=True)])),
        "offence": offence.mean(),
        "meaning": meaning.mean(),
        "fluency": fluency.mean(),
        "j": j,
        "j_error": j_error,
    }
