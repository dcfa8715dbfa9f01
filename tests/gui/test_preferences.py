"""What the window remembers."""

import json

import pytest

from ovdiag.gui.state import preferences
from ovdiag.settings import Settings
from ovdiag.system.folders import config_folder

STORED = {"format": 1, "theme": "dark", "hide_names": True, "settings": {"mode": "async"}}


@pytest.mark.parametrize(
    ("damage", "theme", "mode"),
    [
        ({"recent_models": 7}, "dark", "async"),
        ({"theme": []}, "system", "async"),
        ({"settings": {"mode": "async", "requests": -3, "feed": "spoon"}}, "dark", "async"),
        ({"settings": "none"}, "dark", "sync"),
        ({"format": 2}, "system", "sync"),
    ],
)
def test_a_bad_value_costs_only_itself_and_names_stay_hidden(damage, theme, mode):
    path = config_folder() / "preferences.json"
    path.write_text(text := json.dumps(STORED | damage))
    meant = preferences.Preferences(settings=Settings(mode=mode), theme=theme, hide_names=True)
    assert [preferences.load(), preferences.load()] == [meant, meant]
    assert path.with_suffix(".unreadable").read_text() == text


@pytest.mark.parametrize("hides", [True, False])
@pytest.mark.parametrize("form", ["```json\n{}\n```", "// mine\n{}", "{},"])
def test_a_file_that_is_no_longer_json_does_not_show_hidden_names(form, hides):
    text = form.format(json.dumps(STORED | {"hide_names": hides}))
    (config_folder() / "preferences.json").write_text(text)
    assert [preferences.load().hide_names, preferences.load().hide_names] == [hides, hides]
