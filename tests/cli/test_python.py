import subprocess
import sys

import pytest

from tests import models, videos
from tests.support import oldest_openvino, ovdiag, posix_only, report_of

pytestmark = pytest.mark.engine


@posix_only
def test_openvino_2024_6_measures_with_its_analytics_off(tmp_path, monkeypatch, home):
    # A stand-in for the analytics package, which only tells that it was imported.
    marker = tmp_path / "imported"
    (tmp_path / "openvino_telemetry.py").write_text(
        f"open({str(marker)!r}, 'w')\nraise ImportError"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    python = oldest_openvino() / "bin/python"
    subprocess.run([python, "-c", "import openvino"], check=True)
    assert marker.exists(), "left alone, this release reaches for the package"
    marker.unlink()

    report = report_of(
        "run", "builtin:tiny", "--python", python, "--mode", "async", "--seconds", 0.2
    )
    assert report["machine"]["openvino"].startswith("2024.6.0")
    assert report["runs"][0]["effective"]["openvino"].startswith("2024.6.0")
    assert report["runs"][0]["summary"]["fps"] > 0
    assert not marker.exists()
    assert not (home / "intel").exists()


@posix_only
def test_a_comparison_of_releases_names_both(tmp_path):
    sides = ("--a", f"python={oldest_openvino()}", "--b", f"python={sys.executable}")
    done = ovdiag("compare", models.convolution(tmp_path), *sides, "--seconds", 0.1)
    said = " ".join(done.stdout.split())
    assert done.returncode == 0, done.stderr
    assert "OpenVINO 2024.6.0 and 2026." in said
    assert "Python oldest-openvino" in said


@posix_only
def test_their_python_borrows_our_decoder_and_runs_on_the_gpu_plugin(gpu, tmp_path):
    clip, model = videos.write_clip(tmp_path / "a.mp4"), models.convolution(tmp_path)
    words = ("--python", oldest_openvino(), "--source", clip, "--zero-copy", "--seconds", 0.1)
    (run,) = report_of("run", model, *words)["runs"]
    assert run["effective"]["devices"] == ["GPU.0"]
    assert run["pipeline"]["together"]["decode_ms"] > 0


@posix_only
@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        (["/no/such/python"], 2, "There is no Python at /no/such/python"),
        (["false"], 2, "is no Python that ovdiag can use"),
        ([sys.executable, "--in-process"], 2, "needs a process of its own"),
    ],
)
def test_a_python_that_cannot_be_used_is_named(words, status, message):
    done = ovdiag("run", "builtin:tiny", "--python", *words)
    assert (done.returncode, message in done.stderr) == (status, True), done.stderr


def test_a_missing_or_older_openvino_is_named(tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path], check=True)
    assert (
        "No module named 'openvino'" in ovdiag("run", "builtin:tiny", "--python", tmp_path).stderr
    )
    site = next(tmp_path.glob("[lL]ib/**/site-packages"))
    (site / "openvino.py").write_text("__version__ = '2023.3.0-13775'")
    done = ovdiag("run", "builtin:tiny", "--python", tmp_path)
    assert "it is 2023.3.0, and ovdiag needs 2024.6 or later" in done.stderr
