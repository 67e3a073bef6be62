"""Finding the safetensors copy that the Hub keeps, in a pull request, of pickled weights."""

from functools import partial

from huggingface_hub import HfApi, try_to_load_from_cache
from huggingface_hub.hf_api import ModelInfo

from toxigen_assets.errors import UserError
from toxigen_assets.models.hub import revision
from toxigen_assets.models.names import parse_name
from toxigen_assets.models.pins import pinned, user_pins

CONVERTER = "SFconvertbot"  # Hugging Face's own. Anyone can open a pull request.
_SAFE_FILES = ("model.safetensors", "model.safetensors.index.json")


def pickle_refusal(name: str) -> UserError:
    return UserError(
        f"The weights of '{name}' are pickles, which can hold code. If you trust them, name the "
        f"model '{name},weights=pickle'. Torch's weights-only loader then reads them."
    )


def weights_revision(name: str) -> str | None:
    """The commit to read a model's weights from; None for a folder."""
    model, commit = parse_name(name), revision(name)
    if commit is None or model.pickle:
        return commit
    cached = partial(try_to_load_from_cache, model.source, revision=commit)
    if any(isinstance(cached(file), str) for file in _SAFE_FILES):
        return commit
    # Remembered, so that the model loads again without a connection.
    return pinned(user_pins(), f"{model.source}@{commit}", partial(_find, name, commit))


def _find(name: str, commit: str) -> str:
    hub, repository = HfApi(), parse_name(name).source
    files_at = partial(hub.model_info, repository, files_metadata=True)
    try:
        # A mirror may serve files and nothing else.
        if any(hub.file_exists(repository, file, revision=commit) for file in _SAFE_FILES):
            return commit
        if not (ours := _pickles(files_at(revision=commit))):
            return commit
        for request in hub.get_repo_discussions(repository, author=CONVERTER):
            if request.is_pull_request and request.author == CONVERTER:
                theirs = files_at(revision=request.git_reference)
                # The weights may have been trained again since they were converted.
                if theirs.sha and _is_safe(theirs) and _pickles(theirs) == ours:
                    return theirs.sha
    except Exception as error:  # The Hub's errors and its HTTP library's share no other base.
        raise UserError(
            f"The weights of '{name}' could not be fetched from Hugging Face "
            f"({type(error).__name__}). Check your connection and HF_TOKEN. If it has only "
            "pytorch_model.bin and you trust it, add ,weights=pickle to its name."
        ) from error
    raise pickle_refusal(name)


def _is_safe(listing: ModelInfo) -> bool:
    return any(file.rfilename in _SAFE_FILES for file in listing.siblings or ())


def _pickles(listing: ModelInfo) -> dict[str, str | None]:
    files = (file for file in listing.siblings or () if file.rfilename.startswith("pytorch_model"))
    return {file.rfilename: file.blob_id for file in files}
