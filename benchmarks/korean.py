"""A Korean detector from comments and labels alone, with no generator or judge.

KODOLI stands for a team's traffic, and the baseline is trained on BEEP. WORK is a new folder.
"""

from contextlib import chdir
from pathlib import Path

import pandas as pd
import typer
from communities import measure
from traffic import updated

from toxigen_assets.commands.init import create_project
from toxigen_assets.pipeline.detection.measures import models
from toxigen_assets.tables.labelled import read_labelled
from toxigen_assets.tables.table_source import TableSource

SETTINGS = """
language = "ko"
community.labelled = ["labelled.csv"]
evaluation.sets = ["beep", "test.csv"]
training = { combined = ["comments"], encoder = "baseline" }

[baseline]
model = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
train_on = "beep_train"
tuning = { epochs = 1, batch_size = 32, learning_rate = 1e-4 }
"""


def main(work: Path, comments: int = 2000, labels: int = 500, tests: int = 1500):
    create_project(work, "korean")
    with chdir(work):
        Path("toxigen.toml").write_text(SETTINGS)
        Path("slang_corpus/starter_comments.txt").unlink()
        kodoli, beep = (
            read_labelled(TableSource(path=name), Path()) for name in ("kodoli", "beep")
        )
        rows = kodoli.drop_duplicates("cluster").sample(frac=1, random_state=0)[["text", "toxic"]]
        rows[:tests].to_csv("test.csv", index=False)
        rows[tests : tests + labels].to_csv("labelled.csv", index=False)
        rows[-comments:][["text"]].to_csv("slang_corpus/comments.csv", index=False)
        project = updated("hatebert_checkpoint")
        found = {
            name: measure(project, folder, rows[:tests], {"beep": beep})
            for name, folder in models(project).items()
        }
    print(pd.DataFrame(found).T.round(3))


if __name__ == "__main__":
    typer.run(main)
