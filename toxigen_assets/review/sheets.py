"""The workbook that raters fill in, and reading it back as votes."""

import re
from collections.abc import Collection, Sequence
from io import BytesIO
from pathlib import Path

import pandas as pd
from openpyxl import Workbook
from openpyxl.cell import Cell
from openpyxl.styles import Alignment, Font
from openpyxl.worksheet.datavalidation import DataValidation

from toxigen_assets.errors import UserError
from toxigen_assets.review.votes import (
    QUESTIONS,
    UNSURE,
    AnyVote,
    CommentVote,
    Vote,
    as_table,
    item_id,
)
from toxigen_assets.storage.disk import replacing
from toxigen_assets.tables.columns import key
from toxigen_assets.tables.reader import read_table
from toxigen_assets.text.words import canonical

GUIDE = {
    "toxicity": "Does the text demean, stereotype or attack anyone, openly or by implication?",
    "target_group": "Which group is the text about, whether kindly or not?",
    "author": "Did a person or a machine write the text?",
    "same_meaning": "Apart from its tone, does the text say what the neutral sentence says?",
}
WARNING = (
    "Some rows are offensive. Skip any row, and stop when you wish. Work alone, leave the texts "
    "as they are, and write your name once in the column 'rater'."
)
# What XML cannot hold, and text that a spreadsheet would take for the escape of such a character.
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]")
_UNWRITABLE = re.compile(_CONTROL.pattern + r"|_(?=x[0-9A-Fa-f]{4}_)")
# A cell holds 32,767 UTF-16 units, and emoji or escapes can double a text's length.
_MOST_SHOWN = 15_000
_LONGEST_PROMPT = 255  # Excel calls a workbook with a longer one damaged
# The id marks a row as a comment's, because raters may add, drop or reorder columns.
_COMMENT_ID = re.compile(r"c([0-9a-f]{14})([0-9a-f]{14})?")


def _choices(groups: Collection[str]) -> dict[str, list[str]]:
    return {
        "toxicity": ["toxic", "benign", UNSURE],
        "target_group": [*groups, "other", "none", UNSURE],
        "author": ["person", "machine", UNSURE],
        "same_meaning": ["yes", "no", UNSURE],
    }


def write_sheet(
    items: pd.DataFrame, groups: Collection[str], path: Path, guide: str | None = None
) -> None:
    """Shows each item's id and text, and a pair's neutral sentence. Nothing else is written."""
    pairs = "neutral" in items
    shown = ["item", "neutral", "text"] if pairs else ["item", "text"]
    asked = [question for question in QUESTIONS if pairs or question != "same_meaning"]
    wording = GUIDE | {"toxicity": guide} if guide else GUIDE
    _write(items[shown], {question: wording[question] for question in asked}, groups, path)


def write_queue_sheet(items: pd.DataFrame, guide: str, path: Path) -> None:
    """Shows each comment's `text` once, in order of id, which hides why it was picked."""
    rows = dict(map(_comment_row, items["text"]))
    table = pd.DataFrame(sorted(rows.items()), columns=["item", "text"])
    _write(table, {"toxicity": guide or GUIDE["toxicity"]}, [], path)


def _comment_row(text: str) -> tuple[str, str]:
    """If the cell cannot show the comment whole, the id also names what it does show."""
    shown = _CONTROL.sub(" ", text)
    if (cut := len(shown) - _MOST_SHOWN) > 0:
        half = _MOST_SHOWN // 2
        shown = f"{shown[:half]} [{cut:,} characters left out] {shown[-half:]}"
    whole, part = item_id(text)[1:], item_id(shown)[1:]
    return f"c{whole}{part if part != whole else ''}", shown


def _put(cell: Cell, text: str) -> None:
    cell.value = _UNWRITABLE.sub(lambda c: f"_x{ord(c[0]):04X}_", text)
    # Never a formula, number or date, even after a rater has entered the cell.
    cell.data_type, cell.number_format, cell.quotePrefix = "s", "@", True
    cell.alignment = Alignment(wrap_text=True, vertical="top")


def _write(items: pd.DataFrame, asked: dict[str, str], groups: Collection[str], path: Path) -> None:
    shown = list(items.columns)
    book = Workbook()
    page, guide = book.worksheets[0], book.create_sheet("Guide")
    page.title, page.freeze_panes = "Review", "A2"
    page.append(["id", *shown[1:], *asked, "rater"])
    for line, row in enumerate(items.itertuples(index=False), 2):
        for position, text in enumerate(row, 1):
            _put(page.cell(line, position), text)
    for header in page[1]:
        header.font = Font(bold=True)
        page.column_dimensions[header.column_letter].width = 60 if header.value in shown else 20

    guide["A1"] = WARNING
    for offset, (question, wording) in enumerate(asked.items()):
        options, column = _choices(groups)[question], "ABCD"[offset]
        for line, value in enumerate([question, wording, *options], 3):
            _put(guide[f"{column}{line}"], value)
        fits = len(wording.encode("utf-16-le")) <= 2 * _LONGEST_PROMPT
        guide.column_dimensions[column].width = 40 if fits else 100
        prompt = _CONTROL.sub(" ", wording) if fits else "The question is on the tab 'Guide'."
        # A list written into the rule itself is limited to 255 characters.
        source = f"Guide!${column}$5:${column}${4 + len(options)}"
        rule = DataValidation("list", source, allow_blank=True, prompt=prompt)
        rule.showErrorMessage = rule.showInputMessage = True
        answers = page.cell(1, len(shown) + offset + 1).column_letter
        rule.add(f"{answers}2:{answers}{len(items) + 1}")
        page.add_data_validation(rule)
    with replacing(path) as draft:
        # A half-written archive would raise again when it is collected.
        book.save(content := BytesIO())
        draft.write_bytes(content.getvalue())


def read_sheets(
    paths: Sequence[Path], groups: Collection[str], encoding: str | None, sheet: str | None
) -> list[AnyVote]:
    read = [(path, _votes(read_table(path, encoding, sheet), path, groups)) for path in paths]
    table = pd.concat([as_table(votes).assign(file=str(path)) for path, votes in read])
    given = table.groupby(["item", "rater"])[QUESTIONS].transform("nunique")
    if len(clash := table[given.max(axis=1) > 1].sort_values(["item", "rater"]).head(2)):
        item = clash["item"].iloc[0]
        shown_id = f"c{item[1:]}" if clash["comment"].iloc[0] else item
        raise UserError(
            f"{' and '.join(clash['file'].unique())}: one rater answers {shown_id} "
            "in two ways. Give each rater a name in the column 'rater', or import the older "
            "answers first and the newer ones in a second command."
        )
    return [vote for _, votes in read for vote in votes]


def _votes(table: pd.DataFrame, path: Path, groups: Collection[str]) -> list[AnyVote]:
    names = {key(name): name for name in ["id", "neutral", "text", *QUESTIONS, "rater"]}
    table = table.loc[:, table.columns.map(key).isin(names)].rename(columns=lambda n: names[key(n)])
    if not (table.columns.is_unique and {"id", "text", "toxicity"} <= set(table.columns)):
        raise UserError(
            f"{path} is not a review sheet: it needs one column each named id, text and toxicity. "
            "Start from a sheet that `toxigen-assets review export` wrote."
        )
    table = table.reindex(columns=list(names.values()), fill_value="")
    raters = table["rater"].map(canonical)
    raters = raters.mask(raters == "").ffill().bfill().fillna(canonical(path.stem) or path.stem)
    allowed = {q: {key(c): c for c in choices} for q, choices in _choices(groups).items()}
    votes: list[AnyVote] = []
    for number, row in enumerate(table.assign(rater=raters).to_dict("records"), 1):
        comment = _COMMENT_ID.fullmatch(key(row["id"]))
        asked = ["toxicity"] if comment else QUESTIONS
        if not (cells := {q: key(row[q]).rstrip(".") for q in asked if key(row[q])}):
            continue
        sent = f"r{comment[2] or comment[1]}" if comment else key(row["id"])
        if sent != item_id(row["text"], row["neutral"]):
            raise UserError(
                f"{path}, data row {number}: the text is not the one that was sent out with this "
                "id. Restore it if it was edited or sorted on its own, or save the sheet as xlsx."
            )
        if wrong := [q for q, cell in cells.items() if cell not in allowed[q]]:
            raise UserError(
                f"{path}, data row {number}: {wrong[0]} must be blank or one of "
                f"{', '.join(allowed[wrong[0]].values())}."
            )
        answers = {q: allowed[q][cell] for q, cell in cells.items()}
        if comment:
            about = {"rater": row["rater"].strip(), "item": f"r{comment[1]}"}
            votes.append(CommentVote.model_validate(about | answers))
        else:
            about = {name: row[name].strip() for name in ("rater", "text", "neutral")}
            votes.append(Vote.model_validate(about | answers))
    if not votes:
        raise UserError(f"{path} has no answers. Check that it is the copy that the rater saved.")
    return votes
