"""What a device can do at its best: dense arithmetic, and reading memory."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import openvino as ov

from ovdiag.engine.loops import now
from ovdiag.engine.opset import ops
from ovdiag.engine.progress import PROGRESS
from ovdiag.records.headroom import INT8, Peak
from ovdiag.records.protocol import LoadPeakTests
from ovdiag.settings import NO_AUTO_BATCH

# A stack is grown until a call takes this long, so that starting the call does not count.
_CALL_S, _SHORTEST_CALL_S = 0.016, 0.004
_MOST_COMPILES = 3
_MOST_GFLOP = 1000.0
_LAYERS, _CHANNELS, _WIDTH = 8, 128, 1024
# The stacks begin and end this narrow, so that moving inputs and outputs costs nothing.
_NARROW = 4
# Less would time the call itself.
_LEAST_READ_BYTES = 8 * 2**20
_READ_LAYERS = 4


class _Stacks:
    def __init__(self, is_int8: bool) -> None:
        self._is_int8, self._random = is_int8, np.random.default_rng(0)

    def _quantized(self, x: Any, low: float, high: float, levels: int) -> Any:
        ends = [ops.constant(np.float32(end)) for end in (low, high, low, high)]
        return ops.fake_quantize(x, *ends, levels) if self._is_int8 else x

    def _weights(self, *shape: int) -> Any:
        # This spread keeps the values near 1 from layer to layer, clear of slow denormals.
        limit = math.sqrt(6 / math.prod(shape[1:]))
        values = (self._random.random(shape, np.float32) * 2 - 1) * np.float32(limit)
        return self._quantized(ops.constant(values), -limit, limit, 255)

    def _model(self, shape: list[int], width: int, kernel: tuple[int, ...]) -> Any:
        x = given = ops.parameter(shape, np.float32)
        first, last = self._weights(width, _NARROW, *kernel), self._weights(_NARROW, width, *kernel)
        for weights in (first, *[self._weights(width, width, *kernel)] * _LAYERS, last):
            x = self._quantized(x, 0, 8, 256)
            x = ops.relu(
                ops.convolution(x, weights, [1, 1], [1, 1], [1, 1], [1, 1])
                if kernel
                else ops.matmul(x, weights, False, True)
            )
        return ov.Model([x], [given])

    def convolutions(self, gflop: float) -> tuple[Any, float]:
        """Returns a model of about this much work, and its exact work."""
        pixel_gflop = 2 * 9 * _CHANNELS * (_LAYERS * _CHANNELS + 2 * _NARROW) / 1e9
        pixels = _power_of_two(gflop / pixel_gflop)
        width = min(64, _power_of_two(math.sqrt(pixels)))
        height = min(64, pixels // width)
        shape = [pixels // (width * height), _NARROW, height, width]
        return self._model(shape, _CHANNELS, (3, 3)), pixels * pixel_gflop

    def products(self, gflop: float) -> tuple[Any, float]:
        row_gflop = 2 * _WIDTH * (_LAYERS * _WIDTH + 2 * _NARROW) / 1e9
        rows = _power_of_two(gflop / row_gflop)
        return self._model([rows, _NARROW], _WIDTH, ()), rows * row_gflop

    def reading(self, values: int) -> tuple[Any, int]:
        """One row times large matrices: each weight is read, and used once."""
        width = 256 * round(math.sqrt(values / _READ_LAYERS) / 256)
        x = given = ops.parameter([1, width], np.float32)
        for _ in range(_READ_LAYERS):
            x = ops.relu(ops.matmul(x, self._weights(width, width), False, True))
        return ov.Model([x], [given]), _READ_LAYERS * width**2


def _power_of_two(amount: float) -> int:
    """Few sizes occur, so a driver's cache soon has their kernels."""
    return int(2 ** round(math.log2(max(1.0, amount))))


class _Test:
    def __init__(self, compiled: Any, amount: float) -> None:
        self._queue, self._amount = ov.AsyncInferQueue(compiled), amount
        for index in range(len(self._queue)):
            self._queue[index].get_input_tensor().data[...] = 0.5
        self.rate(0)
        self.call_s = amount / self.rate(0)

    def rate(self, least_s: float) -> float:
        """Returns the amount done in a second."""
        begun, calls = now(), 0
        while not calls or calls % len(self._queue) or now() - begun < least_s:
            self._queue.start_async()
            PROGRESS.add_call()
            calls += 1
        self._queue.wait_all()
        return calls * self._amount / (now() - begun)


class PeakTests:
    def __init__(self, core: Any, asked: LoadPeakTests) -> None:
        self._core, self._asked = core, asked
        stacks = _Stacks(asked.precision == INT8)
        first = self._grown(stacks.convolutions, asked.known_gflops)
        self._arithmetic = [first, self._grown(stacks.products, first.rate(0))]
        value_bytes = 4 if asked.float_precision == "f32" else 2
        read_bytes = max(asked.footprint_bytes, _LEAST_READ_BYTES)
        model, values = _Stacks(False).reading(read_bytes // value_bytes)
        # Several streams would find each other's weights in the cache.
        self._reading = _Test(self._compile(model, "LATENCY"), values * value_bytes)

    def time(self, least_s: float) -> Peak:
        gflops = max(test.rate(least_s) for test in self._arithmetic)
        return Peak(gflops, self._reading.rate(least_s / 2))

    def _grown(self, build: Callable[[float], tuple[Any, float]], gflops: float) -> _Test:
        for _ in range(_MOST_COMPILES):
            model, gflop = build(min(_MOST_GFLOP, gflops * _CALL_S))
            test = _Test(self._compile(model, "THROUGHPUT"), gflop)
            if test.call_s >= _SHORTEST_CALL_S or gflop > _MOST_GFLOP / 2:
                break
            gflops = gflop / test.call_s
        return test

    def _compile(self, model: Any, hint: str) -> Any:
        config = {"PERFORMANCE_HINT": hint, **NO_AUTO_BATCH}
        if self._asked.float_precision and not self._asked.device.startswith("NPU"):
            config["INFERENCE_PRECISION_HINT"] = self._asked.float_precision
        return self._core.compile_model(model, self._asked.device, config)
