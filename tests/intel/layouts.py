"""Checks FFmpeg's offsets against the headers of each release, from conda-forge."""

import subprocess
import tempfile
from pathlib import Path

from ovdiag.records.ffmpeg import AVCODEC_VERSIONS, offsets

RELEASES = ("4.4", "5.1", "6.1", "7.1", "8", "9")
_PROGRAM = """
#include <libavcodec/avcodec.h>
#include <libavutil/hwcontext_vaapi.h>
int main(void) {{ printf("%d", LIBAVCODEC_VERSION_MAJOR); {} }}
"""


def offsets_in_headers(folder, *flags):
    """Returns the version of libavcodec whose headers the compiler finds, and its offsets."""
    names = offsets(AVCODEC_VERSIONS[0])
    prints = (f'printf(" %zu", offsetof({name.replace(".", ", ")}));' for name in names)
    (source := folder / "offsets.c").write_text(_PROGRAM.format(" ".join(prints)))
    subprocess.run(["gcc", *flags, source, "-o", folder / "offsets"], check=True)
    version, *found = map(int, subprocess.check_output([folder / "offsets"]).split())
    return version, dict(zip(names, found, strict=True))


if __name__ == "__main__":
    for release, expected in zip(RELEASES, AVCODEC_VERSIONS, strict=True):
        with tempfile.TemporaryDirectory() as name:
            prefix, channel = Path(name, "ffmpeg"), ("--override-channels", "-c", "conda-forge")
            fetch = ["micromamba", "create", "-qy", "--no-deps", *channel, "-p", prefix]
            subprocess.run([*fetch, f"ffmpeg={release}"], check=True)
            found = offsets_in_headers(Path(name), f"-I{prefix}/include")
        assert found == (expected, offsets(expected)), found
        print(f"FFmpeg {release}: the offsets are those of its headers")
