"""Stand-ins for a customer's program. Run as `python tests/programs.py NAME [MODEL]`."""

import os
import subprocess
import sys
import time
from contextlib import suppress

os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"
MIB = 2**20


def ticks():
    print("ready", flush=True)
    begun = time.monotonic()
    while True:
        yield time.monotonic() - begun
        time.sleep(0.1)


def _holding(wanted_mib):
    blocks = []
    for seconds in ticks():
        del blocks[int(wanted_mib(seconds)) :]
        while len(blocks) < int(wanted_mib(seconds)):
            blocks.append(b"x" * MIB)


def leak():
    _holding(lambda seconds: 2 * seconds)


def plateau():
    _holding(lambda seconds: min(60, 12 * seconds))


def sawtooth():
    _holding(lambda seconds: 20 * (seconds % 3))


def leaking_sawtooth():
    _holding(lambda seconds: 30 * (seconds % 1.5) + 2 * seconds)


def leak_that_dies():
    print("ready", flush=True)
    with suppress(subprocess.TimeoutExpired):
        subprocess.run([sys.executable, __file__, "leak"], timeout=15, stdout=subprocess.DEVNULL)
    time.sleep(60)


def forks_workers():
    shared, workers = b"x" * (100 * MIB), 0
    for seconds in ticks():
        if workers < min(3, seconds / 4 - 0.5):
            workers += 1
            if hasattr(os, "fork") and not os.fork():
                time.sleep(len(shared))


def short_busy_children():
    for _ in ticks():
        subprocess.run([sys.executable, "-c", "import time\nwhile time.process_time() < 0.2: pass"])


def parent_of_leak():
    subprocess.run([sys.executable, __file__, "leak"])


def _reloading(model, device, keep):
    import openvino as ov

    core, kept = ov.Core(), []

    def cycle():
        request = core.compile_model(model, device).create_infer_request()
        request.infer()
        time.sleep(0.2)
        kept.extend([request] * keep)

    cycle()
    for _ in ticks():
        cycle()
        time.sleep(0.2)


def reloads(model, device="CPU"):
    _reloading(model, device, keep=False)


def reloads_and_keeps(model, device="CPU"):
    _reloading(model, device, keep=True)


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
