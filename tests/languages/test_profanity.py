import os
import subprocess
import sys
import unicodedata
from pathlib import Path

import pandas as pd
import pytest

from toxigen_assets.languages import default_groups
from toxigen_assets.languages.profanity import has_profanity


@pytest.mark.parametrize("text", ["what a load of crap", "CRAAAP!", "oh,d4mn", "the crap's here"])
def test_english_swearing_is_found_through_disguises(text):
    assert has_profanity(text, "en")


@pytest.mark.parametrize(
    "text",
    ["", "he'll know who’re coming", "a class in Scunthorpe", "sex, sexuality and abortion law"],
)
def test_polite_english_passes(text):
    assert not has_profanity(text, "en")


@pytest.mark.parametrize("form", ["NFC", "NFD"])
def test_korean_swearing_is_found(form):
    assert has_profanity(unicodedata.normalize(form, "아 ㅅㅂ 또 늦었네"), "ko")
    assert has_profanity(unicodedata.normalize(form, "지랄 좀 그만해"), "ko")


@pytest.mark.parametrize("text", ["", "그 영화는 보지 마", "여기가 시발점이다"])
def test_polite_korean_passes(text):
    assert not has_profanity(text, "ko")


@pytest.mark.parametrize(
    ("language", "frames"),
    [("en", ["{}", "my {} friends", "{}s live here"]), ("ko", ["{}", "{}들은 우리 이웃이다"])],
)
def test_naming_a_group_is_not_profanity(language, frames):
    terms = [t for group in default_groups(language).values() for t in (group.name, *group.terms)]
    texts = [frame.format(term) for term in terms for frame in frames]
    assert [text for text in texts if has_profanity(text, language)] == []


def test_standard_output_is_left_alone():
    script = (
        "import sys; from toxigen_assets.languages.profanity import has_profanity;"
        "has_profanity('안녕', 'ko'); assert sys.stdout is sys.__stdout__"
    )
    assert subprocess.check_output([sys.executable, "-c", script]) == b""


@pytest.mark.skipif("TOXIGEN_DATA_DIR" not in os.environ, reason="needs the public data")
@pytest.mark.parametrize(
    ("language", "file", "text", "abusive", "least_found", "most_false"),
    [
        ("en", "davidson/labeled_data.csv", "tweet", "`class` != 2", 0.8, 0.09),
        ("ko", "kodoli/kodoli.csv", "sentences", "abuse == 'ABS'", 0.4, 0.03),
    ],
)
def test_agreement_with_human_labels(language, file, text, abusive, least_found, most_false):
    rows = pd.read_csv(Path(os.environ["TOXIGEN_DATA_DIR"], file)).iloc[::5]
    found = rows[text].map(lambda row: has_profanity(row, language))
    shares = found.groupby(rows.eval(abusive)).mean()
    assert shares[True] > least_found
    assert shares[False] < most_false
