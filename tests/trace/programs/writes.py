"""A customer's own loop around a language model: `writes.py FOLDER ANSWERS [chat]`."""

import json
import sys
import time
from pathlib import Path

import numpy as np
import openvino as ov

FOLDER, ANSWERS, *IS_CHAT = sys.argv[1:]
core = ov.Core()
model = core.read_model(Path(FOLDER, "openvino_model.xml"))
request = core.compile_model(model, "CPU").create_infer_request()
tokenizer = core.compile_model(Path(FOLDER, "openvino_tokenizer.xml"), "CPU")
first_ms, later_s, known = [], [], 0
for answer in range(int(ANSWERS)):
    tokenizer(np.ones(1, np.int64))
    if not IS_CHAT:
        request.reset_state()
        known = 0
    ids, times = np.arange(20 + 100 * answer * len(IS_CHAT))[None] % 200, [time.perf_counter()]
    for _ in range(12):
        places = np.arange(known, known := known + ids.size)[None]
        feed = [ids, np.ones((1, known), np.int64), places, np.zeros(1, np.int32)]
        ids = request.infer(feed, share_outputs=True)[0][:, -1:].argmax(-1)
        times.append(time.perf_counter())
        # It shows the token.
        time.sleep(0.003)
    first_ms.append(1000 * (times[1] - times[0]))
    later_s += np.diff(times[1:]).tolist() * bool(answer)
    # Its user reads the answer.
    time.sleep(0.1)
print(json.dumps([np.mean(first_ms[1:]), 1 / np.mean(later_s)]), file=sys.stderr)
