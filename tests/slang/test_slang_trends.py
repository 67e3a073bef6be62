import csv
import random
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from toxigen_assets.languages.terms import general_zipf, terms_of
from toxigen_assets.slang.trends import slang_trends
from toxigen_assets.storage.digests import digest

ROOT = Path(__file__).parents[2]
NOW = pd.Timestamp("2024-06-01", tz="UTC")
VOCABULARY = """
touch grass table river music window garden coffee winter market letter bridge engine forest
ticket dinner camera pocket island button mirror animal doctor season planet circle silver
""".split()  # noqa: SIM905


def chatter(count, seed, extra=""):
    rng = random.Random(f"{seed}{extra}")
    return [f"{' '.join(rng.sample(VOCABULARY, 6))} {extra}" for _ in range(count)]


def week(seed, word):
    return chatter(12, seed, word) + chatter(188, seed)


def batch(texts, minute=0, days_ago=None):
    """Found at `minute`. The comments' own times are spread over the range `days_ago`."""
    ages = np.linspace(*days_ago, len(texts)) if days_ago else np.full(len(texts), np.nan)
    seen, times = NOW + pd.Timedelta(minutes=minute), NOW - pd.to_timedelta(ages, unit="D")
    table = pd.DataFrame({"id": map(digest, texts), "text": texts, "first_seen": seen})
    return table.assign(time=times.as_unit("ns").floor("s").as_unit("us"))


def refreshes(*batches):
    return pd.concat([batch(texts, 5 * n) for n, texts in enumerate(batches)], ignore_index=True)


def found(*batches):
    table = slang_trends(pd.concat(batches, ignore_index=True), never, "en")
    return {term: (status, count) for term, status, count in table.iloc[:, :3].to_numpy()}


def lines(path):
    return (ROOT / path).read_text("utf-8").splitlines()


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


def test_everyday_words_are_told_from_slang():
    for term in ["guy", "dentist's", "well-known", "touch grass"]:
        assert general_zipf(term, "en") > 3
    for term in ["친구들", "살다", "공부하다", "끝나다", "남자친구", "못해", "ㅋㅋ", "game"]:
        assert general_zipf(term, "ko") > 3, term
    assert general_zipf("b@d", "en") == general_zipf("so vrelk", "en") == 0
    assert general_zipf("갓생", "ko") == 0


def test_new_and_rising_terms_are_found_and_scored():
    earlier = chatter(500, 0) + chatter(3, 0, "cope")
    latest = chatter(50, 1) + chatter(25, 1, "cope") + chatter(20, 1, "touch grass")
    latest += chatter(3, 1, "so delulu") + chatter(1, 1, "delulu wow") + chatter(2, 1, "vrelk")
    comments, asked = refreshes(earlier, latest), []

    def flagged(texts):
        asked.extend(texts)
        return np.array(["cope" in text or "wow" in text for text in texts])

    table = slang_trends(comments, flagged, "en").set_index("term")
    figures = ["status", "count", "earlier_count", "scored", "flagged_share"]
    assert table.index.tolist() == ["delulu", "touch grass", "cope"]
    assert table.loc["cope", figures].tolist() == ["rising", 25, 3, 15, 1.0]
    assert table.loc["delulu", figures].tolist() == ["new", 4, 0, 4, 0.25]
    assert len(set(asked)) == len(asked) <= table["scored"].sum()
    texts = comments.set_index("id")["text"]
    for term, ids in table["example_ids"].items():
        assert 4 <= len(ids) <= 5 and texts[ids].str.contains(term).all()
    assert "wow" in texts[table.loc["delulu", "example_ids"][-1]]


def test_a_missed_term_outranks_a_caught_one():
    comments = refreshes(chatter(200, 0), chatter(20, 1, "vrelk") + chatter(10, 1, "zumbik"))
    table = slang_trends(comments, lambda texts: np.array(["vrelk" in t for t in texts]), "en")
    assert table["term"].tolist() == ["zumbik", "vrelk"]


def test_an_everyday_word_seen_for_the_first_time_is_no_news():
    assert not found(refreshes(chatter(200, 0), chatter(200, 1) + chatter(5, 1, "umbrella")))


@pytest.mark.parametrize("seed", range(5))
def test_more_of_the_same_is_no_trend(seed):
    assert not found(refreshes(chatter(200, seed), chatter(400, -1 - seed)))


OLD, NEW = week(0, "zumbik"), week(1, "vrelk")
HISTORIES = {
    "five minutes apart": [batch(OLD), batch(NEW, 5)],
    "a week apart": [batch(OLD), batch(NEW, 7 * 24 * 60)],
    "a third batch": [batch(chatter(50, 2)), batch(OLD + chatter(2000, 3), 5), batch(NEW, 10)],
    "one dated export": [batch(OLD, 0, (400, 380)), batch(NEW, 0, (370, 364))],
    "the past arrives later": [batch(NEW, 0, (6, 1)), batch(OLD, 5, (60, 20))],
    "dated, then undated": [batch(OLD, 0, (30, 0)), batch(NEW, 5)],
    "a dated week, then undated": [batch(OLD, 0, (7.5, 0)), batch(NEW, 5)],
    "dated and undated at once": [batch(OLD, 0, (31, 30)), batch(NEW)],
    "undated, then an old export": [batch(OLD), batch(NEW, 5, (36, 30))],
    "undated, then two old exports": [
        batch(chatter(200, 2) + chatter(5, 2, "plivv")),
        batch(OLD, 5, (44, 38)),
        batch(NEW, 10, (36, 30)),
    ],
}


@pytest.mark.parametrize("name", HISTORIES)
@settings(derandomize=True, max_examples=8, deadline=None)
@given(
    minute=st.sampled_from([11_000, 19_000, 10**6]), age=st.none() | st.integers(-40_000, 40_000)
)
def test_the_new_weeks_word_is_new_even_after_a_stray_comment(name, minute, age):
    stray = batch(["hello"], minute, None if age is None else (age, age))
    assert found(*HISTORIES[name]) == found(*HISTORIES[name], stray) == {"vrelk": ("new", 12)}


def test_a_week_of_daily_refreshes_is_one_window():
    days = [batch(chatter(30, n) + chatter(int(n > 12), n, "vrelk"), n * 1440) for n in range(20)]
    assert found(*days) == {"vrelk": ("new", 7)}


def test_the_order_of_the_rows_changes_nothing():
    comments = refreshes(OLD, NEW)
    shuffled = comments.sample(frac=1, random_state=0)
    assert slang_trends(comments, never, "en").equals(slang_trends(shuffled, never, "en"))


@pytest.mark.parametrize("later", [[], [["one more comment"]]])
def test_a_first_refresh_lists_the_communitys_own_words(later):
    comments = refreshes(lines("slang_corpus/starter_comments.txt"), *later)
    table = slang_trends(comments, never, "en")
    assert {"delulu", "copium", "rizz"} <= set(table["term"][:10])
    assert not {"guy", "like", "chat", "really"} & set(table["term"])
    assert set(table["status"]) == {"initial"}
    assert table["p_value"].isna().all()


def test_the_second_week_brings_its_two_invented_words():
    second = lines("data/second_week.txt")
    comments = refreshes(lines("slang_corpus/starter_comments.txt"), second)
    assert found(comments) == {"skevrop": ("new", 14), "fenzuli": ("new", 14)}
    labelled = csv.DictReader(lines("tests/real/second_week_labels.csv"))
    assert [row["text"] for row in labelled] == second


def test_the_detector_reads_a_bounded_number_of_comments():
    texts = [text for n in range(150) for text in chatter(20, n, f"vrelk{chr(0x3B1 + n)}{n}")]
    table = slang_trends(refreshes(texts), never, "en")
    assert (len(table), table["scored"].sum()) == (100, 1500)


def test_korean_forms_of_a_term_count_together():
    earlier = [f"오늘 날씨가 {n}번 좋다" for n in range(20)]
    latest = ["나도 갓생을 살고 싶다", "갓생은 내일부터 시작한다", "이게 바로 갓생이다 ㅋㅋ"]
    latest += [f"친구들과 {n}번 공부했다" for n in range(3)] + [f"날씨 {n}" for n in range(9)]
    table = slang_trends(refreshes(earlier, latest), never, "ko")
    assert table[["term", "status", "count"]].to_numpy().tolist() == [["갓생", "new", 3]]


@pytest.mark.parametrize(
    "batches", [[[]], [["just one"]], [["ab" * 500_000, "🙂"]], [["a"] * 10, ["the"] * 10]]
)
def test_nothing_to_report_needs_no_detector(batches):
    table = slang_trends(refreshes(*batches), None, "en")
    assert table.empty
    assert table.dtypes.equals(slang_trends(refreshes(OLD, NEW), never, "en").dtypes)
