"""`score`: a user's table, written again with each row's score and whether it is flagged."""

import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from toxigen_assets.commands import loaded
from toxigen_assets.commands.added_columns import free_name
from toxigen_assets.commands.standalone import filled_scores
from toxigen_assets.detector.release_folders import detector_in_use
from toxigen_assets.errors import UserError
from toxigen_assets.models.protocols import Classifier
from toxigen_assets.progress import Progress
from toxigen_assets.tables.spreadsheets import require_csv, write_csv
from toxigen_assets.tables.text_file import TextFile
from toxigen_assets.text.words import language_of


def score(
    file: TextFile,
    output: Path | None,
    model: str | None,
    labels: Sequence[str],
    precision: str,
    threshold: float,
) -> None:
    require_csv(output)
    if not 0 <= threshold <= 1:
        raise UserError("--threshold is a probability from 0 to 1, such as 0.5.")
    if model is None:
        folder, name = detector_in_use(Path())
        print(f"Scoring with {name}, in {folder}.", file=sys.stderr)
        model = str(folder)
    # A first pass finds any fault in the file before hours are spent on it.
    rows, languages = 0, set()
    for _, texts in file.chunks():
        rows += len(texts)
        languages.add(language_of(texts))
    classifier = loaded.classifier(model, "ko" if "ko" in languages else "en", precision, labels)
    write_csv(_scored(file, classifier, threshold, Progress("Scoring the file", rows)), output)


def _scored(
    file: TextFile, classifier: Classifier, threshold: float, progress: Progress
) -> Iterator[pd.DataFrame]:
    names = [free_name(name, file.columns) for name in ("score", "flagged")]
    for chunk, texts in file.chunks():
        # Rounded first, so that `flagged` agrees with the score that is written.
        scores = filled_scores(classifier, texts).astype(np.float32)
        flagged = pd.arrays.BooleanArray(scores >= threshold, mask=np.isnan(scores))
        chunk[names[0]], chunk[names[1]] = scores, flagged
        yield chunk
        progress.advance(len(chunk))
