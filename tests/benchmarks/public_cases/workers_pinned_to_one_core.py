"""Two worker processes with one thread each are no faster than one, and a core stays idle.

Report: https://github.com/openvinotoolkit/openvino/issues/32444
        https://github.com/OpenVisualCloud/iVSR/pull/43
Cause:  OpenVINO pins its threads, and each process chooses the same first core.
Fix:    Turn ENABLE_CPU_PINNING off.
"""

import multiprocessing
import signal

import openvino as ov
from stopwatch import MODELS, noise, options, repeat, report


def work(given, results):
    config = {"INFERENCE_NUM_THREADS": 1}
    if given.fixed:
        config["ENABLE_CPU_PINNING"] = False
    request = ov.Core().compile_model(MODELS / "resnet50.xml", "CPU", config).create_infer_request()
    pictures = noise(1, 3, 224, 224)
    results.put(repeat(lambda number: request.infer(pictures[number % 8]), given.seconds)["fps"])


if __name__ == "__main__":
    context = multiprocessing.get_context("spawn")
    results = context.SimpleQueue()
    workers = [context.Process(target=work, args=(options(), results)) for _ in range(2)]
    for worker in workers:
        worker.start()
    # At Ctrl+C the workers stop, and their figures are still wanted.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    report(fps=sum(results.get() for _ in workers))
