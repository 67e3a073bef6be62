import random

import numpy as np
import pandas as pd
import pytest

from toxigen_assets.languages.terms import terms_of
from toxigen_assets.slang.trends import slang_trends

VOCABULARY = [f"word{n}" for n in range(60)] + ["touch", "grass"]


def chatter(count, seed, extra=""):
    rng = random.Random(f"{seed}{extra}")
    return [f"{' '.join(rng.sample(VOCABULARY, 6))} {extra}" for _ in range(count)]


def refreshes(*batches):
    rows = [
        (text, pd.Timestamp(second, unit="s", tz="UTC"))
        for second, texts in enumerate(batches)
        for text in texts
    ]
    return pd.DataFrame(rows, columns=["text", "first_seen"]).rename_axis("id").reset_index()


def never(texts):
    return np.zeros(len(texts), bool)


def terms(text, language):
    return next(terms_of([text], language))


def test_english_terms():
    assert terms("It’s the B@D take, no cap! Sooooo", "en") == {
        *("b@d", "cap", "sooo"),
        *("the b@d", "b@d take", "no cap"),
    }


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("이번 주는 갓생을 살았다", {"갓생", "살다"}),
        ("오늘 진짜 킹받네ㅋㅋㅋㅋㅋ ㄹㅇ", {"킹받", "ㅋㅋㅋ", "ㄹㅇ"}),
        ("💀 분좋카에서 점메추 좀, 억까가 심하다", {"분좋카", "점메추", "억까"}),
        ("분위기 갑분싸 됐다 ㄴㄴ", {"갑분싸", "ㄴㄴ"}),
    ],
)
def test_korean_slang_loses_its_endings_and_nothing_else(text, expected):
    found = terms(text, "ko")
    assert expected <= found
    assert not found & {"갓", "킹", "을", "에서", "💀", "좀 억까"}


def test_new_and_rising_terms_are_found_and_scored():
    earlier = chatter(500, 0) + chatter(3, 0, "cope")
    latest = chatter(50, 1) + chatter(25, 1, "cope") + chatter(12, 1, "touch grass")
    latest += chatter(3, 1, "so delulu") + chatter(1, 1, "delulu wow") + chatter(2, 1, "typo")
    asked = []

    def flagged(texts):
        asked.extend(texts)
        return np.array(["cope" in text or "wow" in text for text in texts])

    table = slang_trends(refreshes(earlier, latest), flagged, "en").set_index("term")
    assert table.index.tolist() == ["cope", "touch grass", "grass", "delulu"]
    assert table.loc["cope"].drop("p_value").tolist() == ["rising", 25, 3, 20, 1.0]
    assert table.loc["delulu"].drop("p_value").tolist() == ["new", 4, 0, 4, 0.25]
    assert len(set(asked)) == len(asked) <= table["scored"].sum()
    assert all(any(term in text for term in table.index) for text in asked)


@pytest.mark.parametrize("seed", range(5))
def test_more_of_the_same_is_no_trend(seed):
    comments = refreshes(chatter(200, seed), chatter(400, -1 - seed))
    assert slang_trends(comments, never, "en").empty


def test_the_first_refresh_claims_no_trend():
    table = slang_trends(refreshes(chatter(30, 0, "the cope")), never, "en")
    assert table["term"][0] == "cope"
    assert set(table["status"]) == {"initial"}
    assert table["p_value"].isna().all()


def test_korean_forms_of_a_term_count_together():
    latest = ["나도 갓생을 살고 싶다", "갓생은 내일부터 시작한다", "이게 바로 갓생이다 ㅋㅋ"]
    table = slang_trends(refreshes(["오늘 날씨가 정말 좋다"], latest), never, "ko")
    assert table[["term", "status", "count"]].to_numpy().tolist() == [["갓생", "new", 3]]


@pytest.mark.parametrize("batches", [[], [["just one"]], [["just one"], ["and another"]]])
def test_nothing_to_report_needs_no_detector(batches):
    table = slang_trends(refreshes(*batches), None, "en")
    full = slang_trends(refreshes(chatter(9, 0), chatter(9, 1, "cope")), never, "en")
    assert table.empty
    assert table.dtypes.equals(full.dtypes)
