"""What a chip can use, as Intel's driver tells it."""

from tests.support import OVDIAG


def test_int8_is_ruled_out_on_jasper_lake_before_any_time_is_spent(intel):
    done = intel.run(*OVDIAG, "optimize", "builtin:tiny", "--only", "int8", chip="jsl")
    assert "GPU.0 has no INT8" in done.stdout
    assert "INT8" not in done.stderr


def test_the_peak_tests_compile_and_run(intel):
    words = ("diagnose", "builtin:tiny", "--only", "headroom", "--budget", 200)
    room = intel.report(*words, NULLGPU_THREAD_US=0.1)["headroom"]
    assert (room["precision"], room["peak_gflops"] > 0) == ("f16", True)
