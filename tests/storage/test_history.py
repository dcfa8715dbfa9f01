import errno
import os
import subprocess
import sys
import threading
import time
from dataclasses import replace

import pytest

import ovdiag
from ovdiag import load_report
from ovdiag.storage import history
from ovdiag.storage.json_format import GrowingJson, to_json
from ovdiag.storage.privacy import Redactor, safe_to_post
from ovdiag.storage.targets import Target
from ovdiag.system.folders import write_atomically
from tests import reports
from tests.support import OVDIAG, ROOT, posix_only, wait_for


@pytest.mark.engine
def test_a_killed_run_leaves_its_report_and_is_offered_once(tmp_path):
    target = tmp_path / "r.json"
    command = [*OVDIAG, "run", "builtin:tiny", "--seconds", "200", "--json", target]
    with subprocess.Popen(command, cwd=ROOT, stderr=subprocess.DEVNULL) as process:
        wait_for(lambda: target.exists() and ovdiag.load_report(target).runs[0].duration_s > 4)
        assert wait_for(history.entries)[0].in_use
        process.kill()
    (entry,) = history.entries()
    assert (entry.interrupted, entry.model) == (True, "builtin-tiny")
    assert ovdiag.load_report(history.mark_seen(entry)).runs[0].summary.fps > 0
    assert not history.entries()[0].interrupted


def test_an_offer_is_saved_within_five_seconds_of_the_last(monkeypatch):
    now, report, saved_at = [0.0], reports.stored("format-1"), []
    monkeypatch.setattr(time, "monotonic", lambda: now[0])
    autosave = history.Autosave(pytest.fail)
    for quarter in range(80):
        now[0] = quarter / 4
        autosave.offer(lambda: saved_at.append(now[0]) or report)
    autosave.close(report)
    assert saved_at == [2.5 * step for step in range(8)]


def test_the_history_stays_within_its_size(monkeypatch):
    monkeypatch.setattr(history, "MOST_REPORTS", 2)
    for _ in range(5):
        history.Autosave(pytest.fail).close(reports.stored("format-1"))
    assert 2 <= len(history.entries()) <= 3


def test_a_full_disk_is_said_once_and_leaves_the_earlier_file_whole(tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    earlier, said = tmp_path / "r.json", []
    earlier.write_text("earlier")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space"):
        write_atomically(earlier, b"later")
    autosave = history.Autosave(said.append, Target(str(earlier)))
    autosave.save(reports.stored("format-1"))
    autosave.close(reports.stored("format-1"))
    assert (earlier.read_text(), list(tmp_path.iterdir())) == ("earlier", [earlier])
    assert [text[:50] for text in said] == ["The history cannot be saved: No space left on devi"]


def test_a_growing_report_is_written_as_a_whole_one_would_be():
    whole, writer = reports.stored("h100-resnet50"), GrowingJson(Redactor().report)
    for report in (replace(whole, runs=whole.runs[:2]), whole):
        assert writer.text(report) == to_json(safe_to_post(report))


def test_only_a_run_that_changed_is_redacted_again():
    report, redactor = reports.stored("h100-resnet50"), Redactor()
    before = redactor.report(report).runs
    grown = replace(report, runs=(*report.runs[:-1], replace(report.runs[-1], label="new")))
    kept = [a is b for a, b in zip(before, redactor.report(grown).runs, strict=True)]
    assert kept == [True] * (len(kept) - 1) + [False]


def test_an_error_of_our_own_is_said_and_saving_goes_on(monkeypatch):
    report, said = reports.stored("format-1"), []
    autosave = history.Autosave(said.append)
    with monkeypatch.context() as broken:
        broken.setattr(GrowingJson, "text", lambda *_: {}["lost"])
        autosave.save(report)
        wait_for(lambda: said)
    autosave.close(report)
    assert (len(said), "KeyError('lost')" in said[0], len(history.entries())) == (1, True, 1)


def test_a_stuck_disk_is_said_and_not_waited_for(monkeypatch):
    freed, said = threading.Event(), []
    monkeypatch.setattr(history, "LAST_SAVE_S", 0.05)
    monkeypatch.setattr(history, "write_atomically", lambda *_: freed.wait())
    autosave = history.Autosave(said.append)
    autosave.close(reports.stored("format-1"))
    freed.set()
    assert (said, autosave.wait(60)) == ([history.UNFINISHED], True)


@posix_only
def test_a_name_that_the_file_system_cannot_spell_is_still_saved(tmp_path):
    code = (
        "from ovdiag.storage.history import Autosave; from tests.reports import live_run;"
        "from ovdiag import Report;"
        r"Autosave(print).close(Report(runs=(live_run(model='/m/\u6a21\u578b.xml'),)))"
    )
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    said = subprocess.check_output(
        [sys.executable, "-c", code], cwd=ROOT, env=os.environ | ascii_only
    )
    (entry,) = history.entries()
    assert said == b""
    assert load_report(entry.path).runs[0].settings.model.endswith("模型.xml")
