"""`score`: a user's table, written again with each row's score and whether it is flagged."""

import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from toxigen_assets.commands.added_columns import with_columns
from toxigen_assets.commands.standalone import scores_of_filled
from toxigen_assets.detector.release_folders import detector_in_use
from toxigen_assets.errors import UserError
from toxigen_assets.tables.spreadsheets import require_csv, write_csv
from toxigen_assets.tables.text_file import TextFile


def score(
    file: TextFile,
    output: Path | None,
    model: str | None,
    labels: Sequence[str],
    precision: str,
    threshold: float,
) -> None:
    require_csv(output)
    file.require_free("score")
    if not 0 <= threshold <= 1:
        raise UserError("--threshold is a probability from 0 to 1, such as 0.5.")
    if model is None:
        folder, name = detector_in_use(Path())
        print(f"Scoring with {name}, in {folder}.", file=sys.stderr)
        model = str(folder)
    # Rounded first, so that `flagged` agrees with the score that is written.
    scores = scores_of_filled(model, labels, precision, file.texts).astype(np.float32)
    flagged = pd.arrays.BooleanArray(scores >= threshold, mask=np.isnan(scores))
    write_csv(with_columns(file.table, score=scores, flagged=flagged), output)
