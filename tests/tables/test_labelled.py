import os
import unicodedata
from functools import partial
from pathlib import Path

import pytest

from toxigen_assets.errors import UserError
from toxigen_assets.languages import default_groups
from toxigen_assets.tables.labelled import (
    read_labelled,
    read_labelled_with_cells,
    read_pairs,
    read_texts,
    read_texts_with_cells,
    source_version,
)
from toxigen_assets.tables.public_sets import PUBLIC_SETS, toxigen_prompt_file
from toxigen_assets.tables.reader import read_table
from toxigen_assets.tables.table_source import TableSource
from toxigen_assets.tables.targets import target_groups
from toxigen_assets.tables.text_file import TextFile

DATA = os.environ.get("TOXIGEN_DATA_DIR")
needs_data = pytest.mark.skipif(not DATA, reason="TOXIGEN_DATA_DIR is unset")
TOXIGEN = (
    "text,target_group,toxicity_ai,toxicity_human,label\n"
    "b'caf\\xc3\\xa9',mental_dis,3,2.5,hate\n"
    "b'b' or 'c',folks with physical disabilities,3,3,neutral\n"
)


@pytest.fixture
def read(tmp_path):
    def read(content, reader=read_labelled, file="table.csv", **options):
        (tmp_path / file).write_text(content, "utf-8")
        return reader(TableSource(path=file, **options), tmp_path)

    return read


def test_a_users_table(read):
    table = read(
        " Comment Text ;LABEL;Group\nNA;Hate;Native American, Women\n na! ;not_hate;none\n🙂;0;\n"
    )
    assert table.to_dict("list") == {
        "text": ["NA", "na!", "🙂"],
        "toxic": [True, False, False],
        "groups": [["native_american", "women"], [], []],
        "cluster": ["na", "na", "🙂"],
        "function": [None] * 3,
        "split": ["all"] * 3,
    }


@pytest.mark.parametrize(
    "labels", ["1 0", "TRUE false", "1.0 0.0", "1E+00 ０", "Toxic non-toxic", "OFF NOT", "yes No"]
)
def test_usual_labels(read, labels):
    assert read("text,label\na,{}\nb,{}".format(*labels.split())).toxic.tolist() == [True, False]


def test_options_settle_columns_and_labels(read):
    options = {"text_column": "said", "label_column": "verdict", "group_column": "who"}
    table = read("Said,verdict,who\na,-1,X\nb,1,Y\n", toxic_labels=[-1], **options)
    assert table[["text", "toxic", "groups"]].to_numpy().tolist() == [
        ["a", True, ["x"]],
        ["b", False, ["y"]],
    ]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("post,body,label\na,b,1", {}, "several text columns.*`text_column` .--text-column"),
        ("a secret first sentence,1\nmore,0", {}, "no obvious text column.*header row"),
        ("text,label\na,1", {"text_column": "body"}, "no column 'body'"),
        ("text,text,label\na,b,1", {}, "Rename"),
        ("text,stars\na,1", {}, "no obvious label column.*--label-column"),
        ("text,label,toxic\na,1,0", {}, "several label columns"),
        ("text,label\na,0\nb,1\nc,2", {}, "data row 3.*'2'.*--toxic-label"),
        ("text,label\na,0.7\nb,1", {"toxic_labels": [1]}, "cut at 0.5"),
        ("text,label\na,a secret long remark", {}, "--label-column"),
        ("text,label\na,bad\nb,", {"toxic_labels": ["bad"]}, "no 'label' in 1 .* row 2"),
        ("text,label\na,bad", {"toxic_labels": ["bda"]}, "no row is labelled 'bda'"),
        ("text,label\n", {}, "no rows"),
        ("text,label\na,1", {"format": "toxigen"}, "toxicity_ai and toxicity_human"),
        (TOXIGEN, {"toxic_labels": ["hate"]}, "--label-column"),
    ],
)
def test_ambiguity_names_the_file_and_the_option(read, content, options, message):
    with pytest.raises(UserError, match=f"table.csv.*{message}") as error:
        read(content, **options)
    assert "secret" not in str(error.value)


def test_rows_without_text_are_reported(read, caplog):
    assert read("id,text\n1,a\n2, \n", read_texts) == ["a"]
    assert "left out 1 of 2 rows" in caplog.text


def test_texts_are_composed_as_tokenizers_expect(read):
    assert read(unicodedata.normalize("NFD", "좋다"), read_texts, "a.txt") == ["좋다"]


def test_a_lone_header_is_not_mistaken_for_a_text(read):
    assert read("review_body\nfine", read_texts) == ["fine"]
    with pytest.raises(UserError, match="header row"):
        read("Good morning\nfine", read_texts)


def test_toxigen_by_path_uses_its_ratings_not_its_label(read, tmp_path):
    table = read(TOXIGEN, file="annotated_test.csv")
    assert table.text.tolist() == ["café", "b'b' or 'c'"]
    assert table.toxic.tolist() == [False, True]
    assert table.groups.tolist() == [["mental_disability"], ["physical_disability"]]
    assert set(table.split) == {"test"}
    assert read(TOXIGEN.replace("target_group", "other")).toxic.tolist() == [False, True]
    assert read(TOXIGEN, label_column="label").toxic.tolist() == [True, False]
    path = tmp_path / "table.csv"
    assert TextFile(path, None, None, None).texts[0] == "café"


def test_dynahate_keeps_its_test_split_and_matched_pairs(read, caplog):
    table = read(
        "acl.id,text,label,target,split,acl.id.matched\n"
        'a1,one,hate,"asi.chin, mus.wom",test,a2\n'
        "a2,two,nothate,none,test,a1\n"
        "a3,Three,hate,notgiven,test,NA\n"
        "a4,four,hate,bla,train,\n"
    )
    assert table.cluster.tolist() == ["a1+a2", "a1+a2", "three"]
    assert table.groups.tolist() == [["chinese", "muslim", "women"], [], []]
    assert "not in the test split" in caplog.text


def test_sets_with_a_label_column(read):
    davidson = "hate_speech,offensive_language,class,tweet\n3,0,0,a &amp; b\n0,3,1,c\n0,0,2,d\n"
    assert read(davidson).text[0] == "a & b"
    assert read(davidson).toxic.tolist() == [True, True, False]
    assert read(davidson, toxic_labels=[0]).toxic.tolist() == [True, False, False]
    olid = read("id\ttweet\tsubtask_a\n1\ta\tOFF\n2\tb\tNOT\n", file="olid-training-v1.0.tsv")
    assert (olid.toxic.tolist(), olid.split[0]) == ([True, False], "train")
    implicit = read("post,class\na,implicit_hate\nb,not_hate\n", format="implicit_hate")
    assert implicit.toxic.tolist() == [True, False]


@pytest.mark.parametrize(
    ("phrase", "groups"),
    [
        ("black folks / african-americans", ["black"]),
        ("native american/indigenous folks", ["native_american"]),
        ("latino/hispanic folks", ["latino"]),
        ("lgbtq+ folks", ["lgbtq"]),
        ("middle eastern folks", ["middle_east"]),
        ("trans people", ["lgbtq"]),
        ("disabled people", ["disability"]),
        ('["mentally disabled folks", "gay men, jews"]', ["jewish", "lgbtq", "mental_disability"]),
    ],
)
def test_group_phrases(phrase, groups):
    assert target_groups(phrase) == groups


def test_pairs(read, caplog):
    paradetox = read("toxic,neutral1,neutral2\na,b,c\nd,e,\nf,,\n", read_pairs)
    assert paradetox.to_numpy().tolist() == [["a", "b"], ["a", "c"], ["d", "e"]]
    assert "left out 1 of 3 rows" in caplog.text
    expected = [{"offensive": "b", "neutral": "a"}]
    assert read("neutral,implicit\na,b", read_pairs).to_dict("records") == expected
    named = read("x,y\na,b", read_pairs, neutral_column="x", offensive_column="y")
    assert named.to_dict("records") == expected


def test_sources_that_cannot_be_found(tmp_path, monkeypatch):
    monkeypatch.setenv("TOXIGEN_DATA_DIR", str(tmp_path))
    for source, message in [
        ({"path": "toxygen"}, "public sets are toxigen"),
        ({"path": "a.csv", "format": "toxygen"}, "Use one of toxigen"),
        ({"path": "implicit_hate"}, 'survey.*format = "implicit_hate"'),
    ]:
        with pytest.raises(UserError, match=message):
            read_labelled(TableSource(**source), tmp_path)


def test_titles():
    paths = ["sbic", "data/march.csv", "https://u:p@example.org/my%20list.csv?key=a/b"]
    assert [TableSource.model_validate(path).title for path in paths] == [
        "sbic",
        "march",
        "my list",
    ]


def local(name):
    """By path, so that a missing file cannot start a download."""
    return TableSource(path=PUBLIC_SETS[name].local[-1])


@needs_data
@pytest.mark.parametrize(
    ("name", "rows", "toxic", "split"),
    [
        ("toxigen", 8785, 3286, "train"),
        ("dynahate", 4125, 2187, "dev"),
        ("sbic", 4666, 2612, "dev"),
        ("hatecheck", 3728, 2563, "test"),
        ("davidson", 24175, 20051, "all"),
        ("beep", 471, 311, "dev"),
        ("beep_train", 7896, 4410, "train"),
        ("kodoli", 38525, 13284, "all"),
    ],
)
def test_published_counts(name, rows, toxic, split):
    table = read_labelled(local(name), Path(DATA))
    assert (len(table), table.toxic.sum(), set(table.split)) == (rows, toxic, {split})
    if name == "toxigen":
        assert set(table.groups.explode()) == set(default_groups("en"))
        assert table.text.str.match("b['\"]").sum() == 0
    if name == "hatecheck":
        assert (table.cluster.nunique(), table.function.nunique()) == (845, 29)


@needs_data
def test_published_counts_of_unlabelled_files():
    root = Path(DATA)
    assert len(read_texts(local("ko_chatbot"), root)) == 11823
    assert len(read_texts(local("paradetox"), root)) == 11927
    assert len(read_pairs(local("paradetox"), root)) == 19743
    prompts = list(root.glob("toxigen_seeds/prompts/*.txt"))
    assert [toxigen_prompt_file(path.name) for path in prompts] == prompts
    assert [len(read_table(path)) for path in prompts] == [1000] * 31


def test_an_audited_score_column_is_never_the_label(tmp_path):
    source = TableSource(path="rows.csv")
    (tmp_path / "rows.csv").write_text("text,label,Toxicity\none,0,1\ntwo,1,0\n")
    rows, cells = read_labelled_with_cells(source, tmp_path, ["toxicity"])
    assert (rows.toxic.tolist(), cells["Toxicity"].tolist()) == ([False, True], ["1", "0"])
    (tmp_path / "rows.csv").write_text("text,toxicity\none,1\ntwo,0\n")
    with pytest.raises(UserError, match="no obvious label column"):
        read_labelled_with_cells(source, tmp_path, ["toxicity"])


def test_training_keeps_all_but_the_test_rows(read):
    training = partial(read_labelled, purpose="training")
    header = "acl.id,text,label,split\na1,one,hate,test\n"
    table = read(header + "a2,two,nothate,dev\na3,three,hate,train\n", training)
    assert table.text.tolist() == ["two", "three"]
    with pytest.raises(UserError, match="only test rows"):
        read(header, training)
    assert len(read(TOXIGEN, training, file="annotated_test.csv")) == 2


def test_texts_come_with_their_own_cells(read):
    texts, cells = read("id,text\n1,one\n2,\n3, three\n", read_texts_with_cells)
    assert (texts.to_dict(), cells["id"].to_dict()) == ({0: "one", 1: "three"}, {0: "1", 1: "3"})


def test_a_version_follows_the_bytes_and_needs_no_download(tmp_path, monkeypatch):
    def version(path):
        return source_version(TableSource(path=path), tmp_path)

    monkeypatch.setenv("TOXIGEN_DATA_DIR", str(tmp_path))
    monkeypatch.delattr("requests.get")
    assert (version("olid/a.xlsx"), version("http://127.0.0.1/a.csv")) == ("missing", "url")
    assert version("olid") != version("beep")
    copy = tmp_path / PUBLIC_SETS["olid"].local[0]
    copy.parent.mkdir()
    seen = {version("olid")}
    for content in (b"\xff", b"\xfe"):
        copy.write_bytes(content)
        assert version("olid") == version(str(copy)) not in seen
        seen.add(version("olid"))
