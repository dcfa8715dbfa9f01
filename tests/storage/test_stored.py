"""What users stored opens whole. Every later release must pass this, with these files unchanged.

4221c01 wrote first-release/ and format-1*. 2e283b3 wrote trace, optimize and capacity.
"""

import gzip
import json
import shutil

import pytest

import ovdiag
from ovdiag.gui.state import preferences
from ovdiag.records.codec import encode
from ovdiag.storage import history, png_format
from ovdiag.storage.json_format import MOST_BYTES
from ovdiag.system.folders import config_folder, history_folder
from tests import support
from tests.reports import FIXTURES, lead_view, stored, stored_bytes

RELEASE = FIXTURES / "first-release"


def assert_holds(found, before, where="report"):
    if isinstance(before, dict):
        for key, value in before.items():
            assert_holds(found[key], value, f"{where}.{key}")
    elif isinstance(before, list):
        for index, pair in enumerate(zip(found, before, strict=True)):
            assert_holds(*pair, f"{where}[{index}]")
    else:
        assert found == before, where


# format-1-workload joins a video's diagnosis, a watched program and a picture.
@pytest.mark.parametrize("name", ["format-1", "format-1-workload", "trace", "optimize", "capacity"])
def test_a_report_opens_whole(name):
    assert_holds(encode(stored(name)), json.loads(stored_bytes(name)))


def test_a_picture_opens_whole():
    inside = json.loads(png_format.extract((FIXTURES / "format-1.png").read_bytes(), MOST_BYTES))
    assert_holds(encode(ovdiag.load_report(FIXTURES / "format-1.png")), inside)


@pytest.mark.parametrize(
    ("name", "headline", "in_command"),
    [
        ("trace", "It spends 41% of its time outside OpenVINO.", "trace --diagnose"),
        ("optimize", "The fastest is 4.0× faster (73 → 289 fps).", "--scale=255"),
        ("capacity", "Yes: this box takes 2 cameras at 15 fps. There is room", "--cameras=2"),
    ],
)
def test_a_report_still_says_what_it_said(name, headline, in_command):
    picture = lead_view(stored(name))
    assert headline in picture.headline
    assert in_command in " ".join(picture.command)
    assert headline in " ".join(
        support.ovdiag("report", FIXTURES / f"{name}.json.gz").stdout.split()
    )


def test_preferences_open_whole():
    shutil.copy(RELEASE / "preferences.json", config_folder())
    assert_holds(encode(preferences.load()), json.loads((RELEASE / "preferences.json").read_text()))


def test_the_history_opens_whole_and_is_saved_again_whole(tmp_path):
    (packed,) = RELEASE.glob("*.json.gz")
    content = gzip.decompress(packed.read_bytes())
    (history_folder() / packed.stem).write_bytes(content)
    (entry,) = history.entries()
    assert_holds(encode(ovdiag.load_report(entry.path)), json.loads(content))
    done = support.ovdiag("report", entry.path, "--json", tmp_path / "again.json")
    assert_holds(json.loads((tmp_path / "again.json").read_text()), json.loads(content))
    assert json.loads(content)["diagnosis"]["verdict"][:30] in done.stdout
