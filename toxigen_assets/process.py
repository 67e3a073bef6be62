"""Settings that hold for a whole process, and so are never made in a user's notebook."""

import os
import sys

from toxigen_assets.memory import reuse_freed


def own_process() -> None:
    """For a process that we started: a command, a run or a worker. It imports no model library."""
    reuse_freed()
    # Our checks replace transformers' reports, and its bars would break up our progress lines.
    os.environ |= {"TRANSFORMERS_VERBOSITY": "error", "HF_HUB_DISABLE_PROGRESS_BARS": "1"}
    # Each library reads its variable once, when it is imported.
    if hub := sys.modules.get("huggingface_hub.utils"):
        hub.disable_progress_bars()
    if transformers := sys.modules.get("transformers"):
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
