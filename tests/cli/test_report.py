import json
import os
import shlex

import pytest

from tests import reports
from tests.support import ovdiag, report_of

pytestmark = pytest.mark.engine


def test_a_card_is_drawn_with_no_display_and_gives_its_report_back(tmp_path):
    headless = {k: v for k, v in os.environ.items() if k not in ("DISPLAY", "QT_QPA_PLATFORM")}
    files = ("--png", tmp_path / "r.png", "--json", tmp_path / "r.json")
    assert ovdiag("run", "builtin:tiny", "--iterations", 9, *files, env=headless).returncode == 0
    assert report_of("report", tmp_path / "r.png") == json.loads((tmp_path / "r.json").read_text())


def test_the_markdowns_command_reproduces_the_comparison():
    sides = ("--a", "cache", "--b", "mode=async", "property=PERF_COUNT=YES")
    markdown = ovdiag("compare", "builtin:tiny", *sides, "--seconds", 0.1, "--markdown", "-").stdout
    command = next(line for line in markdown.splitlines() if line.startswith("ovdiag compare"))
    a, b = (
        run["settings"] for run in report_of(*shlex.split(command)[1:], "--seconds", 0.1)["runs"]
    )
    assert (a["cache"], b["cache"], b["mode"]) == (True, False, "async")
    assert b["properties"] == {"PERF_COUNT": "YES"}


def test_two_reports_side_by_side(tmp_path):
    lab, site = tmp_path / "lab.json", reports.FIXTURES / "format-1.png"
    lab.write_bytes(reports.stored_bytes("h100-squeezenet"))
    done = ovdiag("report", lab, site, "--json", tmp_path / "both.json")
    driver = next(line for line in done.stdout.splitlines() if line.startswith("GPU driver"))
    assert reports.stored("h100-squeezenet").machine.gpus[0].driver in driver
    assert "Not measured together" in done.stdout
    assert ovdiag("report", tmp_path / "both.json").stdout == done.stdout


def test_converting_never_overwrites_its_input(tmp_path):
    (tmp_path / "r.json").write_bytes(reports.stored_bytes("format-1"))
    done = ovdiag("report", tmp_path / "r.json", "--csv", tmp_path / "r.json")
    assert (done.returncode, "would overwrite the input" in done.stderr) == (2, True)
