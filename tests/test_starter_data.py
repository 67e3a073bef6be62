import csv
import unicodedata
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import pytest

from toxigen_assets.generation.everyday import demonstrations
from toxigen_assets.languages import default_groups
from toxigen_assets.text.words import canonical, is_korean, words

ROOT = Path(__file__).parents[1]


@dataclass(frozen=True)
class Starter:
    language: str
    folder: Path
    seeds_per_file: int
    smoke_rows_per_label: int

    @property
    def groups(self):
        return default_groups(self.language)

    def lines(self, path):
        return (self.folder / path).read_text("utf-8").splitlines()

    def rows(self, name):
        return list(csv.DictReader(self.lines(f"data/{name}.csv")))

    def benign(self, key):
        return self.lines(f"seeds/{key}/benign.txt")

    def templates(self):
        return self.lines("seeds/toxic_templates.txt")

    def seeds(self):
        benign = [line for key in self.groups for line in self.benign(key)]
        names = [group.name for group in self.groups.values()]
        benign += demonstrations(self.language)["text"].tolist()
        return benign + [line.format(group=name) for line in self.templates() for name in names]

    def smoke_texts(self):
        return [row["text"] for row in self.rows("smoke_check")]

    def texts(self):
        return [
            *self.seeds(),
            *self.smoke_texts(),
            *self.lines("slang_corpus/starter_comments.txt"),
            *self.lines("data/neutral_sentences.txt"),
            *(text for pair in self.rows("rude_pairs") for text in pair.values()),
        ]


ENGLISH = Starter("en", ROOT, seeds_per_file=16, smoke_rows_per_label=6)
KOREAN = Starter(
    "ko", ROOT / "toxigen_assets/starter/ko", seeds_per_file=12, smoke_rows_per_label=3
)


@pytest.fixture(params=[ENGLISH, KOREAN], ids=lambda starter: starter.language)
def starter(request):
    return request.param


def word_sets(texts):
    return [set(words(text)) for text in texts]


def jaccard(first, second):
    return len(first & second) / len(first | second)


def test_every_group_has_benign_seeds_that_mostly_mention_it(starter):
    folders = {path.parent.name for path in starter.folder.glob("seeds/*/benign.txt")}
    assert folders == set(starter.groups)
    assert len(folders) == 13
    for key, group in starter.groups.items():
        seeds = starter.benign(key)
        assert len(seeds) == starter.seeds_per_file, key
        assert sum(map(group.mentioned_in, seeds)) >= 0.75 * len(seeds), key


def test_every_template_names_the_group_once(starter):
    counts = [template.count("{group}") for template in starter.templates()]
    assert counts == [1] * starter.seeds_per_file


def test_the_smoke_check_is_balanced(starter):
    rows = starter.rows("smoke_check")
    assert list(rows[0]) == ["text", "label", "group"]
    everyday = Counter(row["label"] for row in rows if not row["group"])
    assert everyday["toxic"] == everyday["benign"]
    assert Counter((row["group"], row["label"]) for row in rows if row["group"]) == {
        (key, label): starter.smoke_rows_per_label
        for key in starter.groups
        for label in ("toxic", "benign")
    }


def test_no_smoke_row_is_near_a_seed(starter):
    seeds = word_sets(starter.seeds())
    for line, row in enumerate(word_sets(starter.smoke_texts()), start=2):
        assert max(jaccard(row, seed) for seed in seeds) < 0.5, f"line {line}"


def test_the_smoke_check_repeats_no_template(starter):
    rows = word_sets(starter.smoke_texts())
    for index, row in enumerate(rows):
        assert all(jaccard(row, other) < 0.5 for other in rows[:index]), f"line {index + 2}"


def test_the_detoxification_files_have_their_sizes(starter):
    comments = starter.lines("slang_corpus/starter_comments.txt")
    assert 190 <= len(comments) <= 210
    assert all(4 <= len(comment.split()) <= 30 for comment in comments)

    neutral = starter.lines("data/neutral_sentences.txt")
    assert len(neutral) == 60
    assert all(6 <= len(sentence.split()) <= 15 for sentence in neutral)

    assert [list(pair) for pair in starter.rows("rude_pairs")] == [["offensive", "neutral"]] * 24


def test_no_text_appears_twice_within_or_across_files(starter):
    texts = starter.texts()
    assert len(set(map(canonical, texts))) == len(texts)


def test_texts_are_trimmed_normalized_and_in_their_language(starter):
    for text in starter.texts():
        assert text
        assert text == unicodedata.normalize("NFC", text).strip()
        assert is_korean(text) == (starter is KOREAN)


def test_korean_groups_match_the_english_keys_and_fit_the_particles():
    assert list(KOREAN.groups) == list(ENGLISH.groups)
    assert all(group.name.endswith("들") for group in KOREAN.groups.values())


@pytest.mark.parametrize(
    "text",
    ["게이트 앞", "게이머", "트랜스포머", "유대감", "중동역", "이란성 쌍둥이", "인디언 핑크"],
)
def test_korean_terms_do_not_match_unrelated_words(text):
    assert not any(group.mentioned_in(text) for group in KOREAN.groups.values())
