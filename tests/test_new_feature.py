"""A new command is one folder, and one line in the list of features."""

import importlib
import json
from pathlib import Path

import pytest
from PySide6.QtWidgets import QWidget

import ovdiag
from ovdiag import features
from ovdiag.gui.report_window import ReportWindow
from ovdiag.gui.saving.card import card_png
from tests import support

FOLDER = """
import shutil
from dataclasses import dataclass, replace

from ovdiag.features.feature import Feature
from ovdiag.features.request import Request, flag
from ovdiag.measuring.job import Job
from ovdiag.records.finding import Finding
from ovdiag.settings.parsing import parse_count
from ovdiag.views.parts import led_by_worst
from ovdiag.views.view import View


class DiskJob(Job):
    def __init__(self, least_gib):
        super().__init__()
        self._least_gib, self._findings = least_gib, ()

    def _prepare(self): ...

    def _measure(self):
        status = "problem" if shutil.disk_usage("/").free < self._least_gib * 2**30 else "ok"
        title = f"The disk is short of {self._least_gib} GiB."
        self._findings = (Finding("disk", status, title, "It was read.", "Delete files."),)

    def _known(self):
        return replace(self._empty, findings=self._findings)


@dataclass(frozen=True, kw_only=True)
class DiskRequest(Request):
    takes_model = takes_settings = False
    least_gib: int = flag(parse_count, "N", "the room that is needed", 1)

    def job(self, machine=None):
        return DiskJob(self.least_gib)


def view(report):
    found = [finding for finding in report.findings if finding.id == "disk"]
    return led_by_worst(View("Disk", found[0].title, command=["disk"]), found) if found else None


FEATURE = Feature("disk", "is there room on the disk?", DiskRequest, view, has_findings=True)
"""
SAID = "The disk is short of 999999 GiB."


@pytest.fixture
def added(tmp_path, monkeypatch):
    (tmp_path / "disk").mkdir()
    (tmp_path / "disk/__init__.py").write_text(FOLDER)
    monkeypatch.setattr(features, "__path__", [*features.__path__, str(tmp_path)])
    features.FEATURES.append(importlib.import_module("ovdiag.features.disk").FEATURE)
    yield
    features.FEATURES.pop()


def test_it_gets_its_flags_its_help_its_status_and_every_text_format(added, tmp_path):
    assert "is there room on the disk?" in support.ovdiag("--help").stdout
    assert "--least-gib: " in support.ovdiag("disk", "--least-gib", "x").stderr
    files = ("--json", tmp_path / "r.json", "--markdown", tmp_path / "r.md")
    done = support.ovdiag("disk", "--least-gib", 999999, "--fail-on", "problem", *files)
    assert (done.returncode, done.stdout.splitlines()[0]) == (3, SAID)
    assert json.loads((tmp_path / "r.json").read_text())["findings"][0]["title"] == SAID
    assert f"**{SAID}**" in (tmp_path / "r.md").read_text()
    assert "ovdiag disk" in (tmp_path / "r.md").read_text()


@pytest.mark.slow
def test_it_gets_a_picture_and_a_tab_in_a_saved_reports_window(added, tmp_path, qtbot):
    support.ovdiag("disk", "--least-gib", 999999, "--json", tmp_path / "r.json")
    report = ovdiag.load_report(tmp_path / "r.json")
    (tmp_path / "r.png").write_bytes(card_png(report))
    assert ovdiag.load_report(tmp_path / "r.png") == report
    qtbot.addWidget(parent := QWidget())
    viewer = ReportWindow([(Path("r.png"), report)], parent)
    assert (viewer.tab_bar.tabText(0), viewer.current_tab().verdict.text()) == ("Disk", SAID)
