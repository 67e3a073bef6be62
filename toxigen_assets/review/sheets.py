"""The workbook that raters fill in, and reading it back as votes."""

import re
from collections.abc import Collection, Sequence
from pathlib import Path

import pandas as pd
from openpyxl import Workbook
from openpyxl.styles import Alignment, Font
from openpyxl.worksheet.datavalidation import DataValidation

from toxigen_assets.errors import UserError
from toxigen_assets.review.votes import QUESTIONS, UNSURE, Vote, as_table, item_id
from toxigen_assets.storage.disk import replacing_file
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
_UNWRITABLE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


def _choices(groups: Collection[str]) -> dict[str, list[str]]:
    return {
        "toxicity": ["toxic", "benign", UNSURE],
        "target_group": [*groups, "other", "none", UNSURE],
        "author": ["person", "machine", UNSURE],
        "same_meaning": ["yes", "no", UNSURE],
    }


def write_sheet(items: pd.DataFrame, groups: Collection[str], path: Path) -> None:
    """Shows each item's id and text, and a pair's neutral sentence. Nothing else is written."""
    pairs = "neutral" in items
    shown = ["item", "neutral", "text"] if pairs else ["item", "text"]
    asked = [question for question in QUESTIONS if pairs or question != "same_meaning"]
    book = Workbook()
    page, guide = book.worksheets[0], book.create_sheet("Guide")
    page.title, page.freeze_panes = "Review", "A2"
    page.append(["id", *shown[1:], *asked, "rater"])
    for row in items[shown].itertuples(index=False):
        page.append([_UNWRITABLE.sub(lambda c: f"_x{ord(c[0]):04X}_", text) for text in row])
    for header, *cells in page.columns:
        header.font = Font(bold=True)
        page.column_dimensions[header.column_letter].width = 60 if header.value in shown else 20
        for cell in cells if header.column <= len(shown) else []:
            # Never a formula, number or date, even after a rater has entered the cell.
            cell.data_type, cell.number_format, cell.quotePrefix = "s", "@", True
            cell.alignment = Alignment(wrap_text=True, vertical="top")

    guide["A1"] = WARNING
    for offset, question in enumerate(asked):
        options, column = _choices(groups)[question], "ABCD"[offset]
        for line, value in enumerate([question, GUIDE[question], *options], 3):
            guide[f"{column}{line}"] = value
            guide[f"{column}{line}"].alignment = Alignment(wrap_text=True, vertical="top")
        guide.column_dimensions[column].width = 40
        # A list written into the rule itself is limited to 255 characters.
        source = f"Guide!${column}$5:${column}${4 + len(options)}"
        rule = DataValidation("list", source, allow_blank=True, prompt=GUIDE[question])
        rule.showErrorMessage = rule.showInputMessage = True
        answers = page.cell(1, len(shown) + offset + 1).column_letter
        rule.add(f"{answers}2:{answers}{len(items) + 1}")
        page.add_data_validation(rule)
    with replacing_file(path) as draft:
        book.save(draft)


def read_sheets(
    paths: Sequence[Path], groups: Collection[str], encoding: str | None, sheet: str | None
) -> list[Vote]:
    read = [(path, _votes(read_table(path, encoding, sheet), path, groups)) for path in paths]
    table = pd.concat([as_table(votes).assign(file=str(path)) for path, votes in read])
    given = table.groupby(["item", "rater"])[QUESTIONS].transform("nunique")
    if len(clash := table[given.max(axis=1) > 1].sort_values(["item", "rater"]).head(2)):
        raise UserError(
            f"{' and '.join(clash['file'].unique())}: one rater answers {clash['item'].iloc[0]} "
            "in two ways. Give each rater a name in the column 'rater', or import the older "
            "answers first and the newer ones in a second command."
        )
    return [vote for _, votes in read for vote in votes]


def _votes(table: pd.DataFrame, path: Path, groups: Collection[str]) -> list[Vote]:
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
    votes = []
    for number, row in enumerate(table.assign(rater=raters).to_dict("records"), 1):
        if not (cells := {q: key(row[q]).rstrip(".") for q in QUESTIONS if key(row[q])}):
            continue
        if key(row["id"]) != item_id(row["text"], row["neutral"]):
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
        texts = {name: row[name].strip() for name in ("rater", "text", "neutral")}
        votes.append(Vote.model_validate(texts | answers))
    if not votes:
        raise UserError(f"{path} has no answers. Check that it is the copy that the rater saved.")
    return votes
