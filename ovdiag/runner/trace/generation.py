"""Adds up a traced language model's prompts and tokens. probe/tokens.h describes each call."""

from dataclasses import dataclass

import numpy as np

from ovdiag.records.language import Answer, Generation
from ovdiag.runner.trace.ring import Events

_GOES_ON, _ONE_EACH, _NO_LENGTH, _TOKENS_SHIFT = 1, 2, 4, 3
_FIRST_KEPT, _LATEST_KEPT, _MOST_REQUESTS = 20, 80, 256
# Where no input tells the text's length, a pause of this many calls ends an answer.
_PAUSE_CALLS = 5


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

    @property
    def tokens_per_s(self) -> float | None:
        return 1e9 * self.tokens / self.tokens_ns if self.tokens_ns > 0 else None


def new_tokens_in(calls: Events) -> int:
    amounts = calls["amount"]
    return int((amounts[amounts & _ONE_EACH > 0] >> _TOKENS_SHIFT).sum())


class GenerationTally:
    """A token's time runs from the end of the call before it, so the program's own part counts."""

    def __init__(self) -> None:
        self._answers: list[_Sums] = []
        # The first answer is the warm-up, and is no part of these.
        self._later = _Sums()
        # The latest answer of each process and request.
        self._open: dict[tuple[int, int], _Sums] = {}

    def add(self, calls: Events) -> None:
        fields = ["pid", "request", "begin_ns", "end_ns", "amount"]
        in_order = calls[np.argsort(calls["end_ns"])]
        for pid, request, begin_ns, end_ns, amount in in_order[fields].tolist():
            if len(self._open) > _MOST_REQUESTS:
                del self._open[next(iter(self._open))]
            key = (pid, request)
            self._open[key] = self._with_call(self._open.get(key), begin_ns, end_ns, amount)

    def _with_call(self, last: _Sums | None, begin_ns: int, end_ns: int, amount: int) -> _Sums:
        tokens, is_single = amount >> _TOKENS_SHIFT, bool(amount & _ONE_EACH)
        is_soon = last is not None and begin_ns - last.end_ns < _PAUSE_CALLS * (end_ns - begin_ns)
        goes_on = is_single and is_soon if amount & _NO_LENGTH else bool(amount & _GOES_ON)
        # A long prompt may come in parts.
        is_new = not (last and goes_on and (is_single or (is_soon and not last.tokens)))
        answer = _Sums(begin_ns, begin_ns) if is_new or last is None else last
        if is_new:
            self._answers.append(answer)
            del self._answers[_FIRST_KEPT:-_LATEST_KEPT]
        took_ns, answer.end_ns = end_ns - answer.end_ns, end_ns
        for sums in (answer,) if answer is self._answers[0] else (answer, self._later):
            if is_single and not is_new:
                sums.tokens, sums.tokens_ns = sums.tokens + tokens, sums.tokens_ns + took_ns
            else:
                sums.prompts += is_new
                sums.prompt_tokens += tokens
                sums.prompt_ns += took_ns
        return answer

    def snapshot(self, begun_ns: int) -> Generation | None:
        if not self._answers:
            return None
        first, later = self._answers[0], self._later
        prompts, tokens = later if later.prompts else first, later if later.tokens else first
        answers = tuple(
            Answer(
                round((each.begin_ns - begun_ns) / 1e9, 3),
                each.prompt_tokens,
                each.prompt_ns / 1e6,
                each.tokens + 1,
                each.tokens_per_s,
            )
            for each in self._answers
        )
        return Generation(
            round(prompts.prompt_tokens / prompts.prompts),
            prompts.prompt_ns / prompts.prompts / 1e6,
            tokens.tokens_per_s,
            round(tokens.tokens / max(1, tokens.prompts)) + 1,
            prompts.prompts,
            answers,
        )
