"""The customer's video, program and OpenVINO, in the window."""

from contextlib import closing
from unittest import mock

import pytest

from ovdiag.gui.dialogs.more_settings import MoreSettings
from ovdiag.storage.reading import load_report
from tests import videos
from tests.support import oldest_openvino, posix_only

pytestmark = pytest.mark.engine


def screenshot(user):
    """Returns whether the frame was on screen while the picture was taken, and the report."""
    page, preview, shown = user.window.page, user.window.live.pipeline.preview, []
    grab = page.grab
    with mock.patch.object(
        page, "grab", side_effect=lambda: shown.append(preview.isVisible()) or grab()
    ):
        path = user.saved(user.window.screenshot_button)
    assert preview.isVisible()
    return shown == [True], load_report(path)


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

    has_frame, report = screenshot(user)
    assert (has_frame, report.picture) == (False, None)
    user.window.add_frame.setChecked(True)
    has_frame, report = screenshot(user)
    assert has_frame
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
