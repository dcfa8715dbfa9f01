"""Running a language model."""

import csv
import json
import threading
from contextlib import closing

import numpy as np
import openvino as ov
import pytest
from openvino._offline_transformations import paged_attention_transformation

from ovdiag.engine.language.generating import Generating
from ovdiag.engine.language.graph import is_language_model, tell_cache_sizes
from ovdiag.engine.model import describe
from ovdiag.errors import NO_MEMORY, BadInputError
from ovdiag.records.protocol import Load, TimePrompt
from ovdiag.runner.session import Session
from ovdiag.settings import Settings
from ovdiag.system import memory
from tests import decoders, models
from tests.support import oldest_openvino, ovdiag, report_of

pytestmark = pytest.mark.engine
SHORT = ("--prompt-tokens", 40, "--new-tokens", 6)


def plain_tokens(path, prompt, count):
    """Reads the whole text afresh for each token, with no cache."""
    compiled = ov.Core().compile_model(path, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
    text = [*prompt]
    for _ in range(count):
        ids = np.array([text])
        feed = [ids, np.ones_like(ids), np.arange(len(text))[None], np.zeros(1, np.int32)]
        text.append(int(compiled.create_infer_request().infer(feed)[0][0, -1].argmax()))
    return text[len(prompt) :]


def generating(path, **properties):
    properties["KV_CACHE_PRECISION"] = "f32"
    settings = Settings(str(path), "CPU", precision="f32", properties=properties)
    model = (core := ov.Core()).read_model(path)
    info, load = describe(model, str(path), settings), Load(settings, (), None, 2**40)
    return Generating(core, model, info, load, lambda event: None)


@pytest.mark.parametrize("backend", ["PA", "SDPA"])
def test_the_loop_picks_the_models_tokens_across_blocks_and_prompts(chat, backend):
    path, random = chat / "openvino_model.xml", np.random.default_rng(1)
    loop = generating(path, ATTENTION_BACKEND=backend)
    assert loop.decoder.is_paged == (backend == "PA")
    for length in (28, 70, 5):
        prompt = random.integers(0, decoders.VOCABULARY, length).tolist()
        expected = plain_tokens(path, prompt, 10)
        assert list(loop.tokens(prompt, 10)) == expected
        assert len(set(expected)) > 1


def test_each_prompt_is_new(chat, monkeypatch):
    loop, prompts = generating(chat / "openvino_model.xml"), []
    step = loop.decoder.step
    monkeypatch.setattr(loop.decoder, "step", lambda ids: prompts.append(tuple(ids)) or step(ids))
    for _ in range(3):
        loop.execute(TimePrompt(20))
    assert len({prompt for prompt in prompts if len(prompt) == 20}) == 3


def test_it_is_known_by_its_inputs_and_state(chat, tmp_path):
    read = ov.Core().read_model
    facts = describe(read(path := chat / "openvino_model.xml"), str(path), Settings()).language
    body = 2 * 12 * 128**2
    assert (facts.body_weights, facts.token_bytes) == (body, 2 * (body + 256 * 128))
    assert (facts.cache_values, facts.widest, facts.most_tokens) == (2 * 2 * 128, 512, 2048)
    assert not is_language_model(read(models.remembers(tmp_path)))
    speech = read(path)
    speech.add_parameters([heard := ov.opset13.parameter([1], np.float32)])
    heard.output(0).set_names({"encoder_hidden_states"})
    assert not is_language_model(speech)


@pytest.mark.parametrize("file", ["", "openvino_model.xml"])
def test_a_folder_gives_tokens_and_the_first_token_and_never_fps(chat, tmp_path, file):
    outputs = ("--json", tmp_path / "r.json", "--markdown", tmp_path / "r.md")
    done = ovdiag("run", chat / file, "--iterations", 140, *outputs, "--csv", tmp_path / "r.csv")
    (run,) = json.loads((tmp_path / "r.json").read_text())["runs"]
    found, summary = run["generation"], run["summary"]
    assert (found["prompt_tokens"], found["new_tokens"], found["prompts"]) == (512, 128, 2)
    assert (summary["fps"], summary["iterations"]) == (None, 140)
    assert found["tokens_per_s"] == pytest.approx(140 / summary["seconds"])
    assert found["first_token_ms"] > summary["latency_ms"]["p50"]
    assert run["effective"]["attention"] == "paged"
    assert done.stdout.startswith("secret-chat writes ")
    assert "fps" not in done.stdout + done.stderr + (tmp_path / "r.md").read_text()
    with (tmp_path / "r.csv").open() as rows:
        assert [row["frames"] for row in csv.DictReader(rows)].count("512") == 2


def test_hidden_names_hide_its_folder(chat):
    done = ovdiag(
        "run", chat / "openvino_model.xml", *SHORT, "--iterations", 2, "--json", "-", "--hide-names"
    )
    assert json.loads(done.stdout)["runs"][0]["generation"]
    assert "secret" not in done.stdout


def test_without_paged_attention_it_says_what_ran(tmp_path):
    folder = decoders.export(tmp_path / "old", is_fused=False)
    (run,) = report_of("run", folder, *SHORT, "--iterations", 3, "--mode", "async", "--zero-copy")[
        "runs"
    ]
    notes = " ".join(run["effective"]["notes"])
    assert (run["effective"]["attention"], run["generation"]["prompt_tokens"]) == ("stateful", 40)
    for said in ("first token is not GenAI's", "Async requests do not apply", "Zero-copy does not"):
        assert said in notes


def test_the_oldest_openvino_runs_it(chat):
    (run,) = report_of("run", chat, *SHORT, "--iterations", 3, "--python", oldest_openvino())[
        "runs"
    ]
    assert run["generation"]["tokens_per_s"] > 0
    assert run["effective"]["attention"] == "stateful"
    assert "needs OpenVINO 2025.1" in " ".join(run["effective"]["notes"])


def test_a_paged_model_as_2025_leaves_it_gets_a_cache_with_blocks(chat):
    model = ov.Core().read_model(chat / "openvino_model.xml")
    paged_attention_transformation(model)
    for node in model.get_ops():
        if node.get_type_name() == "PagedAttentionExtension":
            for key in ("num_k_heads", "k_head_size", "num_v_heads", "v_head_size"):
                del node.get_rt_info()[key]
            for index in (3, 4):
                cache = node.input_value(index).get_node()
                cache.set_partial_shape(ov.PartialShape([-1, 2, 64]))
                cache.validate_and_infer_types()
    tell_cache_sizes(model)
    compiled = ov.Core().compile_model(model, "CPU", {"KV_CACHE_PRECISION": "f16"})
    assert str(compiled.input("key_cache.0").partial_shape) == "[?,2,32,64]"


def test_the_gpu_picks_the_cpus_tokens(gpu, chat):
    sides = ("--a", "device=CPU", "precision=f32", "--b", "device=GPU")
    (compared,) = report_of("compare", chat, *SHORT, *sides, "--seconds", 0.1)["comparisons"]
    assert compared["agreement"]["same"] >= 0.95 * compared["agreement"]["of"] > 400


def test_compare_and_matrix_give_its_figures(chat):
    done = ovdiag("compare", chat, *SHORT, "--b", "threads=1", "--seconds", 0.1)
    assert "tokens/s, first token" in " ".join(done.stdout.split())
    table = ovdiag("matrix", chat.parent, *SHORT, "--rounds", 1, "--iterations", 5).stdout
    assert all(word in table for word in ("1 model on 1 device", "secret-chat", "Tokens/s"))
    assert "fps" not in done.stdout + table
    mixed = ovdiag("compare", chat, "--b", "model=builtin:tiny")
    assert (mixed.returncode, "Only one side is a language model" in mixed.stderr) == (2, True)


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (("run", "--batch", 4), "no server's load"),
        (("run", "--data-shape", "[1,8]"), "--prompt-tokens"),
        (("run", "--new-tokens", 1), "at least 2"),
        (("run", "--source", "builtin:clip"), "takes text"),
        (("run", "--prompt-tokens", 5000), "takes 2,048 tokens at most"),
        (("capacity", "--fps", 5), "language model"),
    ],
)
def test_what_does_not_apply_is_refused_plainly(chat, words, said):
    done = ovdiag(words[0], chat, *words[1:])
    assert (done.returncode, said in done.stderr) == (2, True), done.stderr


def test_gguf_and_pipelines_are_named(tmp_path):
    (tmp_path / "chat.gguf").write_bytes(b"GGUF\3\0\0\0")
    for given in (tmp_path, tmp_path / "chat.gguf"):
        assert "a GGUF file, which ovdiag does not run" in ovdiag("run", given).stderr
    for name in ("encoder_model", "decoder_model", "tokenizer"):
        models.convolution(tmp_path, f"openvino_{name}")
    said = ovdiag("run", tmp_path).stderr
    assert "2 models: openvino_decoder_model.xml, openvino_encoder_model.xml" in said
    assert "each model's share" in said


def test_a_model_that_is_too_large_is_refused_before_it_compiles(heavy, monkeypatch):
    monkeypatch.setattr(memory, "free_bytes", lambda: 100 * 2**20)
    with closing(Session(Settings(str(heavy), "CPU"), threading.Event())) as session:
        with pytest.raises(
            BadInputError, match=r"weights take 0\.14 GiB.*0\.10 GiB are free.*int4"
        ):
            session.load()
        assert (session.snapshot().failure, session.phase) == (NO_MEMORY, "read")
