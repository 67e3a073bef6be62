import csv
import sys
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from toxigen_assets.errors import UserError
from toxigen_assets.tables.spreadsheets import require_csv, write_csv


def test_formulas_stay_text_and_numbers_stay_numbers(capsys):
    cells = ["=1+1", " @sum", "-2+3", "+cmd", "-3.5", "+1e-3", "a=b", "a;=SUM(1)", "ok ;-)"]
    write_csv(pd.DataFrame({"=head": cells, "score": -0.5}), None)
    rows = list(csv.reader(capsys.readouterr().out.splitlines()))
    expected = ["'=head", "'=1+1", "' @sum", "'-2+3", "'+cmd", "-3.5", "+1e-3", "a=b"]
    assert [row[0] for row in rows] == [*expected, "a;'=SUM(1)", "ok ;-)"]
    assert rows[1][1] == "-0.5"


@settings(derandomize=True, deadline=None, max_examples=50, database=None)
@given(st.lists(st.lists(st.text(' ,"\r\n\x1b0좋'), min_size=2, max_size=2), max_size=4))
def test_other_cells_are_written_unchanged(tmp_path_factory, rows):
    path = tmp_path_factory.getbasetemp() / "unchanged.csv"
    write_csv(pd.DataFrame(rows, columns=["x", "x"]), path)
    with path.open(encoding="utf-8", newline="") as file:
        assert list(csv.reader(file)) == [["x", "x"], *rows]


def test_a_terminal_gets_no_control_characters(capsys, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    write_csv(pd.DataFrame({"text": ["\x1b[2J\u202e좋다"]}), None)
    assert capsys.readouterr().out == "text\n\\x1b[2J\\u202e좋다\n"


def test_a_full_disk_leaves_the_old_file(tmp_path):
    def chunks():
        yield pd.DataFrame({"text": ["new"]})
        raise OSError(28, "No space left on device")

    path = tmp_path / "out.csv"
    path.write_text("old")
    with pytest.raises(UserError, match="No space left"):
        write_csv(chunks(), path)
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "old")


def test_csv_is_never_written_over_a_workbook():
    with pytest.raises(UserError, match="End it with"):
        require_csv(Path("comments.XLSX"))
