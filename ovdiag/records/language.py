"""A language model, and how fast it generates text."""

import math
import re
from dataclasses import dataclass

# The file that optimum-intel writes, and that GenAI looks for in a folder.
MODEL_FILE = "openvino_model.xml"
# As llama-bench has them.
PROMPT_TOKENS, NEW_TOKENS = 512, 128
PAGED, STATEFUL = "paged", "stateful"
# GenAI's own argument, and its value for running without paged attention.
BACKEND, NOT_PAGED = "ATTENTION_BACKEND", "SDPA"
KV_PRECISION, GROUP_SIZE = "KV_CACHE_PRECISION", "DYNAMIC_QUANTIZATION_GROUP_SIZE"
# The name of the output that holds the token which the model picks at each place of a real text.
PICKED_TOKENS = "picked tokens"
# A GPU works out attention in parts of this many tokens, and keeps a result for each part.
_PART_TOKENS = 256


def named_part(path: str) -> str:
    """Cuts off the file's name where that is the one which every export has."""
    return re.sub(rf"(?<=[^\\/:.])[\\/]+{MODEL_FILE}$", "", path.rstrip("\\/"))


@dataclass(frozen=True)
class Language:
    """What the model's graph and its config.json say."""

    # The weights that each token reads, as they are stored.
    token_bytes: int = 0
    # The weights that every token of a prompt is multiplied by.
    body_weights: int = 0
    # Of the hidden state, and of the widest layer.
    width: int = 0
    widest: int = 0
    vocabulary: int = 0
    # The values that one token adds to the key-value cache.
    cache_values: int = 0
    has_fused_attention: bool = True
    # The longest text that it was made for.
    most_tokens: int | None = None

    def lengths(self, prompt_tokens: int | None, new_tokens: int | None) -> tuple[int, int]:
        """Fills in the usual lengths of a prompt and an answer, as far as the model takes them."""
        room = self.most_tokens or 2**31
        new = new_tokens or min(NEW_TOKENS, room - prompt_tokens if prompt_tokens else room // 2)
        return prompt_tokens or max(1, min(PROMPT_TOKENS, room - new)), max(2, new)

    def largest_tensor_bytes(self, prompt_tokens: int) -> int:
        """Estimates the largest buffer that a GPU needs for this prompt."""
        parts = math.ceil(prompt_tokens / _PART_TOKENS)
        return 4 * prompt_tokens * max(self.widest, self.width * parts)

    def least_bytes(self, tokens: int) -> int:
        """Returns what a text of this length needs beside the weights, at the very least."""
        return tokens * (self.cache_values + 2 * (self.widest + self.width))


@dataclass(frozen=True)
class Answer:
    """One prompt of a program, with the tokens that followed it."""

    t_s: float
    prompt_tokens: int
    first_token_ms: float
    new_tokens: int = 0
    tokens_per_s: float | None = None


@dataclass(frozen=True)
class Generation:
    """The figures are means. The first token is no part of `tokens_per_s`."""

    prompt_tokens: int | None = None
    first_token_ms: float | None = None
    tokens_per_s: float | None = None
    new_tokens: int | None = None
    # How many prompts were timed.
    prompts: int = 0
    # Only a program has these: its first few and its latest.
    answers: tuple[Answer, ...] = ()
    # The most beams or users in one call. The figures are those of each.
    sequences: int = 1
    # The share of a program's time that lies between its answers.
    idle_share: float | None = None
    # Its calls each check several tokens, and it cannot be seen how many of those it keeps.
    guesses_ahead: bool = False
