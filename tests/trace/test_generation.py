"""Programs that generate text."""

import json
import sys
from dataclasses import replace

import numpy as np
import pytest

from ovdiag.features.program.rules.edits import edit_for
from ovdiag.records.language import Generation
from ovdiag.records.trace import Trace
from ovdiag.records.traced_model import GENAI, OPTIMUM, TracedModel
from ovdiag.records.tries import Try
from ovdiag.runner.trace import ring
from ovdiag.runner.trace.generation import GenerationTally
from ovdiag.views.language import generation_sentences
from tests import decoders
from tests.support import OVDIAG, ROOT

pytestmark = pytest.mark.engine
WRITES = (sys.executable, ROOT / "tests/trace/programs/writes.py")


@pytest.fixture(scope="module")
def chat(built):
    return decoders.export(built / "chat", width=512, most_tokens=8192)


def writer(seen):
    return next(model for model in seen.trace["models"] if model["generation"])


@pytest.mark.alone
def test_prompts_are_told_from_tokens_and_the_weights_are_named(traced, chat):
    seen = traced(*WRITES, chat, 8)
    first_ms, tokens_per_s = json.loads(
        next(x for x in seen.done.stderr.splitlines() if x[0] == "[")
    )
    found = writer(seen)["generation"]
    assert [(each["prompt_tokens"], each["new_tokens"]) for each in found["answers"]] == [
        (20, 12)
    ] * 8
    assert found["tokens_per_s"] == pytest.approx(tokens_per_s, rel=0.05)
    # The program's own stopwatch also times making the inputs.
    assert found["first_token_ms"] == pytest.approx(first_ms, abs=1.5)
    assert (seen.trace["fps"], writer(seen)["shapes"]) == (None, None)
    assert "chat has f16 weights" in seen.said("app-generation", "note")


def test_a_chat_that_slows_down_is_named(traced, chat):
    seen = traced(*WRITES, chat, 7, "chat")
    lengths = [each["prompt_tokens"] for each in writer(seen)["generation"]["answers"]]
    assert lengths == [20, 120, 220, 320, 420, 520, 620]
    assert "as it goes on" in seen.said("app-generation", "note")


def test_paged_attention_is_traced_and_its_own_file_is_diagnosed(traced, chat):
    own = (
        "run",
        chat,
        "--in-process",
        "--prompt-tokens",
        50,
        "--new-tokens",
        9,
        "--iterations",
        40,
    )
    seen = traced(*OVDIAG, *own, flags=("--diagnose", "--only", "attention"))
    model, alone = writer(seen), seen.report["runs"][0]
    assert (model["attention"], model["generation"]["prompt_tokens"]) == ("paged", 50)
    assert (alone["error"], alone["generation"]["prompt_tokens"]) == (None, 50)
    assert seen.finding("attention")["status"] == "ok"


def test_smaller_weights_are_tried_in_the_program_and_leave_the_tokenizer_alone(traced, chat):
    flags = ("--try", "precision=int8", "--try", "threads=1")
    (tried,) = traced(*WRITES, chat, 2, flags=flags).trace["tries"]
    assert (tried["changes"], tried["took_effect"]) == ({"weights": "int8", "threads": "1"}, True)
    assert [model["attention"] for model in tried["models"]] == ["stateful"]
    assert (tried["agreement"]["of"], {"tokens", "first-token"} <= tried["figures"].keys()) == (
        512,
        True,
    )


GOES_ON, NO_LENGTH = 1, 2


def tally_of(*calls, sequences=1):
    """Each call is its start and its end in ms, its tokens, and its bits."""
    events = np.zeros(len(calls), ring.EVENT)
    for event, (begin_ms, end_ms, tokens, bits) in zip(events, calls, strict=True):
        event["begin_ns"], event["end_ns"] = begin_ms * 10**6, end_ms * 10**6
        event["amount"] = tokens << 10 | sequences << 2 | bits
    (tally := GenerationTally()).add(events)
    return tally.snapshot(0)


def answers_of(*calls):
    answers = tally_of(*calls).answers
    return [(a.prompt_tokens, a.first_token_ms, a.new_tokens, a.tokens_per_s) for a in answers]


def test_a_prompt_in_parts_is_one_and_a_cached_prompt_is_no_token():
    parts = [(0, 40, 256, 0), (41, 60, 100, GOES_ON), (62, 70, 1, GOES_ON), (72, 80, 1, GOES_ON)]
    cached = [(5000, 5010, 1, 0), (5010, 5030, 1, GOES_ON)]
    assert answers_of(*parts, *cached) == [(356, 60, 3, 100), (1, 10, 2, 50)]


def test_work_on_a_prompts_logits_belongs_to_the_first_token():
    tokens = [(172, 180, 1, GOES_ON), (182, 190, 1, GOES_ON), (192, 200, 1, GOES_ON)]
    assert answers_of((0, 100, 300, 0), *tokens) == [(300, 170, 4, 100)]


def test_without_a_length_a_pause_ends_the_answer():
    calls = [(0, 20, 4), (20, 30, 1), (500, 510, 1), (510, 530, 4), (530, 540, 1)]
    found = answers_of(*((*call, NO_LENGTH) for call in calls))
    assert found == [(4, 20, 2, 100), (1, 10, 1, None), (4, 20, 2, 100)]


def test_beams_are_not_added_up_and_guessed_tokens_are_not_counted():
    steps = [(10 * n, 10 * n + 10, 1 if n else 40, NO_LENGTH) for n in range(9)]
    said = generation_sentences("It", tally_of(*steps, sequences=4))
    assert said.startswith("It writes 100 tokens a second in each of up to 4 sequences.")
    guessing = tally_of(
        (0, 100, 300, 0), *((100 + 10 * n, 110 + 10 * n, 6, n % 2) for n in range(9))
    )
    assert (guessing.tokens_per_s, guessing.first_token_ms) == (None, None)
    assert "cannot be counted" in generation_sentences("It", guessing)


@pytest.mark.parametrize(
    ("api", "place", "code"),
    [
        (GENAI, "chat.py:3", 'openvino_genai.LLMPipeline(path, "GPU", **{"NUM_STREAMS": "1"})'),
        (GENAI, "main() in chat", 'pipe(path, "GPU", ov::AnyMap{{"NUM_STREAMS", "1"}});'),
        (OPTIMUM, "chat.py:3", 'device="GPU", ov_config={"NUM_STREAMS": "1"})'),
    ],
)
def test_an_edit_is_given_as_the_pipelines_arguments(api, place, code):
    model = TracedModel("m", "GPU", "GPU", asked={"NUM_STREAMS": "1"}, api=api, compiled_at=place)
    assert code in edit_for(Try({"device": "GPU"}, models=(model,)), Trace()).example


def test_a_chat_that_is_mostly_idle_is_still_worth_tuning():
    idle = TracedModel("chat.xml", "CPU", in_flight=0.01)
    assert not idle.is_notable
    assert replace(idle, generation=Generation()).is_notable
