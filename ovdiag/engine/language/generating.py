"""Times a language model: a prompt of new random tokens, and then one token after another."""

import math
import time
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from ovdiag.engine import readback
from ovdiag.engine.digests import digest
from ovdiag.engine.language.decoder import Decoder
from ovdiag.engine.language.limits import check_room
from ovdiag.engine.loops import Window, now
from ovdiag.engine.properties import as_word, read
from ovdiag.engine.timing import BUCKET_S, bucket_of
from ovdiag.errors import BadInputError
from ovdiag.records import language, protocol
from ovdiag.records.outputs import FrameOutputs, OutputDigest
from ovdiag.records.protocol import Command, OnEvent, PhaseBegan, PromptRead, Slice, WarmedUp
from ovdiag.records.run import COMPILE, FIRST, STEADY, WARM_UP, ModelInfo
from ovdiag.settings import Settings
from ovdiag.settings.language import as_generated, unused_notes

# The first call shows the start-up, so its prompt is short.
_SHORT_PROMPT = 16
_LEAST_TOKENS, _SLICE_S = 8, 0.25
# A text is read in parts, so that most of it goes through the key-value cache.
_PART_TOKENS, _MADE_UP_TOKENS = 64, 16


class Generating:
    def __init__(
        self, core: Any, model: Any, info: ModelInfo, load: protocol.Load, emit: OnEvent
    ) -> None:
        assert info.language
        settings, self._core, self._emit, self._facts = load.settings, core, emit, info.language
        self._lengths = self._facts.lengths(settings.prompt_tokens, settings.new_tokens)
        check_room(core, info, settings, load.free_bytes)
        emit(PhaseBegan(COMPILE))
        self.decoder, self._random = Decoder(core, model, settings), np.random.default_rng()
        self._devices = readback.execution_devices(self.decoder.compiled)
        self._announce(settings)

    def _announce(self, settings: Settings) -> None:
        compiled, used = self.decoder.compiled, as_generated(settings)
        effective = readback.read_effective(self._core, compiled, used, None)
        notes = [*self.decoder.notes, *unused_notes(settings)]
        group_size = read(compiled, language.GROUP_SIZE)
        effective = replace(
            effective,
            attention=language.PAGED if self.decoder.is_paged else language.STATEFUL,
            kv_precision=as_word(read(compiled, language.KV_PRECISION)),
            group_size=None if group_size is None else int(group_size),
            notes=(*notes, *readback.substitutions(used, effective)),
        )
        self._emit(protocol.TookEffect(effective))

    def execute(self, command: Command[Any]) -> Any:
        prompt_tokens, new_tokens = self._lengths
        match command:
            case protocol.InferOnce():
                return self._first_call()
            case protocol.WarmUp():
                first_ms = self._first_call()
                self._emit(PhaseBegan(WARM_UP))
                self._answer(WARM_UP, prompt_tokens, min(new_tokens, _LEAST_TOKENS))
                return WarmedUp(None, (first_ms,))
            case protocol.RunLoop():
                return self._run(command)
            case protocol.TimeSlice(least_s):
                self._emit(PhaseBegan(STEADY))
                return self._answer(STEADY, prompt_tokens, new_tokens, max(least_s, _SLICE_S))
            case protocol.TimePrompt(tokens):
                return self._answer(WARM_UP, tokens, 2 * _LEAST_TOKENS, _SLICE_S)
            case protocol.CaptureOutputs(_, text):
                return [FrameOutputs((self._outputs(text),), is_last=True)]
        raise BadInputError("A language model has no frames, cameras or layer times in ovdiag.")

    def _prompt(self, tokens: int) -> Any:
        """It is new each time, so that no cache answers it."""
        return self._random.integers(0, self._facts.vocabulary, tokens)

    def _first_call(self) -> float:
        self._emit(PhaseBegan(FIRST))
        begun, cpu_s = now(), time.process_time()
        self.decoder.begin(sum(self._lengths))
        self.decoder.step(self._prompt(min(_SHORT_PROMPT, self._lengths[0])))
        self._send([now() - begun], cpu_s, FIRST)
        return (now() - begun) * 1000

    def _run(self, asked: protocol.RunLoop) -> None:
        self._emit(PhaseBegan(STEADY))
        end_s, calls_left = now() + (asked.seconds or math.inf), asked.iterations or math.inf
        prompt_tokens, new_tokens = self._lengths
        while now() < end_s and calls_left > 0:
            tokens = int(min(new_tokens, calls_left + 1))
            self._answer(STEADY, prompt_tokens, tokens, end_s - now(), asked.every_call)
            calls_left -= tokens - 1

    def tokens(self, prompt: Any, count: int) -> Iterator[int]:
        """Yields the likeliest token, again and again."""
        self.decoder.begin(len(prompt) + count)
        for _ in range(count):
            prompt = [int(self.decoder.step(prompt).argmax())]
            yield prompt[0]

    def _answer(
        self,
        phase: str,
        prompt_tokens: int,
        new_tokens: int,
        most_s: float = math.inf,
        every_call: bool = False,
    ) -> Slice:
        """Stops early once the tokens after the first have taken `most_s`."""
        tokens, begun = self.tokens(self._prompt(prompt_tokens), new_tokens), now()
        next(tokens)
        first_ms = (now() - begun) * 1000
        self._emit(PromptRead(phase, prompt_tokens, self._lengths[1], first_ms))
        times_s, sent, cpu_s, begun = list[float](), 0, time.process_time(), now()
        for _ in tokens:
            times_s.append(now() - begun)
            if sum(times_s[sent:]) >= BUCKET_S:
                self._send(times_s[sent:], cpu_s, phase, every_call)
                sent, cpu_s = len(times_s), time.process_time()
                if sent >= _LEAST_TOKENS and sum(times_s) >= most_s:
                    break
            begun = now()
        if times_s[sent:]:
            self._send(times_s[sent:], cpu_s, phase, every_call)
        # The call after a prompt is slower, and would weigh too much among a few.
        usual_s = times_s[1:] or times_s
        return Slice(len(usual_s) / sum(usual_s), first_ms)

    def _send(
        self, times_s: list[float], cpu_before_s: float, phase: str, every_call: bool = False
    ) -> None:
        parts_ms = np.outer(times_s, (0, 1000, 0))
        window = Window(sum(times_s), time.process_time() - cpu_before_s, parts_ms)
        gpu_bytes = readback.gpu_bytes(self._core, self._devices)
        self._emit(replace(bucket_of(window, phase, every_call), gpu_bytes=gpu_bytes))

    def _outputs(self, text: tuple[int, ...]) -> OutputDigest:
        """Returns the token that it picks at each place of a text, or else made-up ones' logits."""
        facts = self._facts
        ids = [each for each in text if each < facts.vocabulary][: facts.most_tokens]
        if not ids:
            made_up = np.random.default_rng(0).integers(0, facts.vocabulary, _MADE_UP_TOKENS)
            self.decoder.begin(_MADE_UP_TOKENS)
            self.decoder.step(made_up[:-1])
            port = self.decoder.compiled.outputs[0]
            return digest(self.decoder.step(made_up[-1:]), port.get_element_type(), "logits", 1)
        self.decoder.begin(len(ids))
        picked, non_finite = list[float](), 0
        for start in range(0, len(ids), _PART_TOKENS):
            logits = self.decoder.step(part := ids[start : start + _PART_TOKENS], len(part))
            picked += logits.argmax(axis=1).tolist()
            non_finite += int(np.isnan(logits).any(axis=1).sum())
        return OutputDigest(
            len(picked), non_finite, tuple(picked), False, (len(picked),), language.PICKED_TOKENS
        )
