"""Many models on many devices."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Cell:
    """One model on one device. Figures are medians over the rounds that are done."""

    # Its file's name, with as much of the path as tells it from the others.
    model: str
    device: str
    rounds: int = 0
    median_ms: float | None = None
    # The quickest and the slowest round's median.
    low_ms: float | None = None
    high_ms: float | None = None
    first_inference_ms: float | None = None
    compile_ms: float | None = None
    rss_peak_bytes: int | None = None
    # A call with fresh data, less one with none.
    feed_cost_ms: float | None = None
    error: str | None = None
    # Only for a language model. Its times above are those of one token.
    tokens_per_s: float | None = None
    first_token_ms: float | None = None
