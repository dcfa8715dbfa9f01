"""Plants real faults and runs a full `ovdiag diagnose` or `trace` on each, and on healthy ones."""

import argparse
import json
import os
import subprocess
import tempfile
from pathlib import Path

from ovdiag.engine import builtin_models
from ovdiag.settings import BUILTIN_MODELS, MODES
from tests import faults
from tests.benchmarks.common import report_of
from tests.faults import simply
from tests.support import OVDIAG
from tests.trace.building import HABITS, native

SOFTGPU = [Path(__file__).parent.parent / "softgpu" / "softgpu"]
NULLGPU = Path(__file__).parent.parent / "nullgpu" / "nullgpu"


def intel(*flags, thread_us=0.1):
    """Intel's driver, where SqueezeNet takes about 4 ms at the usual `thread_us`."""
    return ["env", f"NULLGPU_THREAD_US={thread_us}", NULLGPU, *flags]


TINY, SQUEEZENET = "builtin:tiny", "builtin:squeezenet"
# The fault, what runs the command, and the checks that must name it.
FAULTS = {
    "copy-bound model": (simply("builtin:copy-bound"), [], ["zero-copy"]),
    "unwritable cache": (faults.unwritable_cache, [], ["cache"]),
    "damaged cache entry": (faults.damaged_cache_entry, [], ["cache"]),
    "truncated cache entry": (faults.truncated_cache_entry, [], ["cache"]),
    "AUTO left on the CPU": (simply(TINY, "--device", "AUTO:CPU,GPU"), SOFTGPU, ["fallback"]),
    "GPU slower than the CPU": (simply(TINY), SOFTGPU, ["device"]),
    "changing shapes": (faults.changing_shapes, [], ["dynamic-shape"]),
    "CPU hog": (faults.cpu_hog, [], ["contention"]),
    "request kept on reload": (faults.request_kept_on_every_reload, [], ["memory"]),
    "leak while running": (faults.leak_while_running, [], ["memory"]),
    "one thread": (simply(SQUEEZENET, "--threads", 1), [], ["async"]),
    "async for latency": (
        simply(SQUEEZENET, "--mode", "async", "--goal", "latency"),
        [],
        ["async"],
    ),
    "NaN outputs": (faults.not_a_number, [], ["outputs"]),
    "camera too fast": (simply(SQUEEZENET, "--rate", 5000), [], ["idle-gaps"]),
    "Intel: a batch that never fills": (
        simply(SQUEEZENET, "--hint", "throughput"),
        intel(),
        ["auto-batch"],
    ),
    "Intel: a camera waits for a batch": (
        simply(SQUEEZENET, "--mode", "async", "--rate", 30),
        intel(),
        ["auto-batch"],
    ),
    "Intel: no driver cache": (simply(SQUEEZENET), intel("--suite", "bookworm"), ["load-time"]),
    "Intel: a busy wait": (simply(SQUEEZENET), intel("--chip", "jsl"), ["busy-wait"]),
    "Intel: GPU slower than the CPU": (simply(SQUEEZENET), intel(thread_us=1), ["device"]),
    "Intel: a runtime too old": (
        simply(TINY),
        intel("--suite", "bookworm", "--chip", "mtl"),
        ["runtime-version"],
    ),
}
HEALTHY = {
    f"healthy {name} {mode}": (simply(f"builtin:{name}", "--mode", mode, "--zero-copy"), [], [])
    for name in BUILTIN_MODELS
    for mode in MODES
} | {"healthy GPU memory": (simply(TINY, "--only", "memory", "--budget", 90), SOFTGPU, [])}


# The program, what runs the command, and the checks that must name its habit.
PROGRAMS = {
    "counter": ([], ["app-outside"]),
    "compiles_every_frame": ([], ["app-compile"]),
    "request_every_frame": ([], ["app-requests"]),
    "keeps_every_model": ([], ["app-memory"]),
    "leaks": ([], ["app-memory"]),
    "slow_decoder": ([], ["app-outside"]),
    "decoder_in_a_process": ([], ["app-outside"]),
    "slow_callback": ([], ["app-outside"]),
    "throughput_hint": ([], ["app-config"]),
    "pinned_workers": ([], ["app-affinity"]),
    "confined": ([], ["app-affinity"]),
    "C++ prepare_slowly": ([], ["app-outside"]),
    "C++ prepare_slowly, on Intel": (intel(thread_us=1), ["app-requests"]),
    "C++ detect_frames, on Intel": (intel("--chip", "jsl"), ["app-config"]),
    "C++ reopen_detector, on Intel": (intel(), ["app-compile"]),
    **{name: ([], []) for name in ("plain", "queue", "camera", "several_models", "threads")},
    "C++ callbacks": ([], []),
    "C++ callbacks, on Intel": (intel(), []),
}


def score_program(name, wrapper, expected, keep, folder):
    if not (model := folder / "squeezenet.xml").exists():
        builtin_models.write("squeezenet", model)
        native("habits.cpp", folder, "-O1")
    start = [folder / "habits"] if name.startswith("C++") else HABITS
    habit = name.removeprefix("C++ ").partition(",")[0]
    command = [*start, habit, model, 10**9, "GPU" if wrapper else "CPU"]
    path = (keep or folder) / f"program {name}.json"
    words = [*wrapper, *OVDIAG, "trace", "--seconds", 20, "--json", path, "--", *command]
    subprocess.run([*map(str, words)], capture_output=True, check=True)
    report = json.loads(path.read_text())
    raised = [f for f in report["findings"] if f["status"] in ("problem", "warning")]
    is_named = set(expected) <= {finding["id"] for finding in raised}
    is_cleared = report["trace"]["inside_share"] and all(f["status"] != "problem" for f in raised)
    passed = bool(is_named if expected else is_cleared)
    print(f"{'pass' if passed else 'FAIL'}  {'' if expected else 'healthy '}program {name}")
    for finding in raised:
        print(f"      {finding['status']} {finding['title']} {finding['evidence']}", flush=True)
    return passed


def score(name, fault, wrapper, expected, keep):
    with tempfile.TemporaryDirectory() as folder, fault(Path(folder)) as plant:
        environment = os.environ | plant.environment
        report = report_of("diagnose", *plant.words, wrapper=wrapper, env=environment)
    if keep:
        (keep / f"{name}.json").write_text(json.dumps(report))
    raised = [(f["status"], f["id"]) for f in report["findings"]]
    raised = [(status, check) for status, check in raised if status in ("problem", "warning")]
    if expected:
        passed = set(expected) <= {check for _, check in raised}
    else:
        ran = any(f["status"] != "skipped" for f in report["findings"])
        passed = ran and not any(s == "problem" or check == "memory" for s, check in raised)
    # That driver's outputs are garbage, so every case on it also raises `outputs`.
    listed = ", ".join(" ".join(pair) for pair in raised) or "nothing raised"
    diagnosis = report["diagnosis"]
    print(f"{'pass' if passed else 'FAIL'}  {name} ({diagnosis['seconds']:.0f} s): {listed}")
    print(f"      {diagnosis['verdict']}", flush=True)
    return passed


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="run only the cases whose name holds one of these")
    parser.add_argument("--keep", type=Path, help="a folder for the reports")
    given = parser.parse_args()

    def is_wanted(name):
        return not given.names or any(word in name for word in given.names)

    cases = (FAULTS | HEALTHY).items()
    results = [score(name, *case, given.keep) for name, case in cases if is_wanted(name)]
    with tempfile.TemporaryDirectory() as folder:
        results += [
            score_program(name, *case, given.keep, Path(folder))
            for name, case in PROGRAMS.items()
            if is_wanted(f"program {name}")
        ]
    print(f"{sum(results)} of {len(results)} passed")
    raise SystemExit(not all(results))


if __name__ == "__main__":
    main()
