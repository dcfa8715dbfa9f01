"""A language model that was exported without state writes at a fraction of the usual speed.

Report: https://github.com/huggingface/optimum-intel/issues/1204
Cause:  Its past keys and values are inputs and outputs, so all of them are copied for each token.
Fix:    Export it as a stateful model.

The reporter used GPUs. This runs on the CPU.
"""

import time

import numpy as np
import openvino as ov
from stopwatch import MODELS, options, repeat, report

PROMPT, ANSWER = 800, 100
given = options()
compiled = ov.Core().compile_model(MODELS / f"writer-{'b' if given.fixed else 'a'}.xml", "CPU")
request = compiled.create_infer_request()
firsts, laters = [], []


def answer(number):
    if given.fixed:
        request.reset_state()
        rest = [np.zeros(1, np.int32)]
    else:
        rest = [np.zeros((1, 8, 0, 64), np.float32) for _ in compiled.outputs[1:]]
    ids, seen = np.random.default_rng(number).integers(0, 4000, (1, PROMPT)), 0
    for step in range(ANSWER):
        start, places = time.perf_counter(), np.arange(seen, seen + ids.shape[1])[None]
        seen += ids.shape[1]
        inputs = [ids, np.ones((1, seen), np.int64), places, *rest]
        logits, *presents = request.infer(inputs, share_inputs=True).to_tuple()
        ids, rest = logits[:, -1:].argmax(-1), presents or rest
        (laters if step else firsts).append(time.perf_counter() - start)


repeat(answer, given.seconds)
report(
    first_token_ms=1000 * np.median(firsts),
    tokens_per_s=1 / np.mean(laters),
    tokens_per_s_after_the_first_answer=1 / np.mean(laters[ANSWER - 1 :]),
)
