"""The customer's video, program and OpenVINO, in the window."""

from contextlib import closing

from PySide6.QtGui import QImage

from ovdiag.export.reading import load_report
from ovdiag.gui.dialogs.more_settings import MoreSettings
from tests import models, videos
from tests.support import oldest_openvino, posix_only, running


def screenshot(user):
    path = user.saved(user.window.screenshot_button)
    user.window.notice.hide()
    user.qtbot.wait(10)
    preview = user.window.live.pipeline.preview
    corner, image = preview.mapTo(user.window, preview.rect().topLeft()), QImage(str(path))
    colours = {image.pixel(corner.x() + x, corner.y() + 10) for x in range(20, 80)}
    return len(colours), load_report(path)


def test_a_dropped_video_runs_and_its_frame_is_saved_only_when_added(open_window, tmp_path, home):
    user = open_window()
    panel = user.window.live.pipeline
    assert not panel.isVisible()
    user.drop(videos.write_clip(tmp_path / "gate.mp4"))
    assert user.sidebar.source.name.text() == "gate.mp4"
    user.start()
    user.click(panel.prepare.buttons["In model"])
    run = user.wait_until_measuring()
    assert (run.settings.prepare, run.label) == ("device", "resizing in the model")
    user.wait(lambda: panel.preview.isVisible())
    assert "320×240 h264" in panel.footage.text()

    colours, report = screenshot(user)
    assert (colours, report.picture) == (1, None)
    user.window.add_frame.setChecked(True)
    colours, report = screenshot(user)
    assert colours > 20
    assert (report.picture.width, report.picture.height) == (120, 90)
    user.window.close()
    assert all(load_report(path).picture is None for path in home.glob("data/**/*.json"))


def test_a_cameras_password_reaches_no_file_and_no_label(open_window, tmp_path, home):
    with closing(videos.Camera(tmp_path)) as camera:
        user = open_window(source=camera.address)
        user.start()
        assert user.sidebar.source.name.full_text == f"rtsp://127.0.0.1:{camera.port}"
    assert "dropped after" in user.error()
    assert user.monitor.runs[-1].summary.fps
    user.window.close()
    stored = [path.read_text() for path in home.rglob("*.json")]
    assert len(stored) == 2
    assert not any(camera.PASSWORD in text for text in stored)


def test_a_program_is_picked_and_watched_until_it_ends(open_window, tmp_path):
    user = open_window()
    tab = user.window.watch
    with running("reloads", models.convolution(tmp_path)) as program:
        user.window.show_tab(tab)
        user.wait(lambda: tab.picker.count())
        (index,) = (
            i
            for i in range(tab.picker.count())
            if tab.picker.itemText(i).startswith(f"{program.pid} ")
        )
        assert "programs.py" in tab.picker.itemText(index)
        tab.picker.setCurrentIndex(index)
        user.click(tab.watch_button)
        user.wait(lambda: tab.tiles.isVisible())
    user.wait(lambda: "It ended after" in tab.caption.text() and tab.watch_button.text() == "Watch")
    assert "plugins CPU" in tab.caption.text()
    assert {card.finding.id for card in tab.cards} == {"app-memory", "app-device"}
    user.click(tab.watch_button)
    assert user.error() == f"There is no process {program.pid}."


def test_a_watched_program_stays_out_of_a_models_report_until_it_is_added(open_window, tmp_path):
    user = open_window()
    with running("leak") as program:
        user.window.jobs.watch(program.pid)
        user.wait(lambda: user.window.state().report.watched)
    user.wait(lambda: not user.window.jobs.busy)
    user.start()
    alone = load_report(user.save(tmp_path / "alone.png"))
    assert (alone.watched, alone.program_findings, len(alone.stretches)) == (None, [], 1)
    both = load_report(user.save(tmp_path / "both.png", "The watched program"))
    assert (both.watched.program.pid, len(both.stretches)) == (program.pid, 1)
    user.window.show_tab(user.window.watch)
    assert load_report(user.save(tmp_path / "program.png")).is_about_program
    user.window.clear()
    assert user.window.state().report.watched is None


@posix_only
def test_their_python_is_chosen_in_more_settings(open_window):
    user = open_window()
    user.start()
    user.click(user.sidebar.more_button)
    dialog = user.window.findChild(MoreSettings)
    dialog.lines["python"].setText("/no/such/python")
    user.click(dialog.apply_button)
    assert "There is no Python" in dialog.message.text()
    dialog.lines["python"].setText(str(oldest_openvino()))
    user.click(dialog.apply_button)
    assert user.wait_until_measuring().effective.openvino.startswith("2024.6")
    assert "and 2024.6.0" in user.window.strip.text()
