"""Runs ovdiag on ten rebuilt public reports, and says whether each headline names the cause."""

import argparse
import json
import subprocess
import sys
from pathlib import Path

from tests.benchmarks.common import own_home
from tests.benchmarks.scoreboard import NULLGPU
from tests.support import OVDIAG

FOLDER = Path(__file__).with_name("public_cases")
SLOW_GPU = ["env", "NULLGPU_THREAD_US=0.05", NULLGPU, "--chip", "adln"]
NO_DRIVER_CACHE = [
    "env",
    "NEO_CACHE_PERSISTENT=0",
    "NULLGPU_KERNEL_US=150",
    NULLGPU,
    "--chip",
    "mtl",
]
# What runs the command, and the words that name the cause.
CASES = {
    "dynamic_quantization": ([], "dynamically quantized"),
    "gpu_kernels_for_each_size": (NO_DRIVER_CACHE, "for each new input size"),
    "gpu_wait_spins": (SLOW_GPU, "Waiting for GPU"),
    "large_output_copied": ([], "Copying the outputs"),
    "logits_for_whole_prompt": ([], "scores every place"),
    "model_copy_for_each_worker": ([], "keeps 8 compiled"),
    "openmp_binds_main_thread": ([], "OpenMP is told to bind"),
    "past_keys_passed_by_hand": ([], "has no state"),
    "python_loop_over_boxes": ([], "outside OpenVINO"),
    "workers_pinned_to_one_core": ([], "may run only on core"),
}


def score(name, flags):
    wrapper, cause = CASES[name]
    with own_home() as folder:
        words = [*wrapper, *OVDIAG, "trace", *flags, "--json", folder / "r.json"]
        words += ["--", sys.executable, FOLDER / f"{name}.py"]
        if name == "dynamic_quantization" and not flags:
            # Only a diagnosis looks inside a model.
            words.insert(words.index("--"), "--diagnose")
        done = subprocess.run([*map(str, words)], capture_output=True, text=True, check=True)
        trace = json.loads((folder / "r.json").read_text())["trace"]
    lines = done.stdout.splitlines()
    own = next((json.loads(line) for line in lines if line.startswith("{")), {})
    said = " ".join(line for line in lines[: lines.index("")] if not line.startswith("{"))
    main = trace["models"][0]
    speed = (main["generation"] or {}).get("tokens_per_s") or trace["fps"]
    truth = own.get("tokens_per_s") or own.get("fps")
    ratio = f"{speed / truth:.3f}" if speed and truth else "none"
    is_named = cause in " ".join(said.split())
    print(
        f"{'pass' if is_named else 'FAIL'}  {name}: speed over its own {ratio}\n      {said}",
        flush=True,
    )
    return is_named


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=CASES)
    parser.add_argument("--prove", action="store_true")
    given = parser.parse_args()
    subprocess.run([sys.executable, "-m", "tests.benchmarks.public_cases.write_models"], check=True)
    named = [score(name, ["--prove"] * given.prove) for name in given.names]
    print(f"{sum(named)} of {len(named)} named")
