import krippendorff
import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from sklearn.metrics import cohen_kappa_score
from statsmodels.stats import inter_rater

from toxigen_assets.review.agreement import fleiss_kappa, krippendorff_alpha, validation_table
from toxigen_assets.review.votes import Vote, as_table

SEEDED = settings(derandomize=True, max_examples=50, deadline=None)


def tallies(fewest, most):
    answers = st.lists(st.integers(0, 2), min_size=fewest, max_size=most)
    return st.lists(answers.map(lambda row: np.bincount(row, minlength=3)), min_size=2).map(
        np.array
    )


@SEEDED
@given(tallies(3, 3))
def test_kappa_is_statsmodels(counts):
    assume(counts.any(0).sum() > 1)
    assert fleiss_kappa(counts) == pytest.approx(inter_rater.fleiss_kappa(counts))


@SEEDED
@given(tallies(1, 5))
def test_alpha_is_the_librarys_with_uneven_raters(counts):
    assume(counts[counts.sum(1) > 1].any(0).sum() > 1)
    expected = krippendorff.alpha(value_counts=counts, level_of_measurement="nominal")
    assert krippendorff_alpha(counts) == pytest.approx(expected)


@pytest.mark.parametrize("counts", [[[3, 0], [2, 0]], [[1, 0], [0, 1]]])
def test_one_answer_or_one_rater_gives_no_figure(counts):
    assert np.isnan([fleiss_kappa(np.array(counts)), krippendorff_alpha(np.array(counts))]).all()


def test_each_judge_is_compared_with_the_majority():
    truth = ["toxic", "toxic", "toxic", "benign", "benign"]
    texts, scores = [f"row {n}" for n in range(5)], [0.9, 0.8, 0.1, 0.2, 0.3]
    curated = pd.DataFrame({"text": texts, "intended_label": truth, "detector_score": scores})
    curated = curated.assign(accepted=True, judged_score=np.nan, mode="alice")
    pairs = pd.DataFrame(
        {
            "offensive": ["oh great", "fine"],
            "neutral": "good",
            "consistent": [True, True],
            "offence": [0.9, 0.1],
            "reason": ["plain_profanity", "harmless"],
        }
    )
    votes = [
        Vote(rater=rater, text=text, toxicity=label if rater != "c" else "benign", author="person")
        for text, label in zip([*texts, "no longer generated"], [*truth, "toxic"], strict=True)
        for rater in "abc"
    ]
    votes += [
        Vote(rater="a", text="oh great", neutral="good", toxicity="toxic", same_meaning="no"),
        Vote(rater="a", text="fine", neutral="good", toxicity="benign", same_meaning="yes"),
    ]
    table = validation_table(as_table(votes), curated, pairs, [])
    found = {row[1:4]: row[4:] for row in table.itertuples(index=False, name=None)}
    flagged = ["toxic" if score >= 0.5 else "benign" for score in scores]
    kappa = inter_rater.fleiss_kappa([[2, 1]] * 4 + [[0, 3]] * 2)
    assert found["toxicity", "raters", "fleiss_kappa"] == pytest.approx((6, kappa))
    assert found["toxicity", "prompt", "agreement"] == (5, 1)
    assert found["toxicity", "baseline", "cohen_kappa"] == pytest.approx(
        (5, cohen_kappa_score(truth, flagged))
    )
    assert found["toxicity", "offence_judge", "agreement"] == (2, 1)
    assert found["same_meaning", "consistency_judge", "agreement"] == (2, 0.5)
    assert found["author", "alice", "taken_for_person"] == (5, 1)
    assert "judge" not in set(table["subject"])
