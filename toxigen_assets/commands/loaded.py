"""The models last used outside a project, kept so that the next call need not load them."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from toxigen_assets.detector.release_folders import require_intact
from toxigen_assets.models.hub import model_identity
from toxigen_assets.models.names import parse_name

if TYPE_CHECKING:
    from toxigen_assets.models.local.classifier import LocalClassifier
    from toxigen_assets.models.local.language_model import LocalLanguageModel


def classifier(
    name: str, language: str, precision: str, labels: Sequence[str]
) -> "LocalClassifier":
    from toxigen_assets.models.local.classifier import LocalClassifier

    if (model := parse_name(name)).is_folder:
        require_intact(Path(model.source))
    return _kept(model_identity(name), LocalClassifier, name, language, precision, tuple(labels))


def generator(name: str, language: str, precision: str) -> "LocalLanguageModel":
    from toxigen_assets.models.local.language_model import LocalLanguageModel

    return _kept(model_identity(name), LocalLanguageModel, name, language, precision)


@lru_cache(maxsize=3)  # a generator, and two classifiers under comparison
def _kept(_contents: str, kind: type, *arguments: object) -> Any:
    """Keyed on contents too, so that a folder which was trained again is loaded again."""
    return kind(*arguments)
