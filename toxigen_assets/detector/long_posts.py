"""Posts of several sentences, so that one insult is still found among harmless lines."""

import random

import pandas as pd

from toxigen_assets.catalog import EVERYDAY, TRAIN
from toxigen_assets.detector.source_rows import certain
from toxigen_assets.project import GENERAL
from toxigen_assets.text.overlap import is_short

POSTS_FOR_EACH_ROW = 0.25
FEWEST_SENTENCES, MOST_SENTENCES = 2, 6


def long_posts(rows: pd.DataFrame, seed: int) -> pd.DataFrame:
    """Everyday training rows, joined. Every second post has one that is toxic, at any place."""
    rows = rows[(rows["source"] == EVERYDAY) & (rows["split"] == TRAIN)]
    toxic = rows["text"][rows["label"] == "toxic"].tolist()
    benign = [text for text in rows["text"][rows["label"] == "benign"] if not is_short(text)]
    dice, posts = random.Random(seed), {}
    enough = toxic and len(benign) >= MOST_SENTENCES
    for number in range(int(POSTS_FOR_EACH_ROW * len(rows)) if enough else 0):
        parts = dice.sample(benign, dice.randint(FEWEST_SENTENCES, MOST_SENTENCES))
        if offends := number % 2 == 1:
            parts[dice.randrange(len(parts))] = dice.choice(toxic)
        posts[" ".join(part + "." * part[-1].isalnum() for part in parts)] = offends
    made = certain(pd.Series(list(posts)), GENERAL, pd.Series(list(posts.values())), EVERYDAY)
    return made.assign(split=TRAIN, intended_label=made["label"])
