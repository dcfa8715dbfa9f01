"""Whether `trace --prove` cures planted faults, and its printed edit gives the promised gain."""

import argparse
import json
import os
import shlex
import statistics
import subprocess
import sys
import time
from typing import NamedTuple

from ovdiag.engine import builtin_models
from tests.benchmarks.common import in_turn, own_home
from tests.intel.conftest import NULLGPU
from tests.support import OVDIAG
from tests.trace.building import PROGRAMS, native

ROUNDS, SECONDS = 4, 3


class Case(NamedTuple):
    model: str
    device: str
    hint: str
    # The key that the fix must change.
    cure: str
    variables: dict


CASES = {
    "batch": Case("squeezenet.xml", "GPU", "THROUGHPUT", "hint", {"NULLGPU_THREAD_US": "0.01"}),
    "device": Case("squeezenet.xml", "GPU", "LATENCY", "device", {"NULLGPU_SUBMIT_US": "5000"}),
    "cache": Case(
        "squeezenet.xml",
        "GPU",
        "LATENCY",
        "cache",
        {"NEO_CACHE_PERSISTENT": "0", "CUDA_CACHE_DISABLE": "1"},
    ),
    "shape": Case("320n.onnx", "CPU", "LATENCY", "shape", {}),
    "openmp": Case(
        "squeezenet", "CPU", "LATENCY", "env.OMP_WAIT_POLICY", {"LIBRARY": "./spins.so"}
    ),
}
NAMES = [
    *(f"{name}.{kind}" for name in ("batch", "device", "cache") for kind in ("py", "cpp")),
    "shape.py",
    "openmp.py",
]


def prepare(folder):
    builtin_models.write("squeezenet", folder / "squeezenet.xml")
    build = ["gcc", "-O2", "-fopenmp", "-shared", "-fPIC", PROGRAMS / "spins.c"]
    subprocess.run([*build, "-o", folder / "spins.so"], check=True)


def command(source, folder):
    return (
        [sys.executable, source] if source.suffix == ".py" else [native(str(source), folder, "-O2")]
    )


def edited(source, example, folder):
    """Does what the fix says. Returns the new source, and the variables to set."""
    lines = [line for line in example.splitlines() if not line.startswith(("#", "//"))]
    exports = [shlex.split(line)[1] for line in lines if line.startswith("export ")]
    text = source.read_text()
    if code := [line for line in lines if not line.startswith("export ")]:
        old = next(line for line in text.splitlines() if "compile_model(" in line)
        code[-1] = old.partition("core.")[0] + code[-1]
        text = text.replace(old, "\n".join(code))
    (new := folder / f"edited{source.suffix}").write_text(text)
    return new, dict(each.split("=", 1) for each in exports)


def stopwatch(box, words, goal, **options):
    """Returns its fps, or how many starts it could make in a second."""
    # The first line comes once the box is set up, which is no part of the program's start.
    words = [*box, "sh", "-c", 'echo; exec "$@"', "sh", *words]
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True, **options) as program:
        program.stdout.readline()
        begun = time.monotonic()
        program.stdout.readline()
        start_s, fps = time.monotonic() - begun, float(program.stdout.readline())
    return 1 / start_s if goal == "start-up" else fps


def measure(name, folder, has_real_gpu):
    kind, _, suffix = name.partition(".")
    case, source = CASES[kind], PROGRAMS / f"door.{suffix}"
    box = [NULLGPU] if case.device == "GPU" and not has_real_gpu else []
    if not (model := folder / case.model).exists():
        # Only this case needs downloads.
        from tests.benchmarks import real_work

        model = real_work.model(case.model)
    arguments, own = [model, case.device, case.hint], command(source, folder)
    variables, begun = os.environ | case.variables, time.monotonic()
    words = [*box, *OVDIAG, "trace", "--prove", "--json", "-", "--", *own, *arguments]
    done = subprocess.run(words, capture_output=True, text=True, cwd=folder, env=variables)
    report, took_s = json.loads(done.stdout), time.monotonic() - begun
    fixes = (f for f in report["findings"] if f["id"] == "app-fix" and f["cost"])
    if (fix := next((f for f in fixes if case.cure in f["changes"]), None)) is None:
        return (
            f"NOT CURED: {[(t['changes'], t['low'], t['high']) for t in report['trace']['tries']]}"
        )
    tried = next(each for each in report["trace"]["tries"] if each["changes"] == fix["changes"])
    new_source, exports = edited(source, fix["example"], folder)
    before, after = (
        lambda program=program, more=more: stopwatch(
            box,
            [*program, *arguments, str(SECONDS)],
            tried["goal"],
            cwd=folder,
            env=variables | more,
        )
        for program, more in ((own, {}), (command(new_source, folder), exports))
    )
    after()
    by_hand = statistics.median(b / a for a, b in in_turn(before, after, ROUNDS))
    holds = tried["low"] <= by_hand <= tried["high"] or abs(by_hand / tried["speedup"] - 1) <= 0.1
    return (
        f"{fix['title']} Promised {tried['speedup']:.2f}"
        f" ({tried['low']:.2f} to {tried['high']:.2f}),"
        f" by hand {by_hand:.2f}: {'holds' if holds else 'DOES NOT HOLD'}."
        f" {report['trace']['starts']} starts in {took_s:.0f} s."
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--real-gpu", action="store_true", help="by default, it is nullgpu")
    parser.add_argument("names", nargs="*", default=NAMES)
    asked = parser.parse_args()
    with own_home() as folder:
        prepare(folder)
        for name in asked.names:
            print(f"{name}: {measure(name, folder, asked.real_gpu)}", flush=True)
