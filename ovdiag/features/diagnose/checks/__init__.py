"""One module for each check. A new check is a module and a line in the list below."""

from collections.abc import Iterable
from typing import Any

from ovdiag.features.diagnose.checks import (
    auto_batch,
    batch,
    box,
    busy_wait,
    cache,
    concurrency,
    contention,
    decoder,
    device,
    dynamic_shape,
    fallback,
    gpu_hang,
    headroom,
    idle_gaps,
    layers,
    load_time,
    memory,
    outputs,
    per_call,
    pipeline,
    precision,
    threads,
    throttling,
    warm_up,
    zero_copy,
)
from ovdiag.features.diagnose.checks.check import Check
from ovdiag.features.diagnose.rules.case import Rule
from ovdiag.settings.parsing import parse_choices

# First the outputs, then what the starting run shows, then the changes that can gain most.
_IN_ORDER: tuple[Check[Any], ...] = (
    *box.EACH,
    outputs.CHECK,
    auto_batch.CHECK,
    warm_up.CHECK,
    fallback.CHECK,
    contention.CHECK,
    device.CHECK,
    pipeline.CHECK,
    decoder.CHECK,
    zero_copy.CHECK,
    precision.CHECK,
    concurrency.CHECK,
    dynamic_shape.CHECK,
    headroom.CHECK,
    load_time.CHECK,
    cache.CHECK,
    memory.CHECK,
    per_call.CHECK,
    layers.CHECK,
    busy_wait.CHECK,
    threads.CHECK,
    throttling.CHECK,
    idle_gaps.CHECK,
    batch.CHECK,
    gpu_hang.CHECK,
)
CHECKS = {check.id: check for check in _IN_ORDER}
RULES: dict[str, Rule] = {check.id: check.rule for check in _IN_ORDER}


def choose(words: Iterable[str]) -> list[str]:
    return parse_choices(words, CHECKS, "check")
