"""Starting and memory, with the driver's own cache and without it."""

from tests import models

MIB = 2**20


def test_a_driver_without_a_cache_compiles_at_every_start(intel):
    found = intel.findings(
        "diagnose", "builtin:tiny", "--only", "load-time", "--budget", 200, suite="bookworm"
    )["load-time"]
    assert (found["status"], found["title"].startswith("Starting takes")) == ("warning", True)
    assert found["figures"]["driver_cache_ms"] > 5 * found["figures"]["model_cache_ms"]


def test_the_compilers_memory_is_told_from_the_models(intel, tmp_path):
    words = ["builtin:tiny", "--only", "memory", "--budget", 120]
    found = intel.findings("diagnose", *words, XDG_CACHE_HOME=tmp_path)["memory"]
    assert (found["status"], found["title"].startswith("The GPU's compiler keeps")) == (
        "note",
        True,
    )
    assert found["figures"]["compiler_bytes"] > 80 * MIB


def test_neither_side_is_charged_for_going_first(intel, tmp_path):
    words = ["builtin:tiny", "--b", "feed=shared", "--seconds", 0.1]
    runs = intel.report("compare", *words, XDG_CACHE_HOME=tmp_path / "a")["runs"]
    a, b = (run["summary"]["rss_peak_bytes"] for run in runs)
    assert abs(a - b) < 30 * MIB
    same = [models.convolution(tmp_path, name) for name in "ab"]
    words = [*same, "--devices", "GPU", "--rounds", 1]
    cells = intel.report("matrix", *words, XDG_CACHE_HOME=tmp_path / "b")["matrix"]
    assert abs(cells[0]["rss_peak_bytes"] - cells[1]["rss_peak_bytes"]) < 30 * MIB
