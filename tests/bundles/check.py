"""Uses the built bundles in dist/ as a user would. Run as `python -m tests.bundles.check NAME…`."""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import closing, contextmanager
from pathlib import Path

from ovdiag.engine import builtin_models
from tests import models
from tests.trace.building import HABITS, PROGRAMS, native

os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"

from tests import videos
from tests.intel.conftest import NULLGPU
from tests.support import ROOT, oldest_openvino, wait_for
from tests.trace.attaching import service

DIST, SOFTGPU = ROOT / "dist", ROOT / "tests/softgpu/softgpu"
NOBODY = 65534
MINGW = "x86_64-w64-mingw32-gcc-win32"
LARGEST_BYTES = 220_000_000
# Not the display class, which Wine keeps for itself.
DRIVER_CLASS = r"HKLM\System\CurrentControlSet\Control\Class\{stand-in}"
WITH_STAND_IN = """
import ctypes, sys
from ovdiag.cli.main import main
load = ctypes.WinDLL
stand_ins = dict.fromkeys(("cfgmgr32", "powrprof"), sys.argv[1])
ctypes.WinDLL = lambda name, **more: load(stand_ins.get(name, name), **more)
main(["doctor", "--json", "-"])
"""


def run(*command, **options):
    words = [str(word) for word in command]
    done = subprocess.run(words, capture_output=True, text=True, errors="replace", **options)
    assert done.returncode == 0, f"{words}: status {done.returncode}\n{done.stdout}{done.stderr}"
    return done.stdout


def install(*packages):
    run(ROOT / "packaging/install-packages", *packages)


def built(pattern):
    return max(DIST.glob(pattern), key=lambda path: path.stat().st_mtime)


def write_models(folder):
    folder.mkdir(mode=0o755, parents=True)
    return [write(folder) for write in models.EVERY_FORMAT]


def exercise(ovdiag, model_paths, **options):
    for path in model_paths:
        report = json.loads(run(*ovdiag, "run", path, "--iterations", 5, "--json", "-", **options))
        assert report["runs"][0]["summary"]["iterations"] == 5
    checks = ("--only", "zero-copy,cache,outputs,layers,memory,contention", "--budget", 120)
    words = ("diagnose", "builtin:copy-bound", *checks, "--json", "-")
    report = json.loads(run(*ovdiag, *words, **options))
    statuses = {finding["id"]: finding["status"] for finding in report["findings"]}
    assert statuses["zero-copy"] == "problem", statuses
    skipped = [f["evidence"] for f in report["findings"] if f["status"] == "skipped"]
    assert not skipped, skipped
    for way in ("host", "device"):
        words = ("run", "builtin:tiny", "--source", "builtin:clip", "--prepare", way)
        video = json.loads(run(*ovdiag, *words, "--iterations", 5, "--json", "-", **options))
        assert video["runs"][0]["pipeline"]["footage"]["codec"] == "h264"
    print(
        f"  {len(model_paths)} formats and a video ran; {report['diagnosis']['verdict']}",
        flush=True,
    )


def exercise_int8(ovdiag, scratch, as_seen=str, **options):
    model, video = models.classifier(scratch), videos.write_clip(scratch / "calibration.mp4")
    words = (
        "optimize",
        as_seen(model),
        "--source",
        as_seen(video),
        "--pixels",
        "yolo",
        "--only",
        "int8",
    )
    (int8,) = json.loads(run(*ovdiag, *words, "--json", "-", **options))["options"]
    assert int8["output_difference"] < 0.1, int8
    print(f"  INT8 gave {int8['speedup']:.2f} times the speed", flush=True)


def exercise_cameras(ovdiag, **options):
    words = ("capacity", "builtin:resnet50", "--source", "builtin:clip", "--fps", 2, "--seconds", 1)
    found = json.loads(run(*ovdiag, *words, "--mode", "sync", "--json", "-", **options))["capacity"]
    assert found["most_cameras"] >= 1, found
    print(f"  it served {found['most_cameras']} cameras", flush=True)


def exercise_customers_workload(ovdiag, scratch, environment):
    """Every decoder must work without the libraries that the bundle leaves out."""

    def first_run(*words):
        words = ("run", "builtin:tiny", *words, "--iterations", 5, "--json", "-")
        return json.loads(run(ovdiag, *words, env=environment))["runs"][0]

    codecs = {"libx265": "hevc", "libvpx-vp9": "vp9", "libsvtav1": "libdav1d", "mpeg4": "mpeg4"}
    for encoder, decoder in codecs.items():
        clip = videos.write_clip(scratch / f"{decoder}.mkv", frames=3, codec=encoder)
        assert first_run("--source", clip)["pipeline"]["footage"]["codec"] == decoder
    assert first_run("--source", videos.write_picture(scratch / "a.png"))["summary"]["fps"]
    with closing(videos.Camera(scratch)) as camera:
        theirs = first_run("--source", camera.address, "--python", oldest_openvino())
    assert theirs["effective"]["openvino"].startswith("2024.6")
    assert theirs["summary"]["fps"]
    encoders = [*ovdiag.parent.rglob("libx26[45]*")]
    assert [path.stat().st_size < 50_000 for path in encoders] == [True, True], "GPL code is in it"
    print("  it decoded five more formats, and an RTSP stream under OpenVINO 2024.6")


def exercise_tracing(ovdiag, scratch, **options):
    builtin_models.write("squeezenet", model := scratch / "traced.xml")
    trace = (ovdiag, "trace", "--json", "-", "--")
    cpp = (native("habits.cpp", scratch), "callbacks", model, 10)
    (seen,) = json.loads(run(*trace, *cpp, **options))["trace"]["models"]
    assert (seen["calls"], seen["compiled_at"]) == (30, "callbacks() in habits"), seen
    seen = json.loads(run(*trace, *HABITS, "counter", model, 60, **options))["trace"]
    assert any("normalise" in spot["where"] for spot in seen["hot_spots"]), seen["hot_spots_note"]
    print("  it traced a C++ program, and found a Python program's hot line")
    door = [sys.executable, PROGRAMS / "spots.py", models.finds_red(scratch), scratch, 60]
    flags = ("--try", "precision=int8", "--save-model", scratch / "small.xml")
    (tried,) = json.loads(run(*trace[:-1], *flags, "--", *door, **options))["trace"]["tries"]
    assert (tried["took_effect"], tried["agreement"]["of"] > 0) == (True, True), tried
    print("  it quantized a program's model on its inputs, and tried that in the program")
    with service(scratch, sys.executable, PROGRAMS / "service.py", model) as running:
        watch = (ovdiag, "watch", running.process.pid, "--seconds", 6, "--json", "-")
        seen = json.loads(run(*watch, **options))["trace"]
    assert seen["models"][0]["name"] == "traced.xml", seen
    assert seen["fps"] or seen["unseen"], seen
    print(f"  it attached to a running program, and saw {seen['fps'] or 'no'} fps")


def exercise_surfaces(ovdiag, environment):
    """With no network, and with no FFmpeg on the box. Then with no libva either."""

    def without(libraries, *words):
        hiding = f'for f in {libraries}; do [ ! -e "$f" ] || mount --bind /dev/null "$f"; done'
        script = ("unshare", "--net", "--mount", "sh", "-ec", f'{hiding}; exec "$@"', "sh")
        words = ("run", "builtin:tiny", "--source", "builtin:clip", *words, "--iterations", 90)
        box = (NULLGPU, "--chip", "jsl", "--media", *script)
        return json.loads(run(*box, ovdiag, *words, "--json", "-", env=environment))["runs"][0]

    system = "/usr/lib/x86_64-linux-gnu"
    assert without(f"{system}/libav*.so.*", "--feed", "surface")["effective"]["feed"] == "surface"
    every_libva = f"{system}/libva*.so.* $LIBVA_DRIVERS_PATH/../libva*.so.*"
    notes = without(every_libva, "--zero-copy")["effective"]["notes"]
    assert "libva and libva-drm are missing" in notes[0], notes
    print("  it ran surfaces on its own decoder, and ran without libva")


@contextmanager
def display():
    install("xvfb", "xdotool")
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", "1366x768x24", "-ac", "-noreset"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        try:
            yield os.environ | {"DISPLAY": f":{int(server.stdout.readline())}"}
        finally:
            server.terminate()


def seconds_to_window(ovdiag, environment, ends_well=True):
    def window_is_up():
        assert process.poll() is None, "it ended with no window"
        search = ["xdotool", "search", "--onlyvisible", "--name", "^ovdiag$"]
        return subprocess.run(search, env=environment, capture_output=True).stdout

    begun = time.monotonic()
    with subprocess.Popen(list(map(str, ovdiag)), env=environment) as process:
        try:
            wait_for(window_is_up)
            took_s = time.monotonic() - begun
        finally:
            process.terminate()
    assert process.returncode == 0 or not ends_well, f"it ended with status {process.returncode}"
    return took_s


def linux(scratch):
    """The tar.gz and the single file, on the CPU and on the GPU plugin."""
    place = scratch / "my tools"
    place.mkdir()
    run("tar", "-xzf", built("*.tar.gz"), "--strip-components=1", "-C", place)
    single = shutil.copy(built("*-linux-x86_64"), scratch / "one file")
    (scratch / "tmp").mkdir()
    # A bundle must ignore the box's Python settings.
    own = {"HOME": str(scratch), "TMPDIR": str(scratch / "tmp"), "PYTHONHOME": "/nonexistent"}
    exercise([place / "ovdiag"], write_models(scratch / "模型 files"), env=os.environ | own)
    exercise_int8([place / "ovdiag"], scratch, env=os.environ | own)
    exercise_cameras([place / "ovdiag"], env=os.environ | own)
    assert max(file.stat().st_size for file in DIST.iterdir()) < LARGEST_BYTES
    exercise_customers_workload(place / "ovdiag", scratch, os.environ | own | {"PYTHONHOME": ""})
    drivers = {
        "NULLGPU_CACHE": os.environ.get("NULLGPU_CACHE", str(Path.home() / ".cache/nullgpu"))
    }
    exercise_surfaces(place / "ovdiag", os.environ | drivers | own)
    for ovdiag in (place / "ovdiag", single):
        exercise_tracing(ovdiag, scratch, env=os.environ | own | {"PYTHONHOME": "", "PATH": ""})
        words = ("run", "builtin:tiny", "--zero-copy", "--iterations", 5, "--json", "-")
        report = json.loads(run(SOFTGPU, ovdiag, *words, env=os.environ | own))
        assert report["runs"][0]["effective"]["devices"] == ["GPU.0"]
        with display() as environment:
            seconds_to_window([ovdiag], environment | own)
    assert not list((scratch / "tmp").iterdir()), "temporary files were left"
    print("  both ran on the GPU plugin and opened the window")


def deb(scratch):
    """In a bare Debian, as a user with no network, no root and a read-only home. Needs root."""
    install("debootstrap")
    root, package = scratch / "debian", built("*.deb")
    run("debootstrap", "--variant=minbase", "bookworm", root)
    shutil.copy(package, root / "tmp")
    (root / "tmp/.X11-unix").mkdir()
    portable = root / "srv/read only"
    portable.mkdir()
    run("tar", "-xzf", built("*.tar.gz"), "--strip-components=1", "-C", portable)
    single = shutil.copy(built("*-linux-x86_64"), root / "srv/one file")
    enter = (
        'mount -t proc proc "$0/proc"; mount --rbind /sys "$0/sys"; mount --rbind /dev "$0/dev"; '
        f'mount --bind /tmp/.X11-unix "$0/tmp/.X11-unix"; exec chroot --userspec={NOBODY}:{NOBODY} '
        '"$0" env -i PATH=/usr/bin HOME=/srv DISPLAY="$DISPLAY" "$@"'
    )
    as_user = ["unshare", "--mount", "--net", "sh", "-ec", enter, root]
    with display() as environment:
        lacking = [*map(str, as_user), "/srv/read only/ovdiag"]
        said = subprocess.run(lacking, env=environment, capture_output=True, text=True).stderr
        assert "sudo apt install" in said, said
        assert "libegl1" in said, said
        run(*as_user, "/srv/read only/ovdiag", "run", "builtin:tiny", "--iterations", 1)
        print("  with no desktop libraries, it ran headless and named what the window lacks")
        apt = ("chroot", root, "apt-get", "-y", "--no-install-recommends")
        run(*apt, "install", f"/tmp/{package.name}")
        for ovdiag in ("ovdiag", "/srv/read only/ovdiag", f"/{Path(single).relative_to(root)}"):
            seconds_to_window([*as_user, ovdiag], environment)
        print("  the .deb, the tar.gz and the single file opened the window")
    paths = [f"/{path.relative_to(root)}" for path in write_models(root / "srv/models")]
    exercise([*as_user, "ovdiag"], paths)
    (data := root / "srv/data").mkdir(mode=0o755)
    exercise_int8([*as_user, "ovdiag"], data, lambda path: f"/{path.relative_to(root)}")
    run(*apt, "purge", "ovdiag")
    left = [path for top in ("opt", "usr", "etc") for path in (root / top).rglob("*ovdiag*")]
    assert not left, left
    print("  it was removed cleanly")


def windows(scratch):
    """Under Wine."""
    install("wine", "wine64", "gcc-mingw-w64-x86-64-win32")
    shutil.unpack_archive(built("*.zip"), scratch / "my tools")
    (program,) = (scratch / "my tools").glob("*/ovdiag-cli.exe")
    library = program.parent / "python/bcryptprimitives.dll"
    run(MINGW, "-shared", Path(__file__).with_name("windows_random.c"), "-o", library)
    wine = {"WINEPREFIX": str(scratch / "wine"), "WINEDEBUG": "-all", "LC_ALL": "C.UTF-8",
            "WINEDLLOVERRIDES": "ucrtbase=n,b;mscoree,mshtml="}  # fmt: skip
    environment = {k: v for k, v in os.environ.items() if k != "DISPLAY"} | wine
    paths = [f"Z:{path}" for path in write_models(scratch / "模型 files")]
    try:
        options = {"env": environment, "stdin": subprocess.DEVNULL}
        exercise(["wine", program], paths, **options)
        exercise_int8(["wine", program], scratch, "Z:{}".format, **options)
        exercise_cameras(["wine", program], **options)
        exercise_windows_doctor(program.parent / "python/python.exe", scratch, **options)
        run("wineserver", "-w", env=environment)
        if int(re.search(r"\d+", run("wine", "--version"))[0]) < 10:
            print("  the window was NOT tried: it needs Wine 10")
            return
        use_older_qt(program.parent / "python/Lib/site-packages")
        with display() as shown:
            window = ["wine", program.with_name("ovdiag.exe")]
            seconds_to_window(window, environment | {"DISPLAY": shown["DISPLAY"]}, ends_well=False)
        print("  it opened the window, with Qt 6.9 in place of its own")
    finally:
        subprocess.run(["wineserver", "-k"], env=environment)


def exercise_windows_doctor(python, scratch, **options):
    source, library = Path(__file__).with_name("windows_devices.c"), scratch / "devices.dll"
    run(MINGW, "-shared", source, "-o", library)
    for key, name, value in (
        ("0007", "DriverVersion", "32.0.1"),
        ("0008", "OpenCLDriverName", "C:\\a.dll"),
    ):
        run("wine", "reg", "add", f"{DRIVER_CLASS}\\{key}", "/v", name, "/d", value, **options)
    report = json.loads(run("wine", python, "-c", WITH_STAND_IN, f"Z:{library}", **options))
    (card,), power = report["box"]["cards"], report["box"]["power"]
    assert (card["address"], card["driver"], card["driver_version"]) == (
        "0000:00:02.0",
        "igfxn",
        "32.0.1",
    ), card
    assert (card["opencl_driver"]["exists"], power["plan"]) == (False, "balanced"), (card, power)
    titles = [finding["title"] for finding in report["findings"][:2]]
    assert titles == ["The GPU is disabled.", "Windows is set to save power."], titles
    print("  its doctor read a stand-in's devices and power mode, and Wine's registry")


def use_older_qt(site):
    """From 6.10 on, Qt needs Windows' own ICU, which Wine lacks."""
    for path in [*site.glob("[Pp]y[Ss]ide6*"), *site.glob("shiboken6*")]:
        shutil.rmtree(path)
    wanted = ("--platform=win_amd64", "--only-binary=:all:", "PySide6-Essentials==6.9.3")
    run(sys.executable, "-m", "pip", "install", "--target", site, *wanted)


def no_avx(scratch):
    """From source, in one process: qemu-user does not follow exec."""
    install("qemu-user")
    python = ("qemu-x86_64", "-cpu", "Snowridge", sys.executable)
    words = ("run", "builtin:tiny", "--in-process", "--iterations", 5, "--json", "-")
    report = json.loads(run(*python, "-m", "ovdiag", *words))
    assert "Snow" in report["machine"]["cpu"], report["machine"]
    assert report["runs"][0]["summary"]["iterations"] == 5
    with display() as environment:
        own = environment | {"HOME": str(scratch)}
        seconds_to_window([*python, "-m", "ovdiag", "--in-process"], own)
    print(f"  it ran and opened the window on {report['machine']['cpu']}")


def wheel(scratch):
    """Installed from a git URL, which builds the wheel, and run outside the checkout."""
    run(sys.executable, "-m", "venv", scratch / "venv")
    lock = ROOT / "packaging/requirements.lock"
    # An older pip takes no URL without a host.
    wanted = f"ovdiag[video,int8] @ git+{ROOT.as_uri().replace('///', '//localhost/', 1)}"
    run(scratch / "venv/bin/pip", "install", "--constraint", lock, wanted)
    ovdiag, home = scratch / "venv/bin/ovdiag", {"HOME": str(scratch), "XDG_DATA_HOME": ""}
    exercise([ovdiag], write_models(scratch / "models"), cwd=scratch)
    exercise_int8([ovdiag], scratch, cwd=scratch)
    exercise_cameras([ovdiag], cwd=scratch)
    exercise_tracing(ovdiag, scratch, cwd=scratch)
    run(ovdiag, "--install-launcher", cwd=scratch, env=os.environ | home)
    entry = (scratch / ".local/share/applications/ovdiag.desktop").read_text()
    assert f"Exec={scratch}/venv/bin/python" in entry
    with display() as environment:
        seconds_to_window([ovdiag], environment | home)
    print("  it ran, opened the window and wrote its menu entry")


if __name__ == "__main__":
    checks = {check.__name__: check for check in (linux, deb, windows, no_avx, wheel)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="+", choices=checks)
    for name in parser.parse_args().names:
        print(name, flush=True)
        with tempfile.TemporaryDirectory() as folder:
            checks[name](Path(folder))
