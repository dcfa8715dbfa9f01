"""What release 4221c01 offered and stored. Its fixtures were written by that release."""

import argparse
import dataclasses
import gzip
import inspect
import json
import re
import shutil
import typing

import pytest

import ovdiag
from ovdiag.checks import CHECKS
from ovdiag.cli import main, report
from ovdiag.export import history
from ovdiag.gui.state import preferences
from ovdiag.records.codec import encode
from ovdiag.system.folders import config_folder, history_folder
from tests.fake_engine import FakeBox
from tests.reports import FIXTURES

RELEASE = FIXTURES / "first-release"
SURFACE = json.loads((RELEASE / "surface.json").read_text())


@pytest.mark.parametrize("command", SURFACE["flags"])
def test_every_flag_is_still_there(command, capsys):
    with pytest.raises(SystemExit):
        main.main([*command.split(), "--help"])
    offered = re.findall(r"-[-\w]+", capsys.readouterr().out)
    assert set(SURFACE["flags"][command].split()) <= set(offered)


def test_every_name_argument_default_and_check_is_still_there():
    assert set(SURFACE["names"]) <= set(ovdiag.__all__)
    assert set(SURFACE["checks"].split()) <= set(CHECKS)
    for name, before in SURFACE["calls"].items():
        parameters = inspect.signature(getattr(ovdiag, name)).parameters.values()
        now = [str(each.replace(annotation=each.empty)) for each in parameters]
        assert [each for each in now if each in before] == before


def test_a_report_keeps_every_attribute():
    found = {}

    def walk(kind):
        for argument in typing.get_args(kind):
            walk(argument)
        if dataclasses.is_dataclass(kind) and kind.__name__ not in found:
            found[kind.__name__] = {*typing.get_type_hints(kind), *vars(kind)}
            for hint in typing.get_type_hints(kind).values():
                walk(hint)

    walk(ovdiag.Report)
    for name, attributes in SURFACE["attributes"].items():
        assert set(attributes.split()) <= found[name], name


def holds(now, before):
    if isinstance(before, dict):
        return all(key in now and holds(now[key], value) for key, value in before.items())
    if isinstance(before, list):
        return len(now) == len(before) and all(map(holds, now, before))
    return now == before


def test_preferences_open_whole():
    shutil.copy(RELEASE / "preferences.json", config_folder())
    assert holds(encode(preferences.load()), json.loads((RELEASE / "preferences.json").read_text()))


def test_the_history_opens_whole_and_is_saved_again_whole(tmp_path, capsys):
    (packed,) = RELEASE.glob("*.json.gz")
    content = gzip.decompress(packed.read_bytes())
    (history_folder() / packed.stem).write_bytes(content)
    (entry,) = history.entries()
    assert holds(encode(ovdiag.load_report(entry.path)), json.loads(content))
    arguments = argparse.ArgumentParser()
    report.configure(arguments)
    report.execute(
        arguments.parse_args([str(entry.path), "--json", str(tmp_path / "again.json")]), None
    )
    assert holds(json.loads((tmp_path / "again.json").read_text()), json.loads(content))
    assert json.loads(content)["diagnosis"]["verdict"][:30] in capsys.readouterr().out


def test_the_python_calls_work(monkeypatch):
    FakeBox().install(monkeypatch)
    assert ovdiag.run("builtin:tiny", iterations=3, zero_copy=True).main_run.summary.fps
    compared = ovdiag.compare("builtin:tiny", {}, {"device": "CPU"}, seconds=1, goal="latency")
    assert compared.comparisons[0].verdict == "slower"
    for only in ("warm-up,cache", ["warm-up", "cache"]):
        assert len(ovdiag.diagnose("builtin:tiny", only=only, budget=30).findings) == 2
    with pytest.raises(ovdiag.OvdiagError, match="There is no file"):
        ovdiag.run("missing.onnx")
