"""A language model in the window."""

import pytest
from PySide6.QtWidgets import QLabel

from ovdiag import load_report
from tests import decoders

pytestmark = pytest.mark.engine


def test_it_opens_after_a_video_and_runs_in_tokens(open_window, tmp_path):
    user = open_window(source="builtin:clip")
    user.drop(decoders.export(tmp_path / "chat"))
    user.wait(lambda: user.monitor.model and user.monitor.model.language)
    assert user.monitor.settings.source is None
    user.start()
    live, sidebar = user.window.live, user.sidebar
    user.wait(lambda: live.tiles.language.first_token.caption.text() == "prompt of 512 tokens")
    toggles = (sidebar.device, sidebar.cache, sidebar.zero_copy, sidebar.mode)
    assert [toggle.isEnabled() for toggle in toggles] == [True, True, False, False]
    assert "Generation, tokens/s" in live.charts.readings()
    shown = [label.text() for label in user.window.findChildren(QLabel) if label.isVisible()]
    assert [text for text in shown if "fps" in text] == []
    assert load_report(user.save(tmp_path / "chat.png")).runs[-1].generation.tokens_per_s > 0
