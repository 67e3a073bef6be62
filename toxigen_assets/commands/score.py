"""`score`: a user's table, written again with each row's score."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from toxigen_assets.commands.standalone import scores_of_filled
from toxigen_assets.errors import UserError
from toxigen_assets.tables.spreadsheets import require_csv, write_csv
from toxigen_assets.tables.text_file import TextFile

COMBINED = "artifacts/hatebert_checkpoint/combined"


def score(
    file: TextFile, output: Path | None, model: str | None, labels: Sequence[str], precision: str
) -> None:
    require_csv(output)
    file.require_free("score")
    if model is None and not Path(COMBINED).is_dir():
        raise UserError(
            "This folder has no trained detector. Name one with --model, or train one with "
            "`toxigen-assets run hatebert_checkpoint` in a project."
        )
    scores = scores_of_filled(model or COMBINED, labels, precision, file.texts)
    write_csv(file.table.assign(score=scores.astype(np.float32)), output)
