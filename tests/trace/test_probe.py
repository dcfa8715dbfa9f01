"""The probe's own build: its hooks, the sanitizers, and what is said where it is missing."""

import platform
import re
import runpy
import subprocess
import sys
from collections import defaultdict
from contextlib import closing

import openvino as ov
import pytest
from elftools.elf.elffile import ELFFile

from ovdiag.errors import MeasureError
from ovdiag.runner.trace import launch
from ovdiag.runner.trace.ledger import Ledger
from ovdiag.runner.trace.orders import Orders, Rule
from ovdiag.runner.trace.ring import Ring
from ovdiag.system.folders import resource
from tests.support import ROOT
from tests.trace.building import native

pytestmark = pytest.mark.engine
BUILD = runpy.run_path(str(ROOT / "packaging/build_probe.py"))


def test_each_hook_has_an_address_of_its_own_and_needs_only_libc():
    for hooks in resource("probe").glob("*/hooks.so"):
        with hooks.open("rb") as stream:
            elf, names = ELFFile(stream), defaultdict(set)
            for symbol in elf.get_section_by_name(".dynsym").iter_symbols():
                if symbol.name.startswith("_ZN") and symbol["st_value"]:
                    # The two forms of a constructor or destructor are one function in OpenVINO too.
                    names[symbol["st_value"]].add(re.sub(r"([CD])2E", r"\g<1>1E", symbol.name))
            needed = [
                tag.needed for tag in elf.get_section_by_name(".dynamic").iter_tags("DT_NEEDED")
            ]
        assert {len(each) for each in names.values()} == {1}
        assert not [name for name in needed if "stdc++" in name]
    assert (resource("probe") / platform.machine() / "hooks.so").exists()


@pytest.mark.parametrize("sanitizer", ["address,undefined", "thread"])
def test_the_probe_is_clean_under_a_sanitizer(sanitizer, tiny, tmp_path):
    flags = ["-g1", f"-fsanitize={sanitizer}", "-fno-sanitize=vptr", "-O0"]
    BUILD["build"]("g++", tmp_path, flags)
    program = native("habits.cpp", tmp_path, *flags)
    # OpenVINO and oneTBB are not built with the sanitizers, so their own locks cannot be seen.
    options = {"TSAN_OPTIONS": "ignore_noninstrumented_modules=1", "TBB_ENABLE_SANITIZERS": "1"}
    # oneTBB loses one observer of its own, now and then.
    (tmp_path / "known").write_text("leak:tbb::detail::r1::observe\n")
    options["LSAN_OPTIONS"] = f"suppressions={tmp_path / 'known'}:print_suppressions=0"
    inputs, answers = (tmp_path / name for name in ("inputs", "answers"))
    inputs.mkdir(), answers.mkdir()
    fed = Orders(inputs=inputs, most_bytes=2**20)
    change = Rule(file=str(tiny), properties={"PERF_COUNT": "YES"}, shapes={0: shape_of(tiny)})
    changed = Orders([change], recorded=inputs, answers=answers, most_bytes=2**20)
    for name, calls, expected, orders in (
        ("callbacks", 300, 900, fed),
        ("reopen_detector", 4, 20, changed),
        ("callbacks", 5, 15, Orders([change])),
        ("reopen_detector", 2, 10, Orders([Rule(device="NO_SUCH_DEVICE")])),
    ):
        with closing(Ring()) as ring:
            ledger = Ledger(0)
            done = subprocess.run(
                ["setarch", "-R", program, name, tiny, str(calls)],
                env=options | launch.probe_environment(tmp_path / "hooks.so", ring.path, orders),
                capture_output=True,
                text=True,
            )
            ledger.add(ring.take(is_last=True))
        assert (done.returncode, done.stderr) == (0, ""), done.stderr
        assert ledger.snapshot().models[0].calls == expected
        assert ("PERF_COUNT" in ledger.snapshot().models[0].asked) == (change in orders.rules)
    assert [*answers.rglob("*.bin")]


def shape_of(model):
    return str(ov.Core().read_model(model).input().partial_shape)


def test_without_a_compiler_the_rest_installs_and_trace_says_why(tmp_path, monkeypatch):
    monkeypatch.setitem(BUILD["build_all"].__globals__, "TARGET", tmp_path / "probe")
    monkeypatch.setenv("PATH", "")
    BUILD["build_all"]()
    monkeypatch.setattr(launch, "resource", lambda name: tmp_path / name)
    with pytest.raises(MeasureError, match=r"no probe for tracing. There was no g\+\+"):
        launch.usable_probe(tmp_path)


def test_on_windows_it_offers_watch(monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    with pytest.raises(MeasureError, match=r"needs Linux.*ovdiag watch"):
        launch.check(launch.Command(["app.exe"]))
