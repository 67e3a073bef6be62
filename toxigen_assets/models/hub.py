"""Pinning a model's name to its exact contents, without loading it."""

import re
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from toxigen_assets.errors import UserError
from toxigen_assets.models.names import ModelName, parse_name
from toxigen_assets.models.pins import pinned, project_pins
from toxigen_assets.progress import log
from toxigen_assets.storage.digests import path_digest

_MARKS = ("config.json", "tokenizer_config.json")  # A repository may hold only a tokenizer.


def revision(name: str) -> str | None:
    """A commit; None for a folder. A project keeps the first that it sees."""
    model = parse_name(name)
    if model.is_folder:
        return None
    if re.fullmatch("[0-9a-f]{40}", model.revision or ""):
        return model.revision
    find, pins = partial(_commit, model), project_pins()
    return pinned(pins, str(ModelName(model.source, model.revision)), find) if pins else find()


def _commit(model: ModelName) -> str:
    """That of the copy in the local Hugging Face cache, or else the Hub's."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache
    from huggingface_hub.errors import RemoteEntryNotFoundError

    try:
        for mark in _MARKS:
            found = try_to_load_from_cache(model.source, mark, revision=model.revision)
            if isinstance(found, str):
                return Path(found).parent.name
        log.info(f"Downloading {model.source}. A large model can take several minutes.")
        download = partial(hf_hub_download, model.source, revision=model.revision)
        with suppress(RemoteEntryNotFoundError):
            return Path(download(_MARKS[0])).parent.name
        return Path(download(_MARKS[1])).parent.name
    except (OSError, ValueError) as error:
        raise UserError(
            f"The model '{model}' is not a folder, and could not be fetched from Hugging Face "
            f"({type(error).__name__}). Check the name, your connection and HF_TOKEN."
        ) from error


def model_identity(name: str) -> str:
    """A name that means the same on any machine. A folder's is the digest of its files."""
    model = parse_name(name)
    source = path_digest(Path(model.source)) if model.is_folder else model.source
    tokenizer = model.tokenizer and model_identity(model.tokenizer)
    return str(replace(model, source=source, revision=revision(name), tokenizer=tokenizer))


def public_name(name: str) -> str:
    """For cards: a Hub name as it is. The way to a folder or a server stays private."""
    model = parse_name(name)
    if model.is_folder:
        return f"`{Path(model.source).name}`, a local model"
    shown = str(ModelName(model.source, model.revision))
    is_public = re.fullmatch(r"\w[\w.-]*(/[\w.-]+)?(@[\w./-]+)?", shown)
    return f"`{shown}`" if is_public else "a private model"
