import csv
import io
import json

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl import Workbook

from toxigen_assets.errors import UserError
from toxigen_assets.tables import limits, reader
from toxigen_assets.tables.reader import read_table

ROWS = [["007", "NA"], ["2", "null"], ["3", 'Well, "fine"; ok'], ["4", "two\nlines 좋다"]]
CLEAN = 'id,text\n007,NA\n2,null\n3,"Well, ""fine""; ok"\n4,"two\nlines 좋다"\n'
RECORDS = [{"id": number, "text": text} for number, text in ROWS]
COLUMNS = pd.DataFrame(RECORDS)
seeded = settings(derandomize=True, deadline=None, max_examples=60, database=None)


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tables")

    def read(name, content, **options):
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        table = read_table(folder / name, **options)
        return [list(table.columns), *table.to_numpy().tolist()]

    return read


def delimited(rows, **dialect):
    out = io.StringIO()
    csv.writer(out, **dialect).writerows(rows)
    return out.getvalue()


def workbook(**sheets):
    book, out = Workbook(write_only=True), io.BytesIO()
    for name, rows in sheets.items():
        page = book.create_sheet(name)
        for row in rows:
            page.append(row)
    book.save(out)
    return out.getvalue()


SAME_TABLE = {
    "clean.csv": CLEAN,
    "marked.CSV": "\ufeff" + CLEAN,
    "semicolons.csv": "sep=;\r\n" + delimited([["id", "text"], *ROWS], delimiter=";"),
    "title.csv": "Export, March\n\n" + CLEAN,
    "familiar_title.csv": "Comments\n" + CLEAN,
    "empty_rows.csv": "\n" + CLEAN.replace("\n2", "\n,\n\n2") + ",\n",
    "empty_columns.csv": delimited([["", *row, ""] for row in [["id", "text"], *ROWS]]),
    "padded.csv": 'id, text\n007, NA\n2, null\n3, "Well, ""fine""; ok"\n4, "two\nlines 좋다"',
    "tabs.tsv": delimited([["id", "text"], *ROWS], delimiter="\t"),
    "tabs.txt": delimited([["id", "text"], *ROWS], delimiter="\t"),
    "lines.jsonl": "\n\n".join(map(json.dumps, RECORDS)),
    "records.json": json.dumps(RECORDS, indent=2),
    "wrapped.json": json.dumps({"message": "ok", "errors": [], "data": RECORDS}),
    "pandas.json": COLUMNS.to_json(),
    "columns.json": json.dumps(COLUMNS.to_dict("list")),
    "table.parquet": COLUMNS.to_parquet(),
    "book.xlsx": workbook(Notes=[["Read this"]], Data=[["Export"], [], ["id", "text"], *ROWS]),
}


@pytest.mark.parametrize("name", SAME_TABLE)
def test_files_as_people_save_them_give_the_same_table(read, name):
    assert read(name, SAME_TABLE[name]) == [["id", "text"], *ROWS]


@seeded
@given(
    rows=st.lists(st.tuples(st.text(" ,;|\t\r\n\"'=0aé좋"), st.text(" ,;0a")), max_size=8),
    separator=st.sampled_from(",;|"),
    title=st.sampled_from(["", "Weekly export\r\n", "\ufeff\r\n"]),
)
def test_any_cells_come_back_as_written(read, rows, separator, title):
    table = [["Text", " note ", "id"], *([*row, str(n)] for n, row in enumerate(rows))]
    assert read("any.csv", title + delimited(table, delimiter=separator))[1:] == table[1:]


@seeded
@given(
    content=st.text('{}[]",:;\t\n\r\0 1a', max_size=30) | st.binary(max_size=30),
    suffix=st.sampled_from(reader.SUFFIXES),
)
def test_any_bytes_give_strings_or_a_message(read, content, suffix):
    try:
        assert all(isinstance(cell, str) for row in read(f"junk{suffix}", content) for cell in row)
    except UserError as error:
        assert f"junk{suffix}" in str(error)


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("a.txt", "text\r\n\r\nNA\u2028x\n", [["text"], ["text"], ["NA\u2028x"]]),
        ("a.csv", "text\nWell, yes\nNo, thanks\n", [["text"], ["Well, yes"], ["No, thanks"]]),
        ("a.csv", ",Text ,x,x\n0,a\n", [["", "Text ", "x", "x"], ["0", "a", "", ""]]),
        ("a.csv", "kind,said\npost,a\n", [["kind", "said"], ["post", "a"]]),
        ("a.csv", "a b,c\npost,a\npost,b\n", [["a b", "c"], ["post", "a"], ["post", "b"]]),
        ("a.tsv", 'text\tn\n"Hi" she said\t1\n', [["text", "n"], ['"Hi" she said', "1"]]),
        ("a.tsv", 'text\tn\n"a\t1\nb"\t2\n', [["text", "n"], ['"a', "1"], ['b"', "2"]]),
        ("a.json", '["a", "\\ud83d"]', [["text"], ["a"], ["\ufffd"]]),
        ("a.json", '{"body": "a", "tags": ["b"]}', [["body", "tags"], ["a", '["b"]']]),
        ("a.jsonl", '{"a": 1, "b": null}\n{"b": true}', [["a", "b"], ["1", ""], ["", "true"]]),
        ("a.xlsx", workbook(S=[["text", 1], ["=) hi", 0]]), [["text", "1"], ["=) hi", "0"]]),
        ("a.csv", "", [["text"]]),
    ],
    ids=lambda value: value if isinstance(value, str) and value.startswith("a.") else "",
)
def test_awkward_files(read, name, content, expected):
    assert read(name, content) == expected


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "text\nsecret é".encode("cp1252"), "not UTF-8.*--encoding"),
        ("a.csv", "text\nsecret".encode("utf-16-le"), "not UTF-8.*--encoding"),
        ("a.csv", "text,label\nok,0\nsecret, more,1\n", "line 3: 3 cells"),
        ("a.csv", 'text,label\n"secret,1\nok,0\n', "line 2: a quoted cell"),
        ("a.csv", "id,text\n1," + "x" * 1_000_001, "line 2: .*limit"),
        ("a.txt", "ok\n" + "x" * 1_000_001, "row 2 is over the limit"),
        ("a.jsonl", '{"text": "ok"}\n{"text": "secret', "line 2"),
        ("a.json", "[" * 100_000, "too deep"),
        ("a.json", '{"a": [{"text": "x"}], "b": [{"text": "y"}]}', "one list of records"),
        ("a.parquet", COLUMNS.to_parquet()[:-9], "damaged"),
        ("a.xlsx", workbook(A=[["text"]], B=[["text"]]), "'A', 'B'.*--sheet"),
        ("a.pkl", "secret", "not a table"),
    ],
    ids=lambda value: value if isinstance(value, str) and value.startswith("a.") else "",
)
def test_refusals_name_the_file_and_the_cause_but_no_text(read, name, content, message):
    with pytest.raises(UserError, match=f"{name}.*{message}") as error:
        read(name, content)
    assert "secret" not in str(error.value)


def test_options_settle_encoding_and_sheet(read):
    assert read("k.csv", "text\n좋다".encode("cp949"), encoding="cp949")[1] == ["좋다"]
    assert read("b.xlsx", workbook(A=[["text"]], B=[["text"], ["b"]]), sheet="b")[1] == ["b"]
    with pytest.raises(UserError, match="not an encoding"):
        read("k.csv", "text", encoding="korean-ish")


def test_a_skipped_title_is_reported(read, caplog):
    read("t.csv", "Export\n" + CLEAN)
    assert "above the header on line 2" in caplog.text


@pytest.mark.parametrize("name", ["big.csv", "big.xlsx", "big.parquet"])
def test_the_size_limit_counts_unpacked_bytes(read, monkeypatch, name):
    texts = [f"{n}" + "x" * 30_000 for n in range(9)]
    content = {
        "big.csv": "\n".join(texts),
        "big.xlsx": workbook(A=[texts]),
        "big.parquet": pd.DataFrame({"text": texts}).to_parquet(),
    }
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 100_000)
    with pytest.raises(UserError, match="more than the limit"):
        read(name, content[name])


@pytest.mark.parametrize(("suffix", "separator"), [(".csv", ","), (".tsv", "\t")])
def test_headings_that_span_columns_are_not_the_header(tmp_path, suffix, separator):
    path = tmp_path / f"rows{suffix}"
    path.write_text("Details,,Values\nid,text,label\n1,hello,0\n".replace(",", separator))
    assert reader.read_table(path).columns.tolist() == ["id", "text", "label"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", b"Comments,March 2026\ntext,label\none,0\ntwo,1\n"),
        ("a.csv", b"Source,Forum\ntext,label\none,0\ntwo,1\n"),
        ("a.csv", "text\tlabel\none\t0\ntwo\t1\n".encode("utf-16")),
        ("a.json", b'{"text":["one","two"],"meta":[{"body":"x"},{"body":"y"}]}'),
    ],
)
def test_the_texts_are_found_beside_what_looks_like_them(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    assert read_table(tmp_path / name)["text"].tolist() == ["one", "two"]


def test_a_post_beside_its_replies_is_not_dropped(tmp_path):
    (tmp_path / "a.json").write_text('{"text":"post","replies":[{"text":"reply"}]}')
    with pytest.raises(UserError, match="not one list"):
        read_table(tmp_path / "a.json")
