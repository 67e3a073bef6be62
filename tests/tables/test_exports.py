"""Files as sites and tools export them."""

import bz2
import csv
import gzip
import io
import json
import lzma
import tracemalloc
import zipfile

import pandas as pd
import pyarrow as pa
import pytest

from toxigen_assets.errors import UserError
from toxigen_assets.tables import json_records, limits, rows
from toxigen_assets.tables.labelled import (
    read_labelled,
    read_texts,
    read_texts_with_cells,
    stream_texts_with_cells,
)
from toxigen_assets.tables.spreadsheets import write_csv
from toxigen_assets.tables.table_source import TableSource
from toxigen_assets.tables.text_lines import zstd

TEXTS = ["good game", "well played, all"]


@pytest.fixture
def read(tmp_path):
    def read(name, content, reader=read_texts, **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return reader(TableSource(path=name, **options), tmp_path)

    return read


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def as_csv(**columns):
    return pd.DataFrame(columns).to_csv(index=False)


def zipped(content):
    with zipfile.ZipFile(out := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("inner.csv", content)
    return out.getvalue()


def wide_window(content):
    packer = zstd.ZstdCompressor(options={zstd.CompressionParameter.window_log: 28})
    return packer.compress(content) + packer.flush()


PACKERS = {
    "gz": gzip.compress,
    "bz2": bz2.compress,
    "xz": lzma.compress,
    "zst": wide_window,
    "zip": zipped,
}
NESTED = [{"id": 1, "message": {"body": text, "by": {"name": "Kim"}}} for text in TEXTS]
RUNS = ["well ", {"type": "bold", "text": "played"}, ", all"]
LISTING = {
    "kind": "Listing",
    "data": {"children": [{"kind": "t1", "data": {"body": text}} for text in TEXTS]},
}
PIECES = ['{"text":"good game"}', '{"text":"well played"},{"text":", all","bold":true}']
EXPORTS = {
    "nested.jsonl": (lines(NESTED), None),
    "named.jsonl": (lines(NESTED), "Message.body"),
    "nested.parquet": (pd.DataFrame(NESTED).to_parquet(), None),
    "runs.json": (json.dumps({"messages": [{"text": TEXTS[0]}, {"text": RUNS}]}), None),
    "listing.json": (json.dumps(LISTING), "data.body"),
    "turns.jsonl": (lines({"turns": [{"say": "x"}, {"say": t}]} for t in TEXTS), "turns.1.say"),
    "pieces.csv": (as_csv(id=1, comment=PIECES), None),
    "dotted.csv": (as_csv(**{"a": "x", "a.b": TEXTS}), "a.b"),
    "unicode.txt": ("By\tSaid\r\nKim\tgood game\r\nAl\twell played, all".encode("utf-16"), "Said"),
    "lone.txt": ("Said\ngood game\nwell played, all", "Said"),
}


@pytest.mark.parametrize("name", EXPORTS)
def test_the_text_is_read_and_nothing_around_it(read, name):
    content, column = EXPORTS[name]
    assert read(name, content, text_column=column) == TEXTS


def test_a_comment_that_is_written_as_json_hides_nothing(read):
    texts = [*TEXTS, '{"text": "hello", "aside": "you fool"}']
    assert read("a.csv", as_csv(text=texts)) == texts
    assert read("a.txt", "[1]") == ["[1]"]


def test_any_column_can_be_a_path(read):
    records = [{"text": "a", "m": {"bad": n, "who": [{"n": "X"}, {"n": "Y"}]}} for n in (1, 0)]
    options = {"label_column": "m.bad", "group_column": "m.who.n"}
    table = read("a.jsonl", lines(records), read_labelled, **options)
    assert (table.toxic.tolist(), table.groups[0]) == ([True, False], ["x", "y"])


@pytest.mark.parametrize(
    ("name", "content", "column", "message"),
    [
        ("a.json", json.dumps(LISTING), None, "--text-column.*'data.body'"),
        ("a.jsonl", lines(NESTED), "message.bdy", "nothing at 'message.bdy'.*'message.body'"),
        ("a.csv", "id,text\n1,a", "text.body", "nothing at 'text.body'"),
        ("a.jsonl", lines([{"comments": [{"text": "a"}, {"text": "b"}]}]), None, "holds JSON"),
        ("a.txt", "By\tSaid\nKim\tgood game\n", None, "'By', 'Said'.*--text-column"),
        ("a.jsonl", lines({f"key{n}": "a"} for n in range(1001)), None, "different keys"),
    ],
    ids=range(6),
)
def test_what_cannot_be_read_as_texts_is_refused(read, name, content, column, message):
    with pytest.raises(UserError, match=message):
        read(name, content, text_column=column)


@pytest.mark.parametrize("suffix", PACKERS)
def test_compressed_files(read, monkeypatch, suffix):
    name, pack = f"a.csv.{suffix}", PACKERS[suffix]
    packed = pack(as_csv(text=TEXTS).encode())
    assert (read(name, packed), TableSource(path=name).title) == (TEXTS, "a")
    with pytest.raises(UserError, match="damaged or unfinished"):
        read(name, packed[:-6])
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 5000)
    with pytest.raises(UserError, match="more than the limit"):
        read(name, pack(b"text\n" * 2000))


@pytest.mark.parametrize("cell", ["x" * 9000, {"text": "x" * 9000}, ["x" * 9000]], ids=range(3))
def test_a_text_that_parquet_stores_once_counts_each_time(read, monkeypatch, cell):
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 100_000)
    content = pd.DataFrame({"text": [cell] * 500}).to_parquet()
    for reader in (read_texts, lambda *where: next(stream_texts_with_cells(*where))):
        with pytest.raises(UserError, match="more than the limit"):
            read("a.parquet", content, reader)


@pytest.mark.parametrize(
    ("header", "labels", "named", "toxic"),
    [
        ("label", "1 -1 0", [], [True, False]),
        ("label", "1 -1 0", [1], [True, False]),
        ("label", "1 -1", [1], [True, False]),
        ("label", "-2 -1 0", [-2], [True, False, False]),
        ("label", "0.9 0.5 0.49 0", [], [True, True, False, False]),
        ("label", "80% 5%", [], [True, False]),
        ("clean", "1 no TRUE", [], [False, True, False]),
        ("is_not_toxic", "0.9 0.2", [], [False, True]),
        ("clean", "toxic clean", [], [True, False]),
        ("clean", "1 0", [0], [False, True]),
    ],
)
def test_what_labels_mean(read, header, labels, named, toxic):
    content = as_csv(text="a", **{header: labels.split()})
    table = read("a.csv", content, read_labelled, label_column=header, toxic_labels=named)
    assert table.toxic.tolist() == toxic


@pytest.mark.parametrize(
    "content",
    [
        "kim@example.org,+44 7700 900123,Kimberly\nal@example.org,1,x",
        "text,label\na,kim@example.org\nb,kim@example.org\nc,7700900123\nd,Kimberly",
        "comment,kim@example.org,tel 7700900123\npost,a,b",
    ],
)
def test_no_message_quotes_a_cell(read, content):
    with pytest.raises(UserError) as raised:
        read("a.csv", content, read_labelled)
    assert not any(part in str(raised.value) for part in ("kim@", "7700", "Kimberly"))


def test_a_name_cannot_drive_a_terminal():
    assert TableSource(path="a\x1b[2J.csv").title == "a\\x1b[2J"
    assert TableSource(path="a.csv", name="\x1b]0;x").name == "\\x1b]0;x"


@pytest.mark.parametrize("name", ["a.jsonl", "a.csv", "a.parquet"])
def test_chunks_add_up_to_the_whole(read, monkeypatch, name):
    records = [{"text": "" if n == 3 else f"row\n{n}"} for n in range(9)] + [{"late": "x"}]
    content = {
        "a.jsonl": "\n".join(json.dumps(record, indent=1) for record in records),
        "a.csv": pd.DataFrame(records).to_csv(),
        "a.parquet": pd.DataFrame(records).to_parquet(),
    }[name]
    texts, cells = read(name, content, read_texts_with_cells)
    monkeypatch.setattr(rows, "CHUNK_ROWS", 2)
    monkeypatch.setattr(json_records, "_BLOCK_CHARACTERS", 5)
    parts = zip(*read(name, content, stream_texts_with_cells), strict=True)
    streamed = [pd.concat(part, ignore_index=True) for part in parts]
    assert len(texts) == 8 and streamed[0].equals(texts) and streamed[1].equals(cells)


def test_a_json_error_has_its_line_in_any_block(read, monkeypatch):
    monkeypatch.setattr(json_records, "_BLOCK_CHARACTERS", 20)
    with pytest.raises(UserError, match="line 8:"):
        read("a.jsonl", lines(["a b c"] * 7) + '{"text": oops}\n' + lines(["d"] * 5))


@pytest.mark.parametrize("name", ["a.jsonl", "a.csv"])
def test_memory_stays_flat_at_ten_times_the_rows(read, monkeypatch, name):
    def peak(source, root):
        tracemalloc.start()
        arrow = max(pa.total_allocated_bytes() for _ in stream_texts_with_cells(source, root))
        python = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return arrow + python

    monkeypatch.setattr(rows, "CHUNK_ROWS", 200)
    monkeypatch.setattr(json_records, "_BLOCK_CHARACTERS", 100_000)
    few, many = (read(name, lines(["text", *["word " * 200] * n]), peak) for n in (400, 4000))
    assert many - few < 1_000_000


def test_a_tsv_file_gets_tabs_and_one_header(tmp_path):
    write_csv((pd.DataFrame({"id": "1", "text": [text]}) for text in TEXTS), tmp_path / "a.tsv")
    found = csv.reader((tmp_path / "a.tsv").read_text().splitlines(), delimiter="\t")
    assert list(found) == [["id", "text"], *(["1", text] for text in TEXTS)]
