"""The doctor names each broken link between Intel's video engine and OpenVINO."""

import json
from pathlib import Path

import pytest

from tests import videos
from tests.support import OVDIAG

# `$LIB` has the media driver's libraries, and `$DRIVER` is the driver.
_SETTING_UP = """
LIB=${{LIBVA_DRIVERS_PATH%/dri}} DRIVER=$LIBVA_DRIVERS_PATH/iHD_drv_video.so
hide() {{ for file in "$@"; do [ ! -e "$file" ] || mount --bind /dev/null "$file"; done; }}
{}
exec "$@"
"""
_ANY_LIBVA = '"$LIB"/libva-drm.so.2 /usr/lib/x86_64-linux-gnu/libva-drm.so.2'


def video_finding(media, fault, *flags, **options):
    command = ("sh", "-ec", _SETTING_UP.format(fault), "sh", *OVDIAG, "doctor", "--json", "-")
    done = media.run(*command, *flags, **options)
    assert done.returncode == 0, done.stderr
    (found,) = (f for f in json.loads(done.stdout)["findings"] if f["id"] == "video-driver")
    return found["status"], " ".join(
        [found["title"], found["evidence"], found["action"], *found["commands"], found["detail"]]
    )


@pytest.mark.parametrize(
    ("fault", "status", "said"),
    [
        ("rm /dev/dri/renderD128", "warning", "There is no GPU's device file"),
        (
            'chmod 0 /dev/dri/renderD128; set -- setpriv --bounding-set -dac_override "$@"',
            "warning",
            "may not open the GPU's device file",
        ),
        (f"hide {_ANY_LIBVA}", "note", "libva and libva-drm are missing"),
        (
            'for d in "$LIB" /usr/lib/x86_64-linux-gnu; do [ ! -d $d/dri ] || '
            "mount -t tmpfs none $d/dri; done",
            "note",
            "media driver is missing. To decode there, install Intel's media driver with libva. "
            "sudo apt install intel-media-va-driver",
        ),
        (
            'hide "$DRIVER" /usr/lib/x86_64-linux-gnu/dri/iHD_drv_video.so',
            "warning",
            "The media driver does not load",
        ),
        ("export LIBVA_DRIVER_NAME=i965", "warning", "LIBVA_DRIVER_NAME keeps the media driver"),
        (
            'mount --bind "$LIB/dri" /usr/lib/x86_64-linux-gnu/dri; LIBVA_DRIVERS_PATH=/opt/old',
            "warning",
            "unset LIBVA_DRIVERS_PATH",
        ),
        ("export NEOReadDebugKeys=1 EnableVaLibCalls=0", "warning", "cannot take its surfaces"),
        (
            "hide /usr/lib/x86_64-linux-gnu/libavcodec.so.*",
            "note",
            "libavcodec is missing or does not load. Install the package ffmpeg",
        ),
        ('hide "$LIB"/libmfx-gen.so.1.2', "ok", "need libmfx-gen.so.1.2, from the package"),
    ],
)
def test_a_broken_link_is_named(media, fault, status, said):
    found = video_finding(media, fault)
    assert (found[0], said in found[1]) == (status, True), found


def test_a_libva_that_is_older_than_the_driver_is_named(media):
    old = Path(media.run("sh", "-c", "echo $LIBVA_DRIVERS_PATH", suite="bookworm").stdout).parent
    fault = f'for f in libva.so.2 libva-drm.so.2; do mount --bind "{old}/$f" "$LIB/$f"; done'
    fault += "; hide /usr/lib/x86_64-linux-gnu/dri/iHD_drv_video.so"
    assert "libva is older than the media driver" in video_finding(media, fault)[1]


def test_a_driver_that_is_older_than_the_chip_is_named(media):
    said = video_finding(media, "", chip="lnl", suite="bookworm")[1]
    assert "does not start on this GPU. It may be older than the GPU" in said


def test_a_driver_that_crashes_is_named(media, tmp_path):
    crashing = "void abort(void); __attribute__((constructor)) void start(void) { abort(); }"
    fault = (
        f"echo '{crashing}' | gcc -shared -xc - -o {tmp_path}/bad.so; "
        f'mount --bind {tmp_path}/bad.so "$DRIVER"; hide /usr/lib/x86_64-linux-gnu/dri/iHD*'
    )
    assert "The media driver crashes or hangs" in video_finding(media, fault)[1]


@pytest.mark.parametrize(
    ("video", "status", "said"),
    [
        ({}, "ok", "It decoded your video"),
        ({"size": (4352, 64)}, "warning", "H.264 up to 4096×4096"),
        ({"pixels": "yuv444p"}, "warning", "does not decode h264 High 4:4:4"),
    ],
)
def test_the_users_video_is_tried(media, tmp_path, video, status, said):
    source = videos.write_clip(tmp_path / "a.mp4", frames=3, **video)
    found = video_finding(media, "", "--source", source, chip="jsl")
    assert (found[0], said in found[1]) == (status, True), found
