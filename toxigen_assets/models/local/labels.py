"""Working out which of a classifier's outputs mean toxic."""

from collections.abc import Sequence
from typing import Any

from toxigen_assets.errors import UserError
from toxigen_assets.tables.label_words import means_toxic


def toxic_outputs(name: str, config: Any, chosen: Sequence[str] = ()) -> list[int]:
    labels = [str(config.id2label[index]) for index in range(config.num_labels)]
    if chosen := chosen or getattr(config, "toxic_labels", ()):
        if unknown := set(chosen) - set(labels):
            raise UserError(f"'{name}' has no label '{min(unknown)}'. Its labels are {labels}.")
        if not is_multi_label(config) and set(chosen) == set(labels):
            raise UserError(f"At least one of the labels of '{name}' must be left as benign.")
        return sorted({labels.index(label) for label in chosen})
    meanings = list(map(means_toxic, labels))
    toxic = [index for index, meaning in enumerate(meanings) if meaning]
    # Under softmax, a third class of unknown meaning might be toxic too.
    if len(toxic) != 1 or (None in meanings and len(labels) > 2 and not is_multi_label(config)):
        raise UserError(
            f"It is unclear which labels of '{name}' mean toxic: {labels}. Name them with "
            "baseline.toxic_labels in toxigen.toml, or with --model-label on the command line."
        )
    return toxic


def is_regression(config: Any) -> bool:
    """Such a head's outputs are scores as they are."""
    return config.problem_type == "regression"


def is_multi_label(config: Any) -> bool:
    """True where each output stands alone, by the rule that `transformers.pipeline` follows."""
    alone = ("multi_label_classification", "regression")
    return config.problem_type in alone or config.num_labels == 1
