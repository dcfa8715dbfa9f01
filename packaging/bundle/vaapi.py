"""Builds a small libavcodec that decodes H.264 and HEVC through the box's own libva."""

import functools
import os
import re
import shutil
from pathlib import Path

from workshop import BUILD, conda_environment, fresh, run

# Ubuntu 22.04's. A newer one's headers would ask for functions that it lacks.
_LIBVA = "libva=2.14"
_OPTIONS = (
    *(f"--disable-{part}" for part in (
        "everything", "autodetect", "programs", "doc", "asm", "debug", "static", "network",
        "avformat", "avfilter", "avdevice", "swscale", "swresample",
    )),
    *(f"--enable-{part}" for part in ("small", "shared", "pthreads", "vaapi")),
    "--enable-decoder=h264,hevc", "--enable-hwaccel=h264_vaapi,hevc_vaapi", "--build-suffix=-va",
)  # fmt: skip
_NOTICE = """\
This bundle holds libavcodec and libavutil of {source}, unchanged, under the LGPL, version 2.1 or
later. Their source: https://ffmpeg.org/releases/
They lie in site-packages/ovdiag/resources/vaapi, where you may replace them. They were built with:

./configure {options}
"""


def add_decoder(site: Path, licences: Path) -> None:
    source, target = _built(), fresh(site / "ovdiag/resources/vaapi")
    util = next((source / "libavutil").glob("libavutil-va.so.*"))
    shutil.copy(util, target)
    shutil.copy(source / "libavcodec/libavcodec-va.so", target)
    run("strip", *target.iterdir())
    run("patchelf", "--set-rpath", "$ORIGIN", *target.iterdir())
    folder = fresh(licences / "ffmpeg-vaapi")
    shutil.copy(source / "COPYING.LGPLv2.1", folder)
    (folder / "NOTICE").write_text(_NOTICE.format(source=source.name, options=" ".join(_OPTIONS)))


@functools.cache
def _built() -> Path:
    libva, source = conda_environment("linux-64", _LIBVA, name="libva"), _source()
    # Only its headers and its two libraries, or the linker would take conda's C library too.
    links = fresh(BUILD / "libva-links")
    for name in ("libva.so", "libva-drm.so"):
        shutil.copy(libva / "lib" / name, links)
    shutil.copytree(libva / "include/va", links / "va")
    paths = (f"--extra-cflags=-I{links}", f"--extra-ldflags=-L{links} -Wl,--allow-shlib-undefined")
    libraries = ("--extra-libs=-lva -lva-drm", f"--pkg-config={_stand_in_for_pkg_config(links)}")
    run("./configure", *_OPTIONS, *paths, *libraries, cwd=source)
    config = source / "config.h"
    # glibc has arc4random only from 2.36 on. The options' paths are those of this machine.
    text = re.sub(r"(HAVE_ARC4RANDOM\w*) 1", r"\1 0", config.read_text())
    config.write_text(re.sub(r'(FFMPEG_CONFIGURATION) ".*"', r'\1 ""', text))
    run("make", f"-j{os.cpu_count()}", cwd=source)
    return source


def _stand_in_for_pkg_config(folder: Path) -> Path:
    """It adds no path to those that are given, so the host's own libva is not used."""
    (script := folder / "pkg-config").write_text("#!/bin/sh\n")
    script.chmod(0o755)
    return script


def _source() -> Path:
    """Fetches the release that this system's own package is made from. apt checks its signature."""
    work = fresh(BUILD / "ffmpeg-source")
    (work / "lists/partial").mkdir(parents=True)
    listing = ("apt-get", "indextargets", "--no-release-info", "--format")
    suite = re.search(r"(?m)^VERSION_CODENAME=(\w+)", Path("/etc/os-release").read_text())[1]
    known = (
        line.split() for line in run(*listing, "$(REPO_URI) $(RELEASE) $(COMPONENT)").splitlines()
    )
    places = {
        " ".join(words) for words in known if words[1:] in ([suite, "main"], [suite, "universe"])
    }
    (work / "list").write_text("".join(f"deb-src {place}\n" for place in sorted(places)))
    settings = {
        "Dir::State::lists": work / "lists", "Dir::Cache": work, "Dir::Etc::sourceparts": "-",
        "Dir::Etc::sourcelist": work / "list", "APT::Sandbox::User": "root", "Acquire::Retries": 3,
    }  # fmt: skip
    apt = ["apt-get", "-qq", *(f"-o{key}={value}" for key, value in settings.items())]
    run(*apt, "update")
    run(*apt, "source", "--download-only", "ffmpeg", cwd=work)
    run("tar", "xf", next(work.glob("ffmpeg_*.orig.tar.xz")), cwd=work)
    return next(work.glob("ffmpeg-*/"))
