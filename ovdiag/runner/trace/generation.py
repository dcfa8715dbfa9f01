"""Adds up a traced language model's prompts and tokens. probe/tokens.h describes each call."""

from dataclasses import dataclass

import numpy as np

from ovdiag.records.language import Answer, Generation
from ovdiag.runner.trace.ring import Events

_GOES_ON, _NO_LENGTH, _SEQUENCES_SHIFT, _TOKENS_SHIFT = 1, 2, 2, 10
_FIRST_KEPT, _LATEST_KEPT, _MOST_REQUESTS = 20, 80, 256
# Where no input tells the text's length, a pause of this many calls ends an answer.
_PAUSE_CALLS = 5
# Speculative decoding checks a few guessed tokens in call after call.
_MOST_GUESSED, _LEAST_GUESSING_CALLS, _GUESSING_SHARE = 32, 4, 0.1


@dataclass
class _Sums:
    """Of one answer, or of many."""

    begin_ns: int = 0
    end_ns: int = 0
    prompts: int = 0
    prompt_tokens: int = 0
    prompt_ns: int = 0
    tokens: int = 0
    tokens_ns: int = 0
    # The program's own time after prompts, and between two tokens.
    first_gaps: int = 0
    first_gaps_ns: int = 0
    gaps_ns: int = 0
    # In its latest call.
    call_tokens: int = 0

    @property
    def _gap_ns(self) -> float:
        between = self.tokens - self.first_gaps
        return self.gaps_ns / between if between > 0 else 0.0

    @property
    def tokens_per_s(self) -> float | None:
        token_ns = self.tokens_ns / self.tokens + self._gap_ns if self.tokens else 0
        return 1e9 / token_ns if token_ns > 0 else None

    @property
    def first_token_ms(self) -> float:
        """A program may work long on a prompt's logits. What it does for any token comes later."""
        extra_ns = max(0.0, self.first_gaps_ns - self.first_gaps * self._gap_ns)
        return (self.prompt_ns + extra_ns) / max(1, self.prompts) / 1e6


def new_tokens_in(calls: Events) -> int:
    return int((calls["amount"] >> _TOKENS_SHIFT == 1).sum())


class GenerationTally:
    """The figures are those of one sequence, and hold the program's own time between tokens."""

    def __init__(self) -> None:
        self._answers: list[_Sums] = []
        # The first answer is the warm-up, and is no part of these.
        self._later = _Sums()
        # The latest answer of each process and request.
        self._open: dict[tuple[int, int], _Sums] = {}
        self._calls = self._guessing_calls = self._sequences = self._answering_ns = 0

    def add(self, calls: Events) -> None:
        fields = ["pid", "request", "begin_ns", "end_ns", "amount"]
        in_order = calls[np.argsort(calls["end_ns"])]
        for pid, request, begin_ns, end_ns, amount in in_order[fields].tolist():
            if len(self._open) > _MOST_REQUESTS:
                del self._open[next(iter(self._open))]
            key = (pid, request)
            self._open[key] = self._with_call(self._open.get(key), begin_ns, end_ns, amount)
            self._sequences = max(self._sequences, amount >> _SEQUENCES_SHIFT & 255)

    def _with_call(self, last: _Sums | None, begin_ns: int, end_ns: int, amount: int) -> _Sums:
        tokens, took_ns = amount >> _TOKENS_SHIFT, end_ns - begin_ns
        is_soon = last is not None and begin_ns - last.end_ns < _PAUSE_CALLS * took_ns
        follows_several = is_soon and last is not None and last.call_tokens > 1
        self._calls += 1
        self._guessing_calls += follows_several and 1 < tokens <= _MOST_GUESSED
        goes_on = tokens == 1 and is_soon if amount & _NO_LENGTH else bool(amount & _GOES_ON)
        # A long prompt may come in parts.
        is_new = not (last and goes_on and (tokens == 1 or (is_soon and not last.tokens)))
        answer = _Sums(begin_ns, begin_ns) if is_new or last is None else last
        if is_new:
            self._answers.append(answer)
            del self._answers[_FIRST_KEPT:-_LATEST_KEPT]
        gap_ns, is_after_prompt = begin_ns - answer.end_ns, not answer.tokens
        answer.end_ns, answer.call_tokens = end_ns, tokens
        self._answering_ns += gap_ns + took_ns
        for sums in (answer,) if answer is self._answers[0] else (answer, self._later):
            if is_new or tokens > 1:
                sums.prompts += is_new
                sums.prompt_tokens += tokens
                sums.prompt_ns += gap_ns + took_ns
            else:
                sums.tokens, sums.tokens_ns = sums.tokens + 1, sums.tokens_ns + took_ns
                sums.first_gaps += is_after_prompt
                sums.first_gaps_ns += gap_ns * is_after_prompt
                sums.gaps_ns += gap_ns * (not is_after_prompt)
        return answer

    def snapshot(self, begun_ns: int) -> Generation | None:
        if not self._answers:
            return None
        if self._guessing_calls >= max(_LEAST_GUESSING_CALLS, _GUESSING_SHARE * self._calls):
            return Generation(guesses_ahead=True)
        first, later = self._answers[0], self._later
        prompts, tokens = later if later.prompts else first, later if later.tokens else first
        answers = tuple(
            Answer(
                round((each.begin_ns - begun_ns) / 1e9, 3),
                each.prompt_tokens,
                each.first_token_ms,
                each.tokens + 1,
                each.tokens_per_s,
            )
            for each in self._answers
        )
        whole_ns = max(1, self._answers[-1].end_ns - first.begin_ns)
        return Generation(
            round(prompts.prompt_tokens / prompts.prompts),
            prompts.first_token_ms,
            tokens.tokens_per_s,
            round(tokens.tokens / max(1, tokens.prompts)) + 1,
            prompts.prompts,
            answers,
            self._sequences,
            max(0.0, 1 - self._answering_ns / whole_ns),
        )
