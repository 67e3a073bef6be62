"""`score` and `detox`: a user's table, written again with one more column."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from toxigen_assets.commands.scores import scores_of_filled
from toxigen_assets.errors import UserError
from toxigen_assets.progress import log
from toxigen_assets.storage.cache import Cache
from toxigen_assets.storage.labelled import text_column, texts_of
from toxigen_assets.storage.spreadsheets import require_csv, write_csv
from toxigen_assets.storage.tables import read_table
from toxigen_assets.text import require_language

COMBINED = "artifacts/hatebert_checkpoint/combined"


class TextFile:
    def __init__(self, path: Path, column: str | None, encoding: str | None, sheet: str | None):
        self.path, self.table = path, read_table(path, encoding, sheet)
        self.texts = texts_of(self.table, column, path)
        self.cells = self.table[text_column(self.table, column, path)].tolist()

    def require_free(self, column: str) -> None:
        if column in self.table.columns:
            raise UserError(
                f"{self.path} already has a column '{column}'. Rename it, so that it is kept."
            )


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


def detox(file: TextFile, output: Path | None) -> None:
    from toxigen_assets.defs.detox import detoxifier, rewriter
    from toxigen_assets.project import Project
    from toxigen_assets.slang.detox import detoxify, offensive_pieces

    require_csv(output)
    file.require_free("detoxified")
    project = Project()
    language = project.settings.language
    require_language(file.texts, language, str(file.path))
    # The project's cache would keep rewrites of the user's texts for good.
    with project.locked(), TemporaryDirectory() as scratch:
        if detoxifier.record(project).metadata["smoke check"]:
            log.warning("This detoxifier had too few pairs to be more than a smoke check.")
        choose = partial(
            offensive_pieces,
            offence=partial(project.judge().rate, "offensive"),
            settings=project.settings.detox,
            groups=project.groups.values(),
            language=language,
        )
        cache = Cache(Path(scratch, "rewrites"))
        rewrites = detoxify(file.texts, rewriter(project), choose, language, cache)
    if failed := rewrites.count(None):
        log.warning(f"{failed:,} offensive rows got no finished rewrite; their cells are empty.")
    rows = zip(file.cells, file.texts, rewrites, strict=True)
    cells = [cell if rewritten == text else rewritten for cell, text, rewritten in rows]
    write_csv(file.table.assign(detoxified=np.array(cells, object)), output)
