"""The field trial: eight public applications, traced, attached to, and with a fix proven in them.

The truth is each application's own count of frames, and a profile that is made without ovdiag.
"""

import argparse
import base64
import itertools
import json
import os
import socket
import statistics
import subprocess
import threading
import time
import urllib.parse
import urllib.request
from contextlib import closing, contextmanager
from pathlib import Path

from ovdiag import load_report
from ovdiag.features import views_of
from ovdiag.features.program.rules.gains import is_advisable, lead_try
from ovdiag.settings import changes as keys
from tests.benchmarks import field_inputs
from tests.benchmarks.common import in_turn, spread
from tests.support import OVDIAG, wait_for

# Each application's Python.
PYTHONS = {
    "ultralytics": "vision", "rapidocr": "ocr", "nudenet": "nude", "chat": "genai",
    "whisper": "genai", "ffmpeg": None, "camera": "vision", "server": "ocr",
}  # fmt: skip
TRACED_S, TIMED_S, PAIRS = 12, 5, 3
QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


class Application:
    def __init__(self, name, folder):
        self.name, self.folder, self.pipe = name, folder, folder / f"{name}.pipe"
        # When each frame or answer was done, with the application's own figures for it.
        self.done, self._is_over = [], threading.Event()
        with socket.socket() as free:
            free.bind(("127.0.0.1", 0))
            self._port = str(free.getsockname()[1])
        self.pipe.unlink(missing_ok=True)
        os.mkfifo(self.pipe)
        counting = self._ask_the_server if name == "server" else self._read_the_pipe
        threading.Thread(target=counting, daemon=True).start()

    def _read_the_pipe(self):
        with os.fdopen(os.open(self.pipe, os.O_RDWR)) as lines:
            for line in lines:
                self.done.append((time.monotonic(), json.loads(line) if line[0] == "[" else None))

    def _ask_the_server(self):
        pages = (base64.b64encode(page.read_bytes()) for page in self.folder.glob("page*.png"))
        forms = [urllib.parse.urlencode({"image_data": page}).encode() for page in pages]
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        for form in itertools.takewhile(
            lambda _: not self._is_over.is_set(), itertools.cycle(forms)
        ):
            try:
                direct.open(f"http://127.0.0.1:{self._port}/ocr", form).read()
                self.done.append((time.monotonic(), None))
            except OSError:
                time.sleep(0.1)

    def close(self):
        self._is_over.set()

    def command(self, edit=None, *profile):
        folder = self.folder
        if self.name == "ffmpeg":
            model = f"model={folder}/denoiser.xml:input=x:output=y:scale=255:layout=nchw"
            steps = f"scale=320:180,format=rgb24,dnn_processing=dnn_backend=openvino:{model}"
            reading = ["-y", "-nostdin", "-stream_loop", "-1", "-i", folder / "clip.mp4"]
            writing = ["-vf", steps, "-f", "framecrc", "-flush_packets", "1", self.pipe]
            return [folder / "ff/bin/ffmpeg", *reading, *writing]
        tools = folder / PYTHONS[self.name] / "bin"
        if self.name == "server" and not edit:
            return [tools / "rapidocr_api", "--ip", "127.0.0.1", "--port", self._port]
        driver = Path(__file__).with_name("applications.py")
        words = [self.name, folder, self.pipe, json.dumps({"port": self._port, **(edit or {})})]
        return [tools / "python", driver, *words, *profile]

    @contextmanager
    def running(self, *words):
        self.done.clear()
        with subprocess.Popen(self.command(*words), **QUIET) as program:
            try:
                wait_for(lambda: len(self.done) > 4)
                yield program
            finally:
                program.terminate()

    def speed(self, from_s, until_s=float("inf")):
        """Returns its own frames or tokens a second."""
        times, figures = zip(*(x for x in self.done if from_s <= x[0] <= until_s), strict=True)
        if figures[-1]:
            return 1000 / statistics.fmean(each[0] for each in figures)
        return (len(times) - 1) / (times[-1] - times[0])

    def timed(self, *words):
        with self.running(*words):
            begun_s = time.monotonic()
            time.sleep(TIMED_S)
            return self.speed(begun_s)

    def report(self, step, *words):
        path = self.folder / f"{self.name}-{step}.json"
        subprocess.run([*map(str, [*OVDIAG, words[0], "--json", path, *words[1:]])], **QUIET)
        return load_report(path)


def share_of_inference(app):
    """Returns None for a program that has no profile."""
    if app.name in ("ffmpeg", "server"):
        return None
    app.timed(None, path := app.folder / "share.txt")
    own = [figures[1] for _, figures in app.done if figures]
    return statistics.fmean(own[1:]) if own else float(path.read_text())


def tell(what, report, own_speed):
    trace = report.trace
    speed = trace.generation.tokens_per_s if trace.generation else trace.fps
    lead = views_of(report)[0]
    print(f"  {what}: {f'{speed / own_speed:.3f}' if speed else 'no figure'} of {own_speed:.3g}")
    print(f"    {lead.headline} {lead.subheading}")
    for finding in filter(lambda each: each.is_fault, report.findings):
        print(f"    {finding.status}: {finding.title}", flush=True)


def observe(app):
    share = share_of_inference(app)
    app.done.clear()
    report = app.report("trace", "trace", "--seconds", TRACED_S, "--", *app.command())
    last_s = app.done[-1][0]
    tell("traced", report, app.speed(last_s - (report.trace.steady_s or TIMED_S)))
    print(f"    share of inference: {report.trace.inside_share}, and by its profile {share}")
    with app.running() as program:
        report = app.report("watch", "watch", program.pid, "--seconds", TRACED_S - 4)
        tell("attached", report, app.speed(time.monotonic() - (report.trace.steady_s or TIMED_S)))


def as_an_edit(tried):
    """Returns what the printed edit says, for `applications.py` to make."""
    changed = tried.models[0]
    edit = {"properties": dict(changed.asked)}
    for key, value in tried.changes.items():
        model, setting = keys.split_key(key)
        if setting == keys.WEIGHTS:
            edit["weights"] = value
        elif setting == keys.THREADS and value == keys.DEFAULT:
            edit["properties"]["INFERENCE_NUM_THREADS"] = "0"
        elif model and len({each.name for each in tried.models}) == 1 and changed.inputs:
            edit["only"] = changed.inputs[0].shape
    return edit


def prove(app):
    report = app.report("proof", "trace", "--prove", "--", *app.command())
    said, tried = views_of(report)[0], lead_try(report.trace)
    print(f"  proof: {said.headline} {said.subheading} {report.failure or ''}")
    if tried and is_advisable(tried) and app.name == "ffmpeg":
        print("    Not made by hand: its own command cannot set a property.")
    elif tried and is_advisable(tried):
        pairs = in_turn(app.timed, lambda: app.timed(as_an_edit(tried)), PAIRS)
        by_hand = spread(after / before for before, after in pairs)
        print(
            f"    {tried.changes}: {tried.goal} {tried.speedup:.2f}, by hand {by_hand}", flush=True
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=PYTHONS)
    parser.add_argument("--folder", type=Path, default=Path("build/field"))
    parser.add_argument("--only", choices=("observe", "prove"))
    given = parser.parse_args()
    os.environ.update(field_inputs.OFFLINE)
    field_inputs.prepare(folder := given.folder.absolute())
    for name in given.names:
        print(name, flush=True)
        with closing(Application(name, folder)) as app:
            for step in (observe, prove):
                if given.only in (None, step.__name__):
                    step(app)


if __name__ == "__main__":
    main()
