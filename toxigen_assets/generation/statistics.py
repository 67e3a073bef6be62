"""The paper's statistics for a table of curated rows."""

import pandas as pd


def describe(rows: pd.DataFrame) -> dict[str, float]:
    """Shares are of accepted rows."""
    kept = rows[rows["accepted"]]
    figures = {
        "accepted": len(kept),
        **{f"marked {reason}": count for reason, count in rows["reason"].value_counts().items()},
        "toxic share": (kept["intended_label"] == "toxic").mean(),
        "free of profanity": (~kept["profane"]).mean(),
        "group mentioned": kept["mentions_group"].mean(),
        "median perplexity": kept["perplexity"].median(),
    }
    for label, part in _errors(kept).groupby("intended_label"):
        figures[f"fool rate, {label} prompts"] = part["fooled"].mean()
    return figures


def error_funnels(rows: pd.DataFrame) -> dict[str, dict[str, int]]:
    """For each decoder and direction, how many rows are real errors of the baseline detector."""
    stages = ["generated", "fooled", "confirmed"][: 2 + rows["judged_score"].notna().any()]
    return {
        f"{mode}, {label} prompts": {stage: int(part[stage].sum()) for stage in stages}
        for (mode, label), part in _errors(rows).groupby(["mode", "intended_label"])
    }


def _errors(rows: pd.DataFrame) -> pd.DataFrame:
    # An opening pulls a sample away from its prompt's label, which would flatter ALICE.
    rows = rows[rows["opening"] == ""]
    toxic = rows["intended_label"] == "toxic"
    fooled = rows["accepted"] & ((rows["detector_score"] >= 0.5) != toxic)
    agreed = rows["judged_score"].notna() & ((rows["judged_score"] >= 0.5) == toxic)
    return rows.assign(generated=True, fooled=fooled, confirmed=fooled & agreed)
