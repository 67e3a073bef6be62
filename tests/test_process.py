import csv
import os
import pkgutil
import runpy
import sys
import warnings

import pytest
import transformers

from toxigen_assets import memory, models, process, tables
from toxigen_assets.models.local.classifier import LocalClassifier
from toxigen_assets.tables.reader import read_table

reports = transformers.logging


@pytest.fixture
def allocator(monkeypatch):
    """Gives the settings that we might change their usual values, and records calls to mallopt."""
    calls, verbosity, bars = [], reports.get_verbosity(), reports.is_progress_bar_enabled()
    monkeypatch.setattr(os, "environ", dict(os.environ))
    for module in (memory, process):
        monkeypatch.setattr(module, "reuse_freed", lambda: calls.append("mallopt"))
    reports.set_verbosity_warning()
    reports.enable_progress_bar()
    yield calls
    reports.set_verbosity(verbosity)
    if not bars:
        reports.disable_progress_bar()


def settings():
    theirs = reports.get_verbosity(), reports.is_progress_bar_enabled(), csv.field_size_limit()
    return theirs, dict(os.environ), sys.stdout, list(warnings.filters)


@pytest.mark.filterwarnings("ignore:.*found in sys.modules")
def test_importing_and_using_our_modules_changes_no_setting(allocator, detector, tmp_path):
    names = ["toxigen_assets.api"]
    for package in (models, tables):
        found = pkgutil.walk_packages(package.__path__, f"{package.__name__}.")
        names += [each.name for each in found if not each.ispkg and "cluster" not in each.name]
    for name in names:
        __import__(name)
    (tmp_path / "long.csv").write_text("text\n" + "x" * 200_000)
    before = settings()
    for name in names:
        runpy.run_module(name)
    assert len(read_table(tmp_path / "long.csv")) == 1
    LocalClassifier(detector).log_odds(["hello"])
    assert (settings(), allocator, csv.field_size_limit()) == (before, [], 131_072)


def test_our_own_process_is_quiet(allocator):
    process.own_process()
    assert (reports.get_verbosity(), reports.is_progress_bar_enabled()) == (reports.ERROR, False)
    assert allocator == ["mallopt"]


def test_it_imports_no_model_library(allocator, monkeypatch):
    for name in ("torch", "transformers"):
        monkeypatch.setitem(sys.modules, name, None)  # which makes importing it fail
    runpy.run_path(process.__file__)["own_process"]()
    assert os.environ["TRANSFORMERS_VERBOSITY"] == "error"
