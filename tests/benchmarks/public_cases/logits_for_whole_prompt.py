"""A long prompt takes far more memory than the language model and its cache need.

Report: https://github.com/openvinotoolkit/openvino/issues/37501
Cause:  The model scores the whole vocabulary at every place in the prompt. Only the last is used.
Fix:    Cut the hidden states to the last place before the last product. The report asks for this.
"""

import time

import numpy as np
import openvino as ov
from stopwatch import MODELS, options, repeat, report

PROMPT, ANSWER = 2000, 32
given = options()
file = "reader-b.xml" if given.fixed else "reader-a.xml"
request = ov.Core().compile_model(MODELS / file, "CPU").create_infer_request()
firsts, laters = [], []


def answer(number):
    request.reset_state()
    ids, seen = np.random.default_rng(number).integers(0, 64000, (1, PROMPT)), 0
    for step in range(ANSWER):
        start, places = time.perf_counter(), np.arange(seen, seen + ids.shape[1])[None]
        seen += ids.shape[1]
        inputs = [ids, np.ones((1, seen), np.int64), places, np.zeros(1, np.int32)]
        ids = request.infer(inputs, share_outputs=True)[0][:, -1:].argmax(-1)
        (laters if step else firsts).append(time.perf_counter() - start)


repeat(answer, given.seconds)
report(first_token_ms=1000 * np.median(firsts), tokens_per_s=1 / np.mean(laters))
