"""`run`, and its dry run."""

import os
import sys
from collections.abc import Sequence
from contextlib import suppress

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from toxigen_assets.commands.history import use_dagster_home
from toxigen_assets.config import parse_overrides
from toxigen_assets.errors import UserError
from toxigen_assets.project import Project

AUC_TITLE = "AUC, with 95% intervals"


def run(names: Sequence[str], groups: Sequence[str], assignments: Sequence[str]) -> None:
    project = Project(parse_overrides(assignments))
    from toxigen_assets.defs.runner import explaining_history_errors, run_here
    from toxigen_assets.pipeline import results
    from toxigen_assets.pipeline.detoxification.detoxifier import detox_tables
    from toxigen_assets.pipeline.plan import plan, require_current

    steps = plan(project, names, groups)
    with project.locked():
        try:
            with explaining_history_errors():
                use_dagster_home(project)
                run_here(project, steps)
        except UserError:
            # A fault in the other lane should not hide a finished result.
            with suppress(UserError):
                if results.auc_tables in steps:
                    require_current(project, results.auc_tables)
                    _print_table(AUC_TITLE, results.auc_tables.record(project).metadata["AUC"])
            raise
        if results.auc_tables in steps:
            _print_table(AUC_TITLE, results.auc_tables.record(project).metadata["AUC"])
        if detox_tables in steps:
            _print_table("Detoxifier", detox_tables.record(project).metadata["table"])
        for step in steps:
            for check, promise in step.checks.items():
                if not step.record(project).checks[check]:
                    print(f"{step.name} failed its check {check}: {promise}")
                    if step.name in names:  # asked for by name, as a gate in CI would be
                        sys.exit(1)
    if results.report in steps:
        print(f"Report: {results.report.path(project).relative_to(project.root)}")
    command = "make ui" if "MAKELEVEL" in os.environ else "toxigen-assets ui"
    print(f"To see the lineage and metadata, run `{command}` and open http://127.0.0.1:3000")


def dry_run(names: Sequence[str], groups: Sequence[str], assignments: Sequence[str]) -> None:
    from toxigen_assets.pipeline.forecast import forecast
    from toxigen_assets.pipeline.plan import plan

    project = Project(parse_overrides(assignments))
    needed = plan(project, names, groups)
    with project.locked():
        rows: list[dict[str, object]] = [
            {
                "asset": each.step.name,
                "partitions": len(needed[each.step]),
                "stale": len(each.stale),
                "after stale inputs": len(each.waiting),
                "requests": each.requests,
            }
            for each in forecast(project, needed)
        ]
    _print_table("What a run would do, and the most requests that it would send to servers", rows)


def _print_table(title: str, rows: list[dict[str, object]]) -> None:
    table = Table(title=title, title_justify="left", box=box.SIMPLE_HEAD, pad_edge=False)
    for name in rows[0]:
        table.add_column(Text(name), overflow="fold")
    for row in rows:
        table.add_row(*(Text(f"{v:.2f}" if isinstance(v, float) else str(v)) for v in row.values()))
    Console(width=None if sys.stdout.isatty() else 160).print(table)
