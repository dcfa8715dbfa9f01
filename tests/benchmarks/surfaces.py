"""Do the figures for a video engine agree with planted times, and is memory level?"""

import argparse
import statistics

from tests import videos
from tests.benchmarks.common import own_home, report_of
from tests.intel.conftest import NULLGPU

# Milliseconds of decoding and of inference for a frame.
WAYS = ((20, 60), (50, 40))
# The same, and the rate that is inferred. Each camera sends 30 fps.
CAMERAS = ((3.2, 5, 5), (1, 19, 5))
FRAMES = 100_000


def box(decode_ms, infer_ms):
    """On this chip an inference is one submission. Jasper Lake adds more for its copies."""
    planted = (f"NULLGPU_DECODE_US={1000 * decode_ms}", f"NULLGPU_SUBMIT_US={1000 * infer_ms}")
    return ("env", *planted, NULLGPU, "--chip", "adln", "--media", "--counters")


def ways(clip):
    """The clip is small, so that the CPU's own work hardly counts."""
    for decode_ms, infer_ms in WAYS:
        words = ("diagnose", "builtin:tiny", "--source", clip, "--only", "decoder")
        report = report_of(*words, wrapper=box(decode_ms, infer_ms))
        figures = max((each["figures"] for each in report["findings"]), key=len)
        arithmetic = {
            "software_fps": 1000 / infer_ms,
            "copied_back_fps": 1000 / (decode_ms + infer_ms),
            "surfaces_fps": 1000 / (decode_ms + infer_ms),
            "copied_back_decode_ms": decode_ms,
            "surfaces_decode_ms": decode_ms,
            "surfaces_infer_ms": infer_ms,
        }
        ratios = (f"{name} {figures[name] / value:.3f}" for name, value in arithmetic.items())
        print(
            f"{decode_ms} and {infer_ms} ms, over the arithmetic: {', '.join(ratios)}", flush=True
        )


def cameras(clip):
    for decode_ms, infer_ms, fps in CAMERAS:
        words = ("capacity", "builtin:tiny", "--source", clip, "--fps", fps, "--feed", "surface")
        found = report_of(*words, wrapper=box(decode_ms, infer_ms))["capacity"]
        print(
            f"{decode_ms} and {infer_ms} ms: {found['most_cameras']} cameras, limit "
            f"{found['limit']}. Arithmetic: {1000 / max(30 * decode_ms, fps * infer_ms):.1f}.",
            flush=True,
        )


def memory(clip):
    for flags in (("--feed", "surface", "--mode", "async"), ("--decoder", "vaapi")):
        words = ("run", "builtin:tiny", "--source", clip, "--iterations", FRAMES, *flags)
        samples = report_of(*words, wrapper=box(0, 0))["runs"][0]["samples"]
        steady = [each for each in samples if each["phase"] == "steady" and each["counters"]]
        tenth = len(steady) // 10
        levels = (
            f"RSS {statistics.median(each['rss_bytes'] for each in part) / 2**20:.1f} MiB and "
            f"{statistics.median(each['counters']['resident_bytes'] for each in part) / 2**20:.1f}"
            " on the GPU"
            for part in (steady[tenth : 2 * tenth], steady[-tenth:])
        )
        print(f"{' '.join(flags)}: {', then '.join(levels)}", flush=True)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (ways, cameras, memory)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=parts)
    with own_home() as folder:
        for name in parser.parse_args().names:
            parts[name](videos.write_clip(folder / "clip.mp4", frames=100))
