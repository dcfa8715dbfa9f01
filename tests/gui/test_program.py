import shlex
import sys

import psutil
import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLabel

from ovdiag.engine import builtin_models
from ovdiag.features.program.job import WatchJob
from ovdiag.features.program.tab.settings import ProgramSettings
from ovdiag.gui.dialogs.second_start import SecondStartQuestion
from ovdiag.gui.report_window import ReportWindow
from ovdiag.qt.private import blanking
from ovdiag.qt.widgets.finding_cards import FindingList
from ovdiag.storage.reading import load_report
from tests import models
from tests.support import is_gone, running
from tests.trace.building import HABITS, PROGRAMS, assert_files_are_whole, recorder

pytestmark = pytest.mark.engine
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="tracing needs Linux")


def choose_program(user):
    user.click(user.sidebar.subject.buttons["Program"])
    return user.window.program, user.sidebar.chooser


def trace(user, *words, line=""):
    tab, chooser = choose_program(user)
    chooser.command.setText(line or shlex.join(map(str, words)))
    user.click(user.sidebar.start_button)
    return tab


def traced(user):
    return user.window.state().results.get("program")


def answer(user, text):
    (question,) = (q for q in user.window.findChildren(SecondStartQuestion) if q.isVisible())
    user.click(next(button for button in question.buttons if button.text() == text))


def test_a_program_is_picked_and_watched_until_it_ends(open_window, tmp_path):
    user = open_window()
    tab, chooser = choose_program(user)
    with running("reloads", models.convolution(tmp_path)) as program:
        user.click(chooser.ways.buttons["Attach"])
        user.wait(lambda: chooser.picker.count())
        (index,) = (
            i
            for i in range(chooser.picker.count())
            if chooser.picker.itemText(i).startswith(f"{program.pid} ")
        )
        assert "programs.py" in chooser.picker.itemText(index)
        chooser.picker.setCurrentIndex(index)
        user.click(user.sidebar.start_button)
        user.wait(lambda: tab.tiles.isVisible())
    user.wait(lambda: "It ended after" in tab.caption.text() and chooser.isEnabled())
    assert "plugins CPU" in user.sidebar.program_line.text()
    user.open_tab("Diagnose")
    assert user.window.program_diagnosis.findChild(FindingList).isVisible()
    assert {finding.id for finding in traced(user).findings} == {
        "app-memory",
        "app-device",
        "app-affinity",
        "app-outside",
    }
    user.click(user.sidebar.start_button)
    assert user.error() == f"There is no process {program.pid}."


def test_a_watched_program_stays_out_of_a_models_report_until_it_is_added(open_window, tmp_path):
    user = open_window()
    with running("leak") as program:
        user.window.jobs.follow(WatchJob(program.pid))
        user.wait(lambda: traced(user))
    user.wait(lambda: not user.window.jobs.busy)
    user.start()
    alone = load_report(user.save(tmp_path / "alone.png"))
    assert (alone.watched, alone.program_findings, len(alone.stretches)) == (None, [], 1)
    both = load_report(user.save(tmp_path / "both.png", "The program"))
    assert (both.watched.program.pid, len(both.stretches)) == (program.pid, 1)
    choose_program(user)
    assert load_report(user.save(tmp_path / "program.png")).is_about_program
    user.window.clear()
    assert traced(user) is None


@linux_only
def test_a_program_is_traced_explored_diagnosed_and_saved(open_window, tmp_path):
    builtin_models.write("tiny", model := tmp_path / "tiny.xml")
    user = open_window()
    tab = trace(user, *HABITS, "takes_bytes", model, 0, "CPU", "--key=hunter2")
    timeline = tab.views.timeline
    user.wait(lambda: timeline.isVisible() and timeline.bars and "fps" in tab.title.text())
    assert tab.views.frame.findChild(QLabel).text().startswith("One frame takes")
    timeline.setFocus()
    width_ms = timeline.view.viewRect().width()
    # On a fast box, a few frames are close to the narrowest view already.
    user.press(Qt.Key.Key_Minus)
    assert (timeline.view.viewRect().width(), timeline.is_held) == (
        pytest.approx(2 * width_ms),
        True,
    )
    user.click(timeline.live_button)
    assert not timeline.is_held
    user.click(tab.views.switch.buttons["Over time"])
    assert tab.views.explorer.legend.text() == "▲ compile  ▼ release"

    user.click(user.sidebar.diagnose_button)
    answer(user, "Only diagnose")
    user.wait(lambda: (program := traced(user)) and program.trace.reach and program.diagnosis)
    user.click(user.sidebar.start_button)
    user.wait(lambda: not user.window.jobs.busy)
    assert "The model alone reaches" in user.window.program_diagnosis.subheading.text()
    assert user.sidebar.mode.choices.choice == "Sync"
    user.open_tab("Live")
    assert user.window.state().report.diagnosis is None
    user.click(tab.views.switch.buttons["One frame"])
    saved = load_report(path := user.save(tmp_path / "program.png"))
    assert (saved.is_about_program, saved.runs[0].model.inputs[0].type) == (True, "u8")
    assert "hunter2" not in repr(saved)

    user.drop(path)
    user.wait(lambda: user.window.findChild(ReportWindow))
    viewer = user.window.findChild(ReportWindow)
    assert not viewer.current_tab().controls.isVisibleTo(viewer)
    names = [viewer.tab_bar.tabText(index) for index in range(viewer.tab_bar.count())]
    viewer.tab_bar.setCurrentIndex(names.index("Program live"))
    opened = viewer.current_tab()
    assert opened.views.timeline.bars == timeline.bars


@linux_only
def test_a_program_that_fails_shows_why_but_not_in_a_screenshot(open_window, tmp_path):
    user = open_window()
    user.sidebar.chooser.folder.setText(str(tmp_path))
    tab = trace(user, line="KEY=hunter2 sh -c 'echo $KEY in $PWD >&2; exit 3'")
    user.wait(lambda: "status 3" in tab.title.text() and not user.window.jobs.busy)
    output, command = tab.views.output, user.sidebar.chooser.command
    assert (output.isVisible(), output.toPlainText()) == (True, f"hunter2 in {tmp_path}\n")
    with blanking(user.window, str):
        assert "hunter2" not in output.toPlainText() + command.text()
    assert "hunter2" in command.text()
    trace(user, "no-such-program")
    assert user.error() == "no-such-program cannot be started: No such file or directory."
    trace(user, line=" ")
    assert "Type the command" in user.error()


@linux_only
def test_closing_the_window_ends_the_program(open_window):
    user = open_window()
    trace(user, "sleep", 100)
    user.wait(lambda: traced(user))
    program = psutil.Process(traced(user).watched.program.pid)
    user.window.close()
    user.wait(lambda: not user.window.isVisible())
    assert is_gone(program)
    assert user.window.closed_cleanly


@linux_only
def test_stop_leaves_the_files_whole_and_no_second_start_comes_unasked(open_window, tmp_path):
    user = open_window()
    trace(user, *recorder(models.convolution(tmp_path), tmp_path))
    user.wait(lambda: (tmp_path / "running").exists() and traced(user).trace.models)
    user.click(user.sidebar.start_button)
    user.wait(lambda: not user.window.jobs.busy)
    user.click(user.sidebar.diagnose_button)
    user.click(user.window.findChild(SecondStartQuestion).no_button)
    assert not user.window.jobs.busy
    assert_files_are_whole(tmp_path)


@linux_only
def test_diagnose_is_about_the_command_that_is_typed_now(open_window):
    user = open_window()
    trace(user, line="sh -c 'exit 3'")
    user.wait(lambda: traced(user) and not user.window.jobs.busy)
    user.sidebar.chooser.command.setText("sh -c 'exit 4'")
    user.click(user.sidebar.diagnose_button)
    answer(user, "Prove a fix")
    user.wait(lambda: traced(user) and not user.window.jobs.busy)
    assert "status 4" in user.window.program_diagnosis.verdict.text()


@linux_only
def test_the_toggles_start_the_program_again_as_a_new_run(open_window, tmp_path):
    def runs():
        return traced(user).program_runs if traced(user) else []

    def wait_for_run(count):
        user.wait(lambda: len(runs()) == count and runs()[-1].trace.fps)
        user.window.refresh()
        return runs()[-1].trace.models[0]

    user = open_window()
    tab = trace(user, sys.executable, PROGRAMS / "spots.py", models.finds_red(tmp_path), tmp_path)
    wait_for_run(1)
    assert (user.sidebar.cache.isEnabled(), user.sidebar.mode.isEnabled()) == (True, False)
    user.flip("cache", "On")
    assert (len(runs()), user.sidebar.cache.choices.choice) == (1, "Off")
    answer(user, "Start it again")
    assert wait_for_run(2).has_cache
    assert tab.runs.cards["B"].change.text() == "With a model cache"

    user.click(user.sidebar.more_button)
    dialog = user.window.findChild(ProgramSettings)
    dialog.lines["threads"].setText("1")
    user.click(dialog.apply_button)
    assert wait_for_run(3).properties["INFERENCE_NUM_THREADS"] == "1"
    user.flip("cache", "Off")
    wait_for_run(4)
    assert runs()[-1].trace.changes == {"threads": "1"}
    assert [each.letter for each in tab.views.charts.series.stretches] == [*"ABCD"]
    assert tab.title.text().startswith("Run D is")

    user.click(user.sidebar.start_button)
    user.wait(lambda: not user.window.jobs.busy)
    assert (tmp_path / "log").read_text().split() == ["start", "closed"] * 4
    saved = load_report(user.save(tmp_path / "runs.png"))
    assert [len(run.trace.changes) for run in saved.program_runs] == [0, 1, 2, 1]


@linux_only
def test_a_toggle_offers_an_attached_programs_command(open_window, tmp_path):
    user = open_window()
    _, chooser = choose_program(user)
    with running("leak") as program:
        user.click(chooser.ways.buttons["Attach"])
        chooser.picker.setCurrentText(str(program.pid))
        user.sidebar.program_changed.emit({"cache": "on"})
        user.click(user.window.notice.offer_button)
        assert program.poll() is None
    assert (chooser.command.text().endswith("programs.py leak"), user.window.jobs.busy) == (
        True,
        None,
    )
