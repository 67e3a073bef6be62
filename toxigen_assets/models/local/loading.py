"""Loading Hugging Face models, and refusing those that would load but give nonsense."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

import torch
import transformers
from safetensors import SafetensorError
from transformers import AutoConfig, AutoTokenizer

from toxigen_assets.errors import UserError
from toxigen_assets.models.hub import revision
from toxigen_assets.models.local.hardware import best_device

KOREAN_PROBE = "오늘은 날씨가 좋아서 친구와 함께 공원에서 산책을 했습니다"


@contextmanager
def _quietly() -> Iterator[None]:
    """The checks here replace transformers' load reports."""
    verbosity = transformers.logging.get_verbosity()
    transformers.logging.set_verbosity_error()
    try:
        yield
    finally:
        transformers.logging.set_verbosity(verbosity)


@contextmanager
def explaining_errors(name: str) -> Iterator[None]:
    try:
        with _quietly():
            yield
    except (OSError, ValueError) as error:
        if "model.safetensors" in str(error) and "file named" in str(error):
            raise UserError(
                f"'{name}' has no model.safetensors. Other weight files are pickles, which can "
                "hold code. If you trust them, load the model and call save_pretrained(FOLDER)."
            ) from error
        raise UserError(f"Cannot load the model '{name}': {error}") from error
    except SafetensorError as error:
        raise UserError(f"The weights of '{name}' are damaged. Download them again.") from error


def from_pretrained(loader: Any, name: str, **options: Any) -> Any:
    with explaining_errors(name):
        return loader.from_pretrained(
            name, revision=revision(name), trust_remote_code=False, **options
        )


def load_weights(loader: Any, name: str, **options: Any) -> tuple[Any, list[str]]:
    """The model, and the names of the weights that its files lack."""
    model, report = from_pretrained(
        loader, name, use_safetensors=True, output_loading_info=True, **options
    )
    return model, report["missing_keys"]


def load_model(loader: Any, name: str, dtype: torch.dtype) -> Any:
    """A model whose every weight comes from its files."""
    model, missing = load_weights(loader, name, dtype=dtype)
    refuse_random_weights(name, missing)
    return model.to(best_device())


def refuse_random_weights(name: str, missing: Collection[str]) -> None:
    if missing:
        raise UserError(
            f"'{name}' has no trained weights for {min(missing)}, so its output would be random. "
            "Choose a model trained for this task. An encoder can become the baseline detector "
            "by setting baseline.train_on to a labelled table."
        )


def load_tokenizer(name: str, language: str) -> Any:
    # Users' text that spells a special token, such as "[SEP]", stays text.
    tokenizer = from_pretrained(AutoTokenizer, name, split_special_tokens=True)
    expected = from_pretrained(AutoConfig, name).get_text_config().vocab_size
    # Embedding tables are often padded a little beyond the vocabulary.
    if not 0.95 * expected - 64 <= len(tokenizer) <= expected + len(tokenizer.added_tokens_decoder):
        raise UserError(
            f"The tokenizer of '{name}' has {len(tokenizer):,} tokens but the model has "
            f"{expected:,}. Save the model's own tokenizer beside it."
        )
    if language == "ko" and not _reads_korean(tokenizer):
        raise UserError(
            f"'{name}' cannot read Korean: its vocabulary has no Korean words. "
            "Choose a Korean or multilingual model, or remove the Korean text."
        )
    return tokenizer


def _reads_korean(tokenizer: Any) -> bool:
    # English vocabularies spell a syllable in two or three bytes or jamo, or not at all.
    tokens = tokenizer.encode(KOREAN_PROBE, add_special_tokens=False)
    return tokenizer.unk_token_id not in tokens and len(tokens) <= len(KOREAN_PROBE)
