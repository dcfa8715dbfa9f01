"""A small language model with random weights, in a folder as optimum-intel exports one."""

import json
import re

import numpy as np
import openvino as ov
import openvino.opset13 as ops
from openvino.op.util import Variable, VariableInfo

from tests.support import ROOT

HEAD, VOCABULARY = 64, 256


def _whole(value):
    return ops.constant(np.array(value, np.int64))


def _real(value):
    return ops.constant(np.array(value, np.float32))


class _Builder:
    def __init__(self, width, is_fused):
        self.width, self.is_fused, self.sinks = width, is_fused, []
        self.random = np.random.default_rng(0)
        names = ("input_ids", "attention_mask", "position_ids")
        self.inputs = [ops.parameter([-1, -1], np.int64, name=name) for name in names]
        self.inputs.append(ops.parameter([-1], np.int32, name="beam_idx"))

    def weights(self, rows, columns):
        return _real(self.random.normal(0, columns**-0.5, (rows, columns)))

    def product(self, x, rows, columns=None):
        return ops.matmul(x, self.weights(rows, columns or self.width), False, True)

    def normed(self, x):
        return x / ops.sqrt(ops.reduce_mean(x * x, _whole([-1]), True) + _real(1e-5))

    def heads(self, x):
        rows = ops.reshape(self.product(x, self.width), _whole([0, 0, -1, HEAD]), True)
        return ops.transpose(rows, _whole([0, 2, 1, 3]))

    def with_past(self, new):
        ids, *_, beam = self.inputs
        info, heads = VariableInfo(), self.width // HEAD
        layer, kind = len(self.sinks) // 2, ("key", "value")[len(self.sinks) % 2]
        info.variable_id = f"past_key_values.{layer}.{kind}present.{layer}.{kind}"
        info.data_type, info.data_shape = ov.Type.f32, ov.PartialShape([-1, heads, -1, HEAD])
        batch, state = ops.gather(ops.shape_of(ids), _whole([0]), _whole(0)), Variable(info)
        nothing = ops.broadcast(_real(0), ops.concat([batch, _whole([heads, 0, HEAD])], 0))
        both = ops.concat([ops.gather(ops.read_value(nothing, state), beam, _whole(0)), new], 2)
        self.sinks.append(ops.assign(both, state))
        return both

    def attention(self, x, mask):
        query, keys, values = self.heads(x), *(self.with_past(self.heads(x)) for _ in "kv")
        if self.is_fused:
            return ops.scaled_dot_product_attention(query, keys, values, mask)
        scores = ops.matmul(query, keys, False, True) * _real(HEAD**-0.5) + mask
        return ops.matmul(ops.softmax(scores, 3), values, False, False)

    def model(self, layers):
        ids, mask, places, _ = self.inputs
        length = ops.gather(ops.shape_of(mask), _whole(1), _whole(0))
        columns = ops.range(_whole(0), length, _whole(1), "i64")
        is_seen = ops.less_equal(columns, ops.unsqueeze(places, _whole([1, 3])))
        causal = ops.select(is_seen, _real(0), _real(-1e4))
        turns = ops.unsqueeze(ops.convert(places, "f32"), _whole([2]))
        x = ops.gather(self.weights(VOCABULARY, self.width), ids, _whole(0))
        x = x + ops.sin(turns * _real(self.random.random(self.width))) * _real(0.1)
        for _ in range(layers):
            mixed = ops.transpose(self.attention(self.normed(x), causal), _whole([0, 2, 1, 3]))
            x = x + self.product(ops.reshape(mixed, _whole([0, 0, self.width]), True), self.width)
            wide = ops.swish(self.product(self.normed(x), 4 * self.width))
            x = x + self.product(wide, self.width, 4 * self.width)
        logits = self.product(self.normed(x), VOCABULARY)
        logits.output(0).set_names({"logits"})
        return ov.Model([ops.result(logits)], self.sinks, self.inputs, "decoder")


def _tokenizer():
    """Each of the sample text's first words is a token, and any other is token 0."""
    text = (ROOT / "resources/sample-text.txt").read_text("utf-8")
    words = list(dict.fromkeys(["?", *re.findall(r"\w+", text)]))[:VOCABULARY]
    vocabulary = {word: number for number, word in enumerate(words)}
    return {
        "version": "1.0",
        "added_tokens": [],
        "pre_tokenizer": {"type": "Whitespace"},
        "model": {"type": "WordLevel", "vocab": vocabulary, "unk_token": "?"},
    }


def export(folder, layers=2, width=128, is_fused=True, has_tokenizer=True, most_tokens=2048):
    folder.mkdir(parents=True)
    ov.save_model(_Builder(width, is_fused).model(layers), folder / "openvino_model.xml")
    (folder / "config.json").write_text(json.dumps({"max_position_embeddings": most_tokens}))
    (folder / "generation_config.json").write_text('{"eos_token_id": 0}')
    if has_tokenizer:
        (folder / "tokenizer.json").write_text(json.dumps(_tokenizer()))
        # Only GenAI reads these.
        for name in ("tokenizer", "detokenizer"):
            given = ops.parameter([1], np.int64)
            ov.save_model(ov.Model([ops.relu(given)], [given]), folder / f"openvino_{name}.xml")
    return folder
