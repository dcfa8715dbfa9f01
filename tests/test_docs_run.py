"""Every command and the Python that the docs show, on small files of the names that they use.

Each is stopped once it has begun to measure. Other tests follow each command to its end.
"""

import re
import shlex
import shutil
import signal
import subprocess
import sys
from contextlib import closing, suppress

import pytest

from ovdiag.errors import CancelledError
from ovdiag.measuring.job import Job
from tests import decoders, models, videos
from tests.support import OVDIAG, ROOT, ovdiag, posix_only

pytestmark = [pytest.mark.engine, posix_only]
TEXT = "\n".join(
    page.read_text("utf-8") for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
)
IN_BLOCKS = re.findall(r"(?m)^ovdiag \w+ .*", "".join(re.findall(r"(?s)```sh\n(.*?)```", TEXT)))
# A word in capitals stands for something of the user's.
IN_SENTENCES = re.findall(r"`(ovdiag \w+ (?![^`]*\b(?:FILE|PID|COMMAND)\b)[^`]+)`", TEXT)
COMMANDS = sorted(
    {shlex.join(shlex.split(line, comments=True)) for line in IN_BLOCKS + IN_SENTENCES}
)


@pytest.fixture(scope="module")
def named_files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("docs")
    for name in set(re.findall(r"(\w+)\.xml", TEXT)) - {"fast"}:
        models.convolution(folder, name)
    for name in set(re.findall(r"\w+\.onnx", TEXT)):
        models.onnx_relu(folder, name.removesuffix(".onnx"), shape=[1, 3, 16, 16])
    for name in set(re.findall(r"\w+\.mp4", TEXT)):
        videos.write_clip(folder / name)
    for name in ("app.py", "counter.py", "detector", "run.sh"):
        (folder / name).write_text("#!/bin/true\n")
        (folder / name).chmod(0o755)
    for name in ("photos", "models"):
        (folder / name).mkdir()
    decoders.export(folder / "chat-model")
    videos.write_picture(folder / "photos/a.png")
    models.convolution(folder / "models")
    for name in ("shot.png", "old.png", "new.png"):
        shutil.copy(ROOT / "tests/fixtures/format-1.png", folder / name)
    return folder


@pytest.fixture
def folder(named_files, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{sys.prefix}/bin", prepend=":")
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    monkeypatch.chdir(shutil.copytree(named_files, tmp_path / "here"))


@pytest.fixture
def begun(monkeypatch):
    """Stops each job in this process at its first progress. It lists the jobs that began."""
    run, jobs = Job.run, []

    def until_it_begins(job, cancel, *_):
        with suppress(CancelledError):
            run(job, cancel, lambda progress: job.has_begun and cancel.set())
        jobs.append(job.has_begun)

    monkeypatch.setattr(Job, "run", until_it_begins)
    return jobs


def status_of(words):
    """Returns its exit status and its errors. A process of its own is stopped by Ctrl+C."""
    if not {"trace", "--png"} & {*words}:
        done = ovdiag(*words, folder=".")
        return done.returncode, done.stderr
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([*OVDIAG, *words], **pipes) as job:
        first = job.stderr.readline()
        if first.endswith("…\n"):
            job.send_signal(signal.SIGINT)
        said = first + job.communicate()[1]
    return job.returncode, said


@pytest.mark.parametrize("command", COMMANDS)
def test_the_command_is_taken_and_begins(command, folder, tmp_path, gpu, begun):
    if "--root" in command:
        ovdiag("doctor", "--capture", "box.tar.gz", folder=".")
    camera = videos.Camera(tmp_path)
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as program, closing(camera):
        ours = {
            "4711": program.pid,
            "/dev/video0": "yard.mp4",
            r"rtsp://\S+": camera.address,
            r"/opt/\w+-venv": sys.prefix,
        }
        for theirs, own in ours.items():
            command = re.sub(theirs, str(own), command)
        status, said = status_of(shlex.split(command)[1:])
    # Status 2 is a refusal. Without a number, `watch` lists the programs and asks for one.
    assert status != 2 or (command == "ovdiag watch" and "OpenVINO loaded" in said), said
    assert (all(begun), "Traceback" in said, "itself failed" in said) == (True, False, False), said


def test_the_python_runs(folder, gpu, begun, capsys):
    (code,) = re.findall(r"(?s)```python\n(.*?)```", TEXT)
    exec(code, {})
    assert begun[:6] == [True] * 6
    assert float(capsys.readouterr().out.split()[0]) > 0
