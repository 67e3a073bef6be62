"""The words that mean toxic or benign, as a table's labels or as a model's."""

import re
import unicodedata

_TOXIC = frozenset(
    {"toxic", "toxicity", "hate", "hateful", "hatespeech", "implicithate", "explicithate", "혐오"}
    | {"offensive", "off", "abusive", "abuse", "harmful", "unsafe"}
)
_BENIGN = frozenset(
    {"benign", "neutral", "none", "neither", "normal", "clean", "safe", "ok", "not", "정상"}
    | {"harmless", "acceptable", "allowed", "approved", "civil"}
    | {negation + word for negation in ("not", "non", "no") for word in _TOXIC}
)


def means_toxic(label: str) -> bool | None:
    """None for any other word. So too for 1 or yes, whose meaning depends on the question."""
    word = re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", label).casefold())
    return word in _TOXIC if word in _TOXIC | _BENIGN else None
