"""How many of the game chat's `implicit` rows are caught after votes on the queue or at random.

The set's own labels stand in for raters. Run it as `communities.py` is run.
"""

from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from traffic import NO_SWEARING, parts, team, updated

from toxigen_assets.catalog import COMBINED
from toxigen_assets.evaluation.metrics import threshold_for
from toxigen_assets.pipeline.detection.checkpoints import hatebert_checkpoint
from toxigen_assets.pipeline.detection.rating import review_queue
from toxigen_assets.review.votes import CommentVote, add_votes, item_id
from toxigen_assets.slang.cleaning import clean

SHEET = 50


def caught(rows):
    """At 5% false alarms."""
    project = updated("hatebert_checkpoint")
    folder = hatebert_checkpoint.path(project, {"checkpoint": COMBINED})
    scores = project.classifier(folder).log_odds(rows["text"].tolist())
    threshold = threshold_for(scores, rows["toxic"].to_numpy(), 0.05)
    return np.mean(scores[rows["kind"] == "implicit"] >= threshold)


def main(
    work: Path,
    counts: Annotated[list[int], typer.Option("--votes")],
    at_random: bool = False,
    half: str = "report",
):
    traffic = parts("game_chat")
    comments = traffic["comments"]
    toxic = comments["toxic"].groupby(comments["text"].map(clean).map(item_id)).mean() >= 0.5
    with team(work.resolve(), NO_SWEARING):
        comments[["text"]].to_csv("slang_corpus/comments.csv", index=False)
        for done in range(SHEET, max(counts) + 1, SHEET):
            if at_random:  # rows of the traffic, so that a frequent line is likelier
                project = updated("community_comments")
                sheet = comments.sample(frac=1, random_state=0).head(done)
                sheet = sheet.assign(text=sheet["text"].map(clean))
            else:
                project = updated("review_queue")
                sheet = review_queue.read(project).head(SHEET)
            votes = [
                CommentVote(
                    rater="labels", item=item, toxicity="toxic" if toxic[item] else "benign"
                )
                for item in sheet["text"].map(item_id)
            ]
            add_votes(project.votes, votes)
            if done in counts:
                print(f"{done} votes: {caught(traffic[half]):.1%} caught", flush=True)


if __name__ == "__main__":
    typer.run(main)
