"""A program that is already running is traced as far as the rights allow, and never harmed."""

import json
import os
import re
import subprocess
import sys
import threading
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from ovdiag.engine import builtin_models
from ovdiag.errors import MeasureError
from ovdiag.runner.attach import uprobes
from ovdiag.runner.attach.objects import Objects
from ovdiag.runner.attach.tracer import AttachedTracer
from ovdiag.runner.attach.uprobes import NEEDS_ROOT, why_no_uprobes
from ovdiag.system import perf, programs, rights, root_helper
from ovdiag.system.code_files import mappings_of
from tests import decoders, models
from tests.support import OVDIAG, report_of, wait_for
from tests.trace.attaching import contained, service
from tests.trace.building import HABITS, PROGRAMS

pytestmark = pytest.mark.engine
SERVICE = [sys.executable, PROGRAMS / "service.py"]
# The files of the tests stay readable.
AS_NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"] * (os.geteuid() == 0)
# Otherwise access() forgets that right, and a checkout under /root hides py-spy.
AS_NOBODY += ["--securebits=+no_setuid_fixup"] * (os.geteuid() == 0)
AS_NOBODY += ["--inh-caps=+dac_override", "--ambient-caps=+dac_override"] * (os.geteuid() == 0)


def _why_not_as_root():
    if why := why_no_uprobes():
        return why
    try:
        events = perf.ThreadEvents(os.getpid())
        events.add_probe("any", "/bin/true", 0, 8)
    except OSError as error:
        return f"the kernel gives no uprobes here: {error}"
    events.close()
    return subprocess.run(["unshare", "-mpf", "true"], capture_output=True, text=True).stderr


as_root = pytest.mark.skipif(bool(why_not := _why_not_as_root()), reason=why_not)


def assert_true_to_its_stopwatch(running):
    trace, calls_per_s, median_ms = running.attached(5)
    (model,) = trace.models
    assert trace.fps == pytest.approx(calls_per_s, rel=0.05)
    assert model.latency_ms == pytest.approx(median_ms, rel=0.05)
    assert (model.failed_calls, model.compiles, trace.dropped_events) == (0, None, 0)
    return trace


@as_root
@pytest.mark.alone
def test_a_python_service_has_its_rate_its_latency_and_its_hot_line(tmp_path):
    # Its stopwatch also holds the 0.2 ms of OpenVINO's Python binding.
    builtin_models.write("resnet50", model := tmp_path / "resnet50.xml")
    with service(tmp_path, *SERVICE, model) as running:
        trace = assert_true_to_its_stopwatch(running)
    assert (trace.models[0].name, trace.models[0].device) == (str(model), "CPU")
    assert trace.hot_spots[0].where.endswith("letterbox")


@as_root
@pytest.mark.alone
def test_a_cpp_service_in_a_container_is_listed_timed_and_diagnosed(
    cpp, squeezenet, tmp_path, monkeypatch
):
    # As for a build of OpenVINO whose code ends in another way.
    monkeypatch.setattr(uprobes, "_ENDING", re.compile(b"no such code"))
    inside = Path("/mnt", squeezenet.name)
    with service(tmp_path, *contained(squeezenet), cpp, "service", inside, 0) as running:
        pid = running.process.pid
        trace = assert_true_to_its_stopwatch(running)
        listed = {each.pid: each.runs_as for each in programs.with_openvino()[0]}
        report = report_of("watch", pid, "--seconds", 1, "--diagnose", "--only", "outputs")
    assert (listed[pid], inside.exists()) == ("container", False)
    assert trace.models[0].called_at == "service() in habits"
    assert report["runs"][0]["model"]["inputs"][0]["shape"] == "[1,3,224,224]"


@as_root
def test_async_calls_are_counted_with_their_ends(squeezenet):
    with subprocess.Popen([*HABITS, "queue", squeezenet]) as program:
        wait_for(lambda: "intel_cpu" in Path(f"/proc/{program.pid}/maps").read_text())
        trace = report_of("watch", program.pid, "--seconds", 5)["trace"]
        program.kill()
    (model,) = trace["models"]
    assert (model["async_calls"], model["most_in_flight"]) == (model["calls"], 4)


@as_root
@pytest.mark.parametrize("knows_ending", [True, False], ids=["its own end", "return addresses"])
def test_a_program_that_throws_through_infer_survives(cpp, tmp_path, knows_ending, monkeypatch):
    if not knows_ending:
        monkeypatch.setattr(uprobes, "_ENDING", re.compile(b"no such code"))
    with service(tmp_path, cpp, "service", models.fails_when_inferring(tmp_path), 0) as running:
        (model,) = report_of("watch", running.process.pid, "--seconds", 2)["trace"]["models"]
        assert running.goes_on()
    assert (model["calls"], model["failed_calls"] > 10) == (0, True)


@as_root
def test_calls_whose_models_cannot_be_read_are_not_taken_for_frames(squeezenet, monkeypatch):
    # As on OpenVINO 2024.0, whose requests do not lead to their model.
    monkeypatch.setattr(Objects, "model_of", lambda self, request: None)
    with subprocess.Popen([*HABITS, "several_models", squeezenet]) as program:
        try:
            wait_for(lambda: "intel_cpu" in Path(f"/proc/{program.pid}/maps").read_text())
            time.sleep(1)
            (tracer := AttachedTracer(program.pid)).follow(3, threading.Event(), lambda: None)
        finally:
            program.kill()
    trace = tracer.trace()
    assert (trace.fps, trace.main_model.fps > 0) == (None, True)
    assert "cannot be told apart" in trace.unseen


@as_root
def test_a_program_that_writes_text_has_no_fps_and_is_not_taken_for_its_tokenizer(tmp_path):
    command = [sys.executable, PROGRAMS / "writes.py", decoders.export(tmp_path / "chat"), "9999"]
    with subprocess.Popen(command) as program:
        try:
            wait_for(lambda: "intel_cpu" in Path(f"/proc/{program.pid}/maps").read_text())
            (tracer := AttachedTracer(program.pid)).follow(4, threading.Event(), lambda: None)
        finally:
            program.kill()
    trace = tracer.trace()
    assert trace.fps is None
    assert "tokens a second" in trace.unseen
    assert trace.main_model.fps > 0
    assert "tokenizer" not in trace.main_model.name


@as_root
@pytest.mark.alone
def test_work_after_a_call_that_throws_is_no_sleep(tmp_path):
    command = [*HABITS, "works_and_throws", models.fails_when_inferring(tmp_path)]
    with subprocess.Popen(command) as program:
        wait_for(lambda: "intel_cpu" in Path(f"/proc/{program.pid}/maps").read_text())
        trace = report_of("watch", program.pid, "--seconds", 3)["trace"]
        program.kill()
    assert trace["work_share"] > 0.7 * (1 - trace["inside_share"])


@as_root
def test_nothing_stays_behind_when_ovdiag_is_killed(cpp, squeezenet, tmp_path):
    def changed_bytes():
        """Counts those in which its code differs from its files."""
        found = 0
        with Path(f"/proc/{pid}/mem").open("rb") as memory:
            for each in mappings_of(pid):
                if "x" in each.access and each.name.startswith(("libopenvino.so", "habits")):
                    memory.seek(each.low)
                    on_disk = Path(each.path).read_bytes()[each.offset :][: each.high - each.low]
                    code = np.frombuffer(memory.read(len(on_disk)), np.uint8)
                    found += int((code != np.frombuffer(on_disk, np.uint8)).sum())
        return found

    with service(tmp_path, cpp, "service", squeezenet, 0) as running:
        pid = running.process.pid
        with subprocess.Popen([*OVDIAG, "watch", str(pid)], stderr=subprocess.DEVNULL) as watch:
            wait_for(lambda: changed_bytes() >= 5)
            watch.kill()
        wait_for(lambda: not changed_bytes())
        assert running.goes_on()


@as_root
def test_the_helper_lends_roots_rights_and_opens_nothing_else(squeezenet, tmp_path):
    with service(tmp_path, *SERVICE, squeezenet) as running:
        rights.ask_for_root(threading.Event(), through=["env"])
        try:
            # Only the helper is root now.
            os.seteuid(65534)
            with pytest.raises(PermissionError):
                rights.perform(root_helper.open_file, "/etc/passwd")
            maps = rights.read_text(f"/proc/{running.process.pid}/maps")
            os.seteuid(0)
            trace = running.attached(3)[0]
        finally:
            os.seteuid(0)
            rights.give_root_back()
    assert "libopenvino" in maps
    assert trace.main_model.calls > 10


@as_root
def test_root_never_runs_another_users_python(squeezenet, tmp_path):
    for user, python in ((AS_NOBODY, None), ([], sys.executable)):
        with service(tmp_path, *user, *SERVICE, squeezenet) as running:
            tracer = AttachedTracer(running.process.pid)
            tracer.follow(0.3, threading.Event(), lambda: None)
        assert tracer.python == python
        # It has ended, and its model can still be diagnosed.
        assert tracer.model_file(0, tmp_path) == squeezenet


def test_rights_that_are_not_given_are_told():
    for through, words in ((["no-pkexec"], "has no no-pkexec"), (["false"], "were not given")):
        with pytest.raises(MeasureError, match=words):
            rights.ask_for_root(threading.Event(), through)


@pytest.mark.alone
def test_its_own_user_sees_its_hot_line_and_its_model_but_no_fps(squeezenet, tmp_path):
    scope = Path("/proc/sys/kernel/yama/ptrace_scope")
    if scope.exists() and int(scope.read_text()):
        pytest.skip("this system lets no user read their other processes")
    with service(tmp_path, *AS_NOBODY, *SERVICE, squeezenet) as running:
        words = [*AS_NOBODY, *OVDIAG, "watch", running.process.pid, "--seconds", 6, "--json", "-"]
        environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}
        done = subprocess.run([*map(str, words)], capture_output=True, env=environment, check=True)
    trace = json.loads(done.stdout)["trace"]
    assert (trace["fps"], trace["models"][0]["calls"], trace["unseen"]) == (None, None, NEEDS_ROOT)
    assert (trace["models"][0]["name"], trace["outcome"] != "clear") == (squeezenet.name, True)
    assert trace["hot_spots"][0]["where"].endswith("letterbox")
    assert 0 < trace["inside_share"] < 1


@pytest.mark.parametrize(
    ("group", "expected"),
    [
        ("0::/system.slice/frigate.service", ("service", "frigate")),
        (f"0::/system.slice/docker-{'ab12' * 16}.scope", ("container", "ab12ab12ab12")),
        ("0::/user.slice/user-1000.slice/user@1000.service/app.slice/vte.scope", (None, "")),
    ],
)
def test_the_list_tells_a_service_from_a_container(monkeypatch, group, expected):
    groups = {"/proc/7/cgroup": f"{group}\n"}
    monkeypatch.setattr(programs, "read_text", lambda path: groups.get(str(path), ""))
    assert programs._how_it_runs(7) == expected


def test_a_thread_that_ends_before_it_is_probed_is_no_refusal():
    if why := why_no_uprobes():
        pytest.skip(why)
    may_end = threading.Event()
    (thread := threading.Thread(target=may_end.wait, daemon=True)).start()
    with closing(perf.ThreadEvents(thread.native_id)) as events:
        may_end.set()
        wait_for(lambda: not Path(f"/proc/{thread.native_id}").exists())
        with pytest.raises(ProcessLookupError):
            events.add_probe("entry", os.path.realpath(sys.executable), 0, 8)
