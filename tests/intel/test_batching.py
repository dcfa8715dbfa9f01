"""Feeds and automatic batching. Only planted times, and differences of many times, are judged."""

import json
import re
import sys
from dataclasses import replace

import pytest

import ovdiag
from ovdiag.records.outputs import output_difference
from ovdiag.snippets import make_fix
from tests import models, videos
from tests.support import OVDIAG, loaded

SQUEEZENET = "builtin:squeezenet"
EVERY_FEED = """
import json, sys, threading
from contextlib import closing
from dataclasses import replace
from ovdiag.runner.session import Session
from ovdiag.settings import FEEDS, Settings
from ovdiag.views.captions import feed_caption

found, cancel = {}, threading.Event()
for mode in ("sync", "async"):
    with closing(Session(Settings(sys.argv[1], "GPU", mode=mode), cancel)) as host:
        for feed in FEEDS:
            guest = Session(replace(host.settings, feed=feed), cancel, host=host)
            guest.load()
            guest.run(0.1)
            run = guest.snapshot()
            seen = [run.effective.feed, run.effective.auto_batch, feed_caption(run)]
            found[f"{mode} {feed}"] = seen
print(json.dumps(found))
"""


@pytest.mark.parametrize("chip", ["jsl", "adln", "a380"])
def test_every_feed_runs_sync_and_async(intel, chip, tmp_path):
    done = intel.run(sys.executable, "-c", EVERY_FEED, models.pointwise(tmp_path), chip=chip)
    assert done.returncode == 0, done.stderr
    found = json.loads(done.stdout)
    assert (len(found), found["sync device"][:2]) == (10, ["device", None])
    assert (found["async device"][0], found["async device"][1] > 1) == ("copy", True)
    assert found["async host"][2] == found["async shared"][2] == "Still copied, into the batch"
    assert ("no USM" in found["sync host"][2], "copied again" in found["sync none"][2]) == (
        chip == "jsl",
    ) * 2


def test_a_batch_that_never_fills_is_named_first_and_the_rest_is_measured_without_it(intel):
    report = intel.report(
        "diagnose", SQUEEZENET, "-d", "GPU", "--hint", "throughput", "--only", "auto-batch,device",
        "--budget", 100, NULLGPU_THREAD_US=0.1,
    )  # fmt: skip
    wait, device = report["findings"][0], next(f for f in report["findings"] if f["id"] == "device")
    assert (wait["id"], wait["status"], wait["figures"]["speedup"] > 20) == (
        "auto-batch",
        "problem",
        True,
    )
    assert report["diagnosis"]["verdict"].startswith("Each call waits 1.0 s for a batch of ")
    assert ("file name" in wait["detail"], "MiB of GPU memory" in wait["detail"]) == (True, True)
    against = report["runs"][report["comparisons"][device["comparison"]]["a"]]
    assert against["effective"]["auto_batch"] is None
    assert device["figures"]["speedup"] < wait["figures"]["speedup"] / 5
    assert "measured without the automatic batch" in device["evidence"]
    assert "confirmed in a second test" in report["diagnosis"]["detail"]


def test_a_paced_run_keeps_its_rate_and_its_length_and_says_that_frames_wait(intel):
    words = [SQUEEZENET, "--mode", "async", "--rate", 30]
    done = intel.run(*OVDIAG, "run", *words, "--seconds", 2, "--json", "-")
    (run,) = json.loads(done.stdout)["runs"]
    # Whole rounds of requests would be 128 calls or more.
    assert (run["summary"]["iterations"] < 120, run["summary"]["fps"] < 33) == (True, True)
    assert f"automatic batch of {run['effective']['auto_batch']}" in " ".join(done.stderr.split())
    assert "frames wait up to" in done.stderr
    finding = intel.findings("diagnose", *words, "--only", "auto-batch", "--budget", 100)[
        "auto-batch"
    ]
    assert (finding["status"], finding["figures"]["speedup"] > 5) == ("problem", True)
    told_ms = float(re.search(r"\(([\d.]+)( s|) →", finding["evidence"])[1])
    assert told_ms > 300 or told_ms < 2, "the paced latency, in ms or in s"


def test_auto_is_batched_too_and_the_property_ends_it(intel):
    def batch(*words):
        report = intel.report("run", SQUEEZENET, "--mode", "async", "--seconds", 0.1, *words)
        return report["runs"][0]["effective"]["auto_batch"]

    assert batch("--device", "AUTO") > 1
    assert batch("--property", "ALLOW_AUTO_BATCHING=NO") is None


def test_the_fix_keeps_the_outputs_on_a_gpu_that_computes(gpu, tmp_path):
    model = models.pointwise(tmp_path)
    report = ovdiag.diagnose(model, hint="throughput", only="auto-batch", budget=120)
    assert report.runs[0].effective.auto_batch > 1
    assert report.diagnosis.advice.settings.properties == {"ALLOW_AUTO_BATCHING": "NO"}
    assert "confirmed in a second test" in report.diagnosis.detail
    assert "-b 1" in report.diagnosis.advice.benchmark_app


@pytest.mark.parametrize("rate", [None, 200.0])
def test_batched_requests_give_each_frame_its_own_outputs(gpu, tmp_path, rate):
    model = models.pointwise(tmp_path)
    with (
        loaded(model, "GPU", mode="async", requests=4, rate=rate) as batched,
        loaded(model, "GPU") as plain,
    ):
        assert batched.snapshot().effective.auto_batch == 4
        assert output_difference(plain.outputs(6), batched.outputs(6)) < 0.001


def test_the_video_snippet_does_not_wait_for_a_batch(gpu, tmp_path):
    model, clip = models.pointwise(tmp_path), str(videos.write_clip(tmp_path / "a.mp4"))
    with loaded(model, "GPU", mode="async", source=clip) as session:
        fix = make_fix(
            "speed",
            session.settings,
            replace(session.settings, decode="overlapped"),
            session.snapshot(),
        )
        requests = session.snapshot().effective.requests
    assert f"AsyncInferQueue(compiled, {requests})" in fix.python


def test_a_further_models_batch_is_named_and_the_property_reaches_it(intel):
    words = ["builtin:tiny", "--device", "CPU", "--mode", "async", "--also", f"{SQUEEZENET}@GPU"]
    finding = intel.findings("diagnose", *words, "--rate", 10, "--only", "auto-batch")["auto-batch"]
    assert (finding["status"], "other models" in finding["title"]) == ("warning", True)
    report = intel.report("run", *words, "--property", "ALLOW_AUTO_BATCHING=NO", "--seconds", 0.1)
    assert report["runs"][0]["effective"]["further_auto_batches"] == [1]
